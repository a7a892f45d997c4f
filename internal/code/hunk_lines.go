package code

import (
	"regexp"
	"slices"
	"strings"
)

// taking is a reply's lines on their way into a hunk.
type taking struct {
	*Sheet
	h                     Hunk
	lines, imports, notes []string
}

// liftImports takes out the leading imports that do not belong where the hunk is.
func (t *taking) liftImports() {
	lang := t.file.lang
	if !slices.ContainsFunc(t.around(t.h), func(d *definition) bool { return d.header < t.h.Start }) {
		return
	}
	states, n := lang.scan(t.lines), 0
	var imports []string
	for ; n < len(t.lines); n++ {
		if states[n].continues() && len(imports) > 0 {
			imports[len(imports)-1] += "\n" + t.lines[n]
		} else if lang.importLine.MatchString(t.lines[n]) && (lang.braces || indentOf(t.lines[n]) == "") {
			imports = append(imports, strings.TrimSpace(t.lines[n]))
		} else if !isBlank(t.lines[n]) {
			break
		}
	}
	// Python may import anywhere, so there it must show that the import stands apart.
	if len(imports) == 0 || !lang.braces && (n == len(t.lines) || indentOf(t.lines[n]) == "" && !isBlank(t.lines[n-1])) {
		return
	}
	t.imports = slices.DeleteFunc(imports, func(statement string) bool { return strings.HasPrefix(statement, "package") })
	t.lines, t.notes = t.lines[n:], append(t.notes, "imports moved to the top of the file")
}

var elision = regexp.MustCompile(`(?i)^\s*((#|//)\s*(\.\.\.|…).*|(#|//).*\b(rest of (the )?\w+|existing code)\b.*(\.\.\.|unchanged|same)\W*)$`)

// dropElisions drops the comments at either end that stand for the code around.
func (t *taking) dropElisions() {
	stands := func(line string) bool { return elision.MatchString(line) && !strings.Contains(t.file.text, line+"\n") }
	if lines := trimBlankLines(t.lines); len(lines) > 1 && stands(lines[0]) {
		t.lines = lines[1:]
	}
	if lines := trimBlankLines(t.lines); len(lines) > 1 && stands(lines[len(lines)-1]) {
		t.lines = lines[:len(lines)-1]
	}
}

// dropEcho drops the lines at either end that repeat the hunk's neighbours. Taken as
// they are they would stand twice in a row, which real code next to never does.
func (t *taking) dropEcho() {
	f := t.file
	before, after := t.neighbours(t.h)
	head, tail := t.echoes(t.h, t.lines)
	rest := t.lines[head : len(t.lines)-tail]
	// One line that is like its neighbour may be all that was meant.
	if head+tail == 0 || len(trimBlankLines(rest)) == 0 && len(trimBlankLines(t.lines)) == 1 {
		return
	}
	// The repeated lines show how far the reply has moved the code.
	own, theirs := trimBlankLines(t.lines[:head]), trimBlankLines(before)
	if head == 0 {
		own, theirs = reversed(trimBlankLines(t.lines[len(t.lines)-tail:])), reversed(trimBlankLines(after))
	}
	if lost, ok := strings.CutSuffix(indentOf(theirs[len(theirs)-1]), indentOf(own[len(own)-1])); ok {
		rest = f.lang.move(rest, layout{}, layout{base: lost})
	}
	t.lines, t.notes = rest, append(t.notes, "repeated neighbouring lines dropped")
}

func (s *Sheet) neighbours(h Hunk) (before, after []string) {
	return splitLines(s.file.between(1, h.Start-1)), splitLines(s.file.between(h.End+1, s.file.lineCount()))
}

// echoes returns how many lines at the start and at the end repeat the hunk's neighbours.
// Mere brackets do not, if the lines are as well balanced with them as the hunk is.
func (s *Sheet) echoes(h Hunk, lines []string) (head, tail int) {
	lang := s.file.lang
	flush := lang.layoutOf(lines).base == ""
	before, after := s.neighbours(h)
	head = echo(lines, before, flush)
	tail = echo(reversed(lines[head:]), reversed(after), flush)
	worded := slices.ContainsFunc(slices.Concat(lines[:head], lines[len(lines)-tail:]), word.MatchString)
	if !worded && lang.depthOf(lines) == lang.depthOf(splitLines(s.Text(h.Number))) {
		return 0, 0
	}
	return head, tail
}

// maxEcho bounds the search for repeated lines.
const maxEcho = 2000

// echo returns how many of the first lines repeat the last of the neighbours. Lines
// that were moved to the margin count only if they hold more than brackets.
func echo(lines, neighbours []string, flush bool) int {
	gap := len(neighbours)
	for gap > 0 && isBlank(neighbours[gap-1]) {
		gap--
	}
	blanks := len(neighbours) - gap
	neighbours = slices.DeleteFunc(slices.Clone(neighbours), isBlank)
	var seen []string
	found := 0
	for i, line := range lines[:min(len(lines), maxEcho)] {
		if isBlank(line) {
			if found == i && found > 0 && blanks > 0 {
				found, blanks = found+1, blanks-1
			}
			continue
		}
		if seen = append(seen, strings.TrimRight(line, " \t")); len(seen) > len(neighbours) {
			break
		}
		theirs := neighbours[len(neighbours)-len(seen):]
		exact := slices.EqualFunc(seen, theirs, func(a, b string) bool { return a == strings.TrimRight(b, " \t") })
		if exact || flush && slices.EqualFunc(seen, theirs, sameLine) && slices.ContainsFunc(seen, word.MatchString) {
			found = i + 1
		}
	}
	return found
}

func reversed(lines []string) []string {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}
