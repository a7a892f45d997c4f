package code

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// move shifts lines from one layout to another, but for those inside a string.
func (l *language) move(lines []string, from, to layout) []string {
	if from.base == to.base {
		return lines
	}
	states, out := l.scan(lines), slices.Clone(lines)
	for i, line := range lines {
		if !states[i].inString {
			out[i] = shift(line, from, to)
		}
	}
	return out
}

// statementLine is a line on which a statement begins.
type statementLine struct {
	number int
	indent string
	// opens says that the statement starts a block.
	opens bool
}

var (
	topLevel      = regexp.MustCompile(`^(@|(async\s+)?def\s|class\s|if __name__)`)
	stringLiteral = regexp.MustCompile(`"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'`)
)

func (l *language) opensBlock(line string) bool {
	line, _, _ = strings.Cut(stringLiteral.ReplaceAllString(line, `""`), l.lineComment)
	line = strings.TrimSpace(line)
	return strings.HasSuffix(line, ":") || l.braces && strings.HasSuffix(line, "{")
}

func (l *language) statementLines(lines []string) []statementLine {
	var found []statementLine
	for i, state := range l.scan(lines)[:len(lines)] {
		if isBlank(lines[i]) || state.inComment || l.isComment(lines[i]) && !state.inString {
			continue
		}
		if !state.inString && (l.braces || !state.continues()) {
			found = append(found, statementLine{number: i + 1, indent: indentOf(lines[i])})
		}
		if len(found) > 0 {
			found[len(found)-1].opens = l.opensBlock(lines[i])
		}
	}
	return found
}

// indent moves the lines to the hunk's depth if they cannot be meant as they stand.
func (t *taking) indent() {
	f, lang := t.file, t.file.lang
	all := splitLines(f.text)
	state := lang.scan(all)[t.h.Start-1]
	own := lang.statementLines(t.lines)
	if len(own) == 0 || state.inString || state.inComment {
		return
	}
	if !lang.braces && state.continues() {
		// The lines finish a statement, so only the old ones show where any further one belongs.
		margin := leastIndent(all[t.h.Start-1 : t.h.End])
		if margin != "" && leastIndent(t.lines) == "" && width(own[0].indent) < width(indentOf(all[t.h.Start-1])) {
			t.lines, t.notes = lang.move(t.lines, layout{}, layout{base: margin}), append(t.notes, indentNote)
		}
		return
	}
	var before, old, after []statementLine
	for _, s := range lang.statementLines(all) {
		switch {
		case s.number < t.h.Start:
			before = append(before, s)
		case s.number <= t.h.End:
			old = append(old, s)
		default:
			after = append(after, s)
		}
	}
	step := f.layoutFor("").step
	// depths are where the first line may belong, the likeliest first.
	var depths []string
	if clause.MatchString(t.lines[own[0].number-1]) && !lang.braces && (len(old) == 0 || !clause.MatchString(all[old[0].number-1])) {
		for i, limit := len(before)-1, math.MaxInt; i >= 0; i-- {
			if w := width(before[i].indent); w < limit {
				if limit = w; takesClause.MatchString(all[before[i].number-1]) {
					depths = append(depths, before[i].indent)
				}
			}
		}
	}
	if len(old) > 0 {
		depths = append(depths, old[0].indent)
	}
	code := joinLines(t.lines[own[0].number-1:])
	member := lang.member != nil && lang.member.MatchString(code)
	if n := len(before); n > 0 {
		if before[n-1].opens {
			depths = append(depths, before[n-1].indent+step)
		}
		if d := t.lastMethod(); d != nil && member {
			depths = append(depths, indentOf(f.between(d.header, d.header)))
		}
		if len(after) > 0 && after[0].indent != "" && (width(after[0].indent) > width(before[n-1].indent) || !closesBlock.MatchString(all[after[0].number-1])) {
			depths = append(depths, after[0].indent)
		}
		depths = append(depths, before[n-1].indent)
	}
	if len(depths) == 0 || depths[0] == own[0].indent {
		return
	}
	// The line after the hunk proves nothing while it may itself be changed.
	if after = after[:min(len(after), 1)]; len(after) > 0 && t.inHunk(after[0].number) {
		after = nil
	}
	fits := func(lines []string) bool {
		return lang.braces || wellIndented(before, slices.Concat(lang.statementLines(lines), after))
	}
	if fits(t.lines) && (own[0].indent != "" || t.belongsAtMargin(code, member, old)) {
		return
	}
	for _, depth := range depths {
		for _, lines := range t.placings(own, depth, step) {
			if fits(lines) {
				t.lines, t.notes = lines, append(t.notes, indentNote)
				return
			}
		}
	}
}

