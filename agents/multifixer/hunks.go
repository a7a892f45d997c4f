package multifixer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/bench"
	"drydock/internal/code"
	"drydock/internal/code/replies"
	"drydock/internal/patch"
	"drydock/internal/store"
	"drydock/internal/tree"
)

// hunk is a place to repair, as it is in the buggy tree.
type hunk struct {
	replies.Hunk
	path string
}

// String gives the place as in "cart/total.py:12-14" or "cart/total.py, after line 9".
func (h hunk) String() string {
	switch {
	case h.Empty():
		return fmt.Sprintf("%s, after line %d", h.path, h.End)
	case h.Start == h.End:
		return fmt.Sprintf("%s:%d", h.path, h.Start)
	}
	return fmt.Sprintf("%s:%d-%d", h.path, h.Start, h.End)
}

// version is the tree with some of its hunks drafted. It is immutable.
type version struct {
	tree tree.Tree
	// hunks are numbered from 1, by file and line.
	hunks  []hunk
	sheets map[string]*replies.Sheet
	// added holds the files that the buggy tree lacks.
	added map[string]string
}

// layOut turns the suspect lines into hunks, and says why it leaves any out. Lines that
// are only a guess stand for their whole function.
func layOut(t tree.Tree, locations []bench.Location, guessed bool) (v *version, missed []string, err error) {
	byFile := map[string][]bench.Location{}
	for _, l := range locations {
		byFile[l.File] = append(byFile[l.File], l)
	}
	v = &version{tree: t, sheets: map[string]*replies.Sheet{}}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		if !t.Has(path) || t[path].IsLink() {
			missed = append(missed, path+" is not a file of the buggy tree")
			continue
		}
		f, err := code.Parse(path, t[path].Data)
		if err != nil {
			missed = append(missed, err.Error())
			continue
		}
		var hunks []replies.Hunk
		for _, l := range byFile[path] {
			found := hunksAt(f, l, guessed)
			if hunks = append(hunks, found...); len(found) == 0 {
				missed = append(missed, fmt.Sprintf("%s has no line %d", path, l.Start))
			}
		}
		if hunks = joined(f, hunks); len(hunks) == 0 {
			continue
		}
		for i := range hunks {
			hunks[i].Number = len(v.hunks) + 1
			v.hunks = append(v.hunks, hunk{hunks[i], path})
		}
		if v.sheets[path], err = replies.NewSheet(f, hunks); err != nil {
			return nil, nil, err
		}
	}
	if len(v.hunks) == 0 {
		return nil, nil, fmt.Errorf("no suspect line is in code that a model can rewrite (%s): "+
			"give a [[location]] in a source file in bug.toml", strings.Join(missed, "; "))
	}
	return v, missed, nil
}

func hunksAt(f *code.File, l bench.Location, guessed bool) (hunks []replies.Hunk) {
	switch {
	case guessed:
		for _, u := range f.UnitAt(l.Start, l.End, l.Insert) {
			hunks = append(hunks, replies.Hunk{Start: u.Start, End: u.End, Whole: true})
		}
	case l.Start > f.LineCount():
	case l.Insert && l.Start >= 0:
		hunks = append(hunks, replies.Hunk{Start: l.Start + 1, End: l.Start})
	case l.Start >= 1:
		hunks = append(hunks, replies.Hunk{Start: l.Start, End: min(max(l.End, l.Start), f.LineCount())})
	}
	return hunks
}

// joined sorts hunks, and makes one of those that overlap or have only blank lines
// between them. Whole functions stay apart.
func joined(f *code.File, hunks []replies.Hunk) (out []replies.Hunk) {
	slices.SortFunc(hunks, func(a, b replies.Hunk) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	lines := strings.SplitAfter(f.Text, "\n")
	for _, h := range hunks {
		if n := len(out); n > 0 {
			last := &out[n-1]
			if h.Start <= last.End || !h.Whole && strings.TrimSpace(strings.Join(lines[last.End:h.Start-1], "")) == "" {
				last.End = max(last.End, h.End)
				continue
			}
		}
		out = append(out, h)
	}
	return out
}

func (v *version) hunk(number int) hunk { return v.hunks[number-1] }

func (v *version) sheet(number int) *replies.Sheet { return v.sheets[v.hunk(number).path] }

func (v *version) numbers() []int {
	numbers := make([]int, len(v.hunks))
	for i := range numbers {
		numbers[i] = i + 1
	}
	return numbers
}

func (v *version) withSheet(s *replies.Sheet) *version {
	next := *v
	next.sheets = maps.Clone(v.sheets)
	next.sheets[s.File().Path] = s
	return &next
}

func (v *version) withFile(path, text string) *version {
	next := *v
	next.added = map[string]string{}
	maps.Copy(next.added, v.added)
	next.added[path] = text
	return &next
}

// files returns every file that may differ from the buggy tree's.
func (v *version) files() tree.Tree {
	files := tree.Tree{}
	for path, s := range v.sheets {
		files[path] = tree.File{Data: s.Bytes(), Mode: v.tree[path].Mode}
	}
	for path, text := range v.added {
		files[path] = tree.Text(text)
	}
	return files
}

// diff returns the patch from the buggy tree to this version.
func (v *version) diff() string { return v.diffFrom(v.tree) }

func (v *version) diffFrom(before tree.Tree) string {
	var changes []patch.Change
	for path, f := range v.files() {
		if old, ok := before[path]; !ok {
			changes = append(changes, patch.Change{Path: path, New: &f})
		} else if !slices.Equal(old.Data, f.Data) {
			changes = append(changes, patch.Change{Path: path, Old: &old, New: &f})
		}
	}
	return string(patch.Format(changes))
}

// broken reports whether the version has a syntax error that an earlier one has not.
func (v *version) broken(earlier *version) bool {
	for path, s := range v.sheets {
		if s.Broken() && !earlier.sheets[path].Broken() {
			return true
		}
	}
	return false
}

// key is equal for versions that differ only in comments and layout.
func (v *version) key(s agents.Setup) string {
	keys := map[string]string{}
	for path, f := range v.files() {
		keys[path], _ = agents.Once(s, "syntax-"+store.Key(path, f.Data), func() (string, error) { return code.SyntaxKey(path, f.Data), nil })
	}
	return store.Key(keys)
}

// nearest returns the hunk that is closest to a line of this version, or 0.
func (v *version) nearest(path string, line int) int {
	best, least := 0, 0
	for _, h := range v.hunks {
		if h.path == path {
			now := v.sheets[path].Hunk(h.Number)
			if distance := max(now.Start-line, line-now.End, 0); best == 0 || distance < least {
				best, least = h.Number, distance
			}
		}
	}
	return best
}
