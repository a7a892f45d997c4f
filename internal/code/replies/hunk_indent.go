package replies

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
)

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

func opensBlock(l *syntax.Language, line string) bool {
	line, _, _ = strings.Cut(stringLiteral.ReplaceAllString(line, `""`), l.LineComment)
	line = strings.TrimSpace(line)
	return strings.HasSuffix(line, ":") || l.Braces && strings.HasSuffix(line, "{")
}

func statementLines(l *syntax.Language, lines []string) []statementLine {
	var found []statementLine
	for i, state := range l.LineStates(lines)[:len(lines)] {
		if syntax.IsBlank(lines[i]) || state.InComment || l.IsComment(lines[i]) && !state.InString {
			continue
		}
		if !state.InString && (l.Braces || !state.Continues()) {
			found = append(found, statementLine{number: i + 1, indent: syntax.IndentOf(lines[i])})
		}
		if len(found) > 0 {
			found[len(found)-1].opens = opensBlock(l, lines[i])
		}
	}
	return found
}

// indent moves the lines to the hunk's depth if they cannot be meant as they stand.
func (t *placement) indent() {
	f, lang := t.file, t.file.Lang
	all := syntax.SplitLines(f.Text)
	state := lang.LineStates(all)[t.h.Start-1]
	own := statementLines(lang, t.lines)
	if len(own) == 0 || state.InString || state.InComment {
		return
	}
	if !lang.Braces && state.Continues() {
		// The lines finish a statement, so only the old ones show where any further one belongs.
		margin := leastIndent(all[t.h.Start-1 : t.h.End])
		if margin != "" && leastIndent(t.lines) == "" && syntax.Width(own[0].indent) < syntax.Width(syntax.IndentOf(all[t.h.Start-1])) {
			t.lines, t.notes = lang.Move(t.lines, syntax.Layout{}, syntax.Layout{Base: margin}), append(t.notes, indentNote)
		}
		return
	}
	var before, old, after []statementLine
	for _, s := range statementLines(lang, all) {
		switch {
		case s.number < t.h.Start:
			before = append(before, s)
		case s.number <= t.h.End:
			old = append(old, s)
		default:
			after = append(after, s)
		}
	}
	step := f.LayoutFor("").Step
	// depths are where the first line may belong, the likeliest first.
	var depths []string
	if clause.MatchString(t.lines[own[0].number-1]) && !lang.Braces && (len(old) == 0 || !clause.MatchString(all[old[0].number-1])) {
		for i, limit := len(before)-1, math.MaxInt; i >= 0; i-- {
			if w := syntax.Width(before[i].indent); w < limit {
				limit = w
				if takesClause.MatchString(all[before[i].number-1]) {
					depths = append(depths, before[i].indent)
				}
			}
		}
	}
	if len(old) > 0 {
		depths = append(depths, old[0].indent)
	}
	code := syntax.JoinLines(t.lines[own[0].number-1:])
	member := lang.Member != nil && lang.Member.MatchString(code)
	if n := len(before); n > 0 {
		if before[n-1].opens {
			depths = append(depths, before[n-1].indent+step)
		}
		if d := t.lastMethod(); d != nil && member {
			depths = append(depths, syntax.IndentOf(f.Between(d.Header, d.Header)))
		}
		if len(after) > 0 && after[0].indent != "" {
			next := after[0]
			if syntax.Width(next.indent) > syntax.Width(before[n-1].indent) || !closesBlock.MatchString(all[next.number-1]) {
				depths = append(depths, next.indent)
			}
		}
		depths = append(depths, before[n-1].indent)
	}
	if len(depths) == 0 || depths[0] == own[0].indent {
		return
	}
	// The line after the hunk proves nothing while it may itself be changed.
	after = after[:min(len(after), 1)]
	if len(after) > 0 && t.inHunk(after[0].number) {
		after = nil
	}
	fits := func(lines []string) bool {
		return lang.Braces || wellIndented(before, slices.Concat(statementLines(lang, lines), after))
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
	lines = slices.DeleteFunc(slices.Clone(lines), syntax.IsBlank)
	if len(lines) == 0 {
		return ""
	}
	byIndent := func(a, b string) int { return syntax.Width(syntax.IndentOf(a)) - syntax.Width(syntax.IndentOf(b)) }
	return syntax.IndentOf(slices.MinFunc(lines, byIndent))
}

var (
	clause      = regexp.MustCompile(`^\s*(else|elif|except|finally)\b`)
	takesClause = regexp.MustCompile(`^\s*(if|elif|try|except)\b`)
	closesBlock = regexp.MustCompile(`^\s*(\}|(else|elif|except|finally)\b)`)
	insideOnly  = regexp.MustCompile(`(?m)^(return|yield|await|break|continue)\b|\bself\b`)
)

// belongsAtMargin reports whether code that starts at the margin may be meant to.
func (t *placement) belongsAtMargin(code string, member bool, old []statementLine) bool {
	inside := slices.ContainsFunc(t.around(t.h), func(d *syntax.Definition) bool { return d.Header < t.h.Start })
	f, method := t.file, t.lastMethod()
	followsMethod := func() bool {
		return !f.Lang.HasCode(syntax.SplitLines(f.Between(method.End+1, max(t.h.Start-1, method.End))))
	}
	switch {
	case f.Lang.Braces:
		return !inside || strings.HasPrefix(code, "}") && f.Lang.DepthOf(syntax.SplitLines(f.Between(1, t.h.Start-1))) == 1
	case member && method != nil && (inside || followsMethod()):
		return false
	case topLevel.MatchString(code):
		return true
	case len(old) > 0:
		return !inside && !insideOnly.MatchString(code) && old[0].indent == ""
	}
	return !inside || syntax.IsBlank(t.lines[0]) && !insideOnly.MatchString(code)
}

// lastMethod returns the last method that starts before the hunk, or nil.
func (t *placement) lastMethod() *syntax.Definition {
	for _, d := range slices.Backward(t.file.Defs) {
		if d.Role == syntax.Function && d.Owner != nil && !d.Local() && d.Start < t.h.Start {
			return d
		}
	}
	return nil
}

// placings returns the ways to start the lines at a depth: all of them moved, or the
// first alone, which loses its indentation when a reply is trimmed.
func (t *placement) placings(own []statementLine, depth, step string) [][]string {
	lang := t.file.Lang
	from := syntax.Layout{Base: own[0].indent, Step: lang.LayoutOf(t.lines).Step}
	moved := lang.Move(t.lines, from, syntax.Layout{Base: depth, Step: step})
	if lost, ok := strings.CutSuffix(depth, own[0].indent); ok && own[0].indent != "" {
		moved = lang.Move(t.lines, syntax.Layout{}, syntax.Layout{Base: lost}) // Later lines may lie left of the first.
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
		w := syntax.Width(s.indent)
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