const indentNote = "indented like the code around it"

func leastIndent(lines []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), isBlank)
	if len(lines) == 0 {
		return ""
	}
	return indentOf(slices.MinFunc(lines, func(a, b string) int { return width(indentOf(a)) - width(indentOf(b)) }))
}

var (
	clause      = regexp.MustCompile(`^\s*(else|elif|except|finally)\b`)
	takesClause = regexp.MustCompile(`^\s*(if|elif|try|except)\b`)
	closesBlock = regexp.MustCompile(`^\s*(\}|(else|elif|except|finally)\b)`)
	insideOnly  = regexp.MustCompile(`(?m)^(return|yield|await|break|continue)\b|\bself\b`)
)

// belongsAtMargin reports whether code that starts at the margin may be meant to.
func (t *taking) belongsAtMargin(code string, member bool, old []statementLine) bool {
	inside := slices.ContainsFunc(t.around(t.h), func(d *definition) bool { return d.header < t.h.Start })
	switch {
	case t.file.lang.braces:
		return !inside || strings.HasPrefix(code, "}") && t.file.lang.scan(splitLines(t.file.between(1, t.h.Start-1)))[t.h.Start-1].depth == 1
	case member && t.lastMethod() != nil && (inside || !t.file.lang.hasCode(splitLines(t.file.between(t.lastMethod().end+1, max(t.h.Start-1, t.lastMethod().end))))):
		return false
	case topLevel.MatchString(code):
		return true
	case len(old) > 0:
		return !inside && !insideOnly.MatchString(code) && old[0].indent == ""
	}
	return !inside || isBlank(t.lines[0]) && !insideOnly.MatchString(code)
}

// lastMethod returns the last method that starts before the hunk, or nil.
func (t *taking) lastMethod() *definition {
	for _, d := range slices.Backward(t.file.defs) {
		if d.role == function && d.owner != nil && !d.local() && d.start < t.h.Start {
			return d
		}
	}
	return nil
}

// placings returns the ways to start the lines at a depth: all of them moved, or the
// first alone, which loses its indentation when a reply is trimmed.
func (t *taking) placings(own []statementLine, depth, step string) [][]string {
	lang := t.file.lang
	from := layout{base: own[0].indent, step: lang.layoutOf(t.lines).step}
	moved := lang.move(t.lines, from, layout{base: depth, step: step})
	if lost, ok := strings.CutSuffix(depth, own[0].indent); ok && own[0].indent != "" {
		moved = lang.move(t.lines, layout{}, layout{base: lost}) // Later lines may lie left of the first.
	}
	if len(own) < 2 || own[0].indent != "" {
		return [][]string{moved}
	}
	next := depth
	if own[0].opens {
		next += step
	}
	if own[1].indent != next {
		return [][]string{moved}
	}
	first := slices.Clone(t.lines)
	first[own[0].number-1] = depth + first[own[0].number-1]
	return [][]string{first, moved}
}

// wellIndented reports whether Python would accept the statements after those before.
func wellIndented(before, statements []statementLine) bool {
	open, opens := []int{0}, false
	for i, s := range slices.Concat(before, statements) {
		w := width(s.indent)
		deeper := w > open[len(open)-1]
		for open[len(open)-1] > w {
			open = open[:len(open)-1]
		}
		if i >= len(before) && (deeper != opens || !deeper && open[len(open)-1] != w) {
			return false
		}
		if open[len(open)-1] < w {
			open = append(open, w)
		}
		opens = s.opens
	}
	return true
}
