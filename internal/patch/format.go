package patch

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"drydock/internal/tree"
)

const contextLines = 3

// Format writes changes as a git diff, sorted by path. Equal changes give equal
// bytes. Text is copied as it is, so the diff is UTF-8 only if its files are.
func Format(changes []Change) []byte {
	changes = slices.SortedStableFunc(slices.Values(changes), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	var out []byte
	for _, c := range changes {
		if !c.empty() {
			out = c.format(out)
		}
	}
	return out
}

func (c Change) format(out []byte) []byte {
	oldName, newName := quote("a/"+c.Path), quote("b/"+c.Path)
	out = fmt.Appendf(out, "diff --git %s %s\n", oldName, newName)
	switch {
	case c.Old == nil:
		oldName = "/dev/null"
		out = fmt.Appendf(out, "new file mode %o\n", gitMode(c.New))
	case c.New == nil:
		newName = "/dev/null"
		out = fmt.Appendf(out, "deleted file mode %o\n", gitMode(c.Old))
	case gitMode(c.Old) != gitMode(c.New):
		out = fmt.Appendf(out, "old mode %o\nnew mode %o\n", gitMode(c.Old), gitMode(c.New))
	}
	before, after := dataOf(c.Old), dataOf(c.New)
	if bytes.Equal(before, after) {
		return out
	}
	if c.binary() {
		out = fmt.Appendf(out, "index %s..%s\nGIT binary patch\n", hashOf(c.Old), hashOf(c.New))
		return append(out, formatBinary(after)+formatBinary(before)...)
	}
	out = fmt.Appendf(out, "--- %s\n+++ %s\n", delimit(oldName), delimit(newName))
	return appendHunks(out, splitLines(string(before)), splitLines(string(after)))
}

func (c Change) binary() bool {
	return bytes.IndexByte(dataOf(c.Old), 0) >= 0 || bytes.IndexByte(dataOf(c.New), 0) >= 0
}

func dataOf(f *tree.File) []byte {
	if f == nil {
		return nil
	}
	return f.Data
}

func hashOf(f *tree.File) string {
	if f == nil {
		return strings.Repeat("0", len(emptyBlob))
	}
	return tree.BlobHash(f.Data)
}

func gitMode(f *tree.File) uint32 {
	if f.IsLink() {
		return modeLink
	}
	return 0o100000 | uint32(tree.ModeOf(f.Mode))
}

// quote quotes a name as git does, but leaves letters beyond ASCII readable.
func quote(name string) string {
	special := func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == 0x7f || r == utf8.RuneError }
	if !strings.ContainsFunc(name, special) && !strings.HasSuffix(name, " ") {
		return name
	}
	out := []byte{'"'}
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ' || c >= 0x7f:
			out = fmt.Appendf(out, `\%03o`, c)
		default:
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}

// delimit ends a name that has spaces with a tab, which patch(1) needs.
func delimit(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

func appendHunks(out []byte, before, after []string) []byte {
	for diffs := diffLines(before, after); len(diffs) > 0; {
		n := 1
		for n < len(diffs) && diffs[n].Start-diffs[n-1].End <= 2*contextLines {
			n++
		}
		first, last := diffs[0], diffs[n-1]
		lead, trail := min(contextLines, first.Start), min(contextLines, len(before)-last.End)
		out = fmt.Appendf(out, "@@ -%s +%s @@\n",
			formatRange(first.Start-lead, last.End+trail), formatRange(first.ReplStart-lead, last.ReplEnd+trail))
		at := first.Start - lead
		for _, d := range diffs[:n] {
			out = appendLines(out, ' ', before[at:d.Start])
			out = appendLines(out, '-', before[d.Start:d.End])
			out = appendLines(out, '+', after[d.ReplStart:d.ReplEnd])
			at = d.End
		}
		out = appendLines(out, ' ', before[at:at+trail])
		diffs = diffs[n:]
	}
	return out
}

func formatRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func appendLines(out []byte, op byte, lines []string) []byte {
	for _, l := range lines {
		out = append(append(out, op), l...)
		if tree.LineEnding(l) == "" {
			out = append(out, "\n\\ No newline at end of file\n"...)
		}
	}
	return out
}
