package syntax

import (
	"cmp"
	"slices"
	"strings"
)

// lineState says what a line begins inside of. It comes from a scan of the
// characters, since replies and blocks are often fragments that do not parse.
type lineState struct {
	InString, InComment bool
	// Depth counts open brackets, and joined is set after a backslash.
	Depth  int
	joined bool
}

// LineStates returns the state at the start of each line, and then at the end.
func (l *Language) LineStates(lines []string) []lineState {
	states := make([]lineState, 0, len(lines)+1)
	var now lineState
	closer := ""
	for _, line := range lines {
		states = append(states, now)
		now.joined = false
		for i := 0; i < len(line); i++ {
			switch rest := line[i:]; {
			case closer != "" && strings.HasPrefix(rest, closer):
				i, closer = i+len(closer)-1, ""
			case rest[0] == '\\' && closer != "*/":
				i++
				now.joined = i == len(line)
			case closer != "":
			case strings.HasPrefix(rest, l.LineComment):
				i = len(line)
			case l.blockComments && strings.HasPrefix(rest, "/*"):
				i, closer = i+1, "*/"
			case strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''"):
				i, closer = i+2, rest[:3]
			case rest[0] == '"' || rest[0] == '\'':
				closer = rest[:1]
			case strings.IndexByte("([{", rest[0]) >= 0:
				now.Depth++
			case strings.IndexByte(")]}", rest[0]) >= 0:
				now.Depth--
			}
		}
		if len(closer) == 1 && !now.joined {
			closer = ""
		}
		now.InComment = closer == "*/"
		now.InString = closer != "" && !now.InComment
	}
	return append(states, now)
}

// Continues reports whether a line in this state carries on the statement before it.
func (s lineState) Continues() bool { return s.InString || s.InComment || s.joined || s.Depth > 0 }

func (l *Language) IsComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, l.LineComment) || l.blockComments && strings.HasPrefix(line, "/*")
}

func IndentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// Layout is how a piece of code is indented.
type Layout struct {
	// Base is the least indentation, and Step one level more, or "" if none shows.
	Base, Step string
}

// Width counts a tab as eight columns.
func Width(indent string) int { return len(indent) + 7*strings.Count(indent, "\t") }

func (l *Language) LayoutOf(lines []string) Layout {
	var indents, comments []string
	for i, state := range l.LineStates(lines)[:len(lines)] {
		switch {
		case IsBlank(lines[i]) || state.InString || state.InComment || !l.Braces && state.Continues():
		case l.IsComment(lines[i]):
			comments = append(comments, IndentOf(lines[i]))
		default:
			indents = append(indents, IndentOf(lines[i]))
		}
	}
	if len(indents) == 0 {
		indents = comments
	}
	if len(indents) == 0 {
		return Layout{}
	}
	slices.SortStableFunc(indents, func(a, b string) int { return Width(a) - Width(b) })
	found := Layout{Base: indents[0]}
	for _, indent := range indents {
		if step, ok := strings.CutPrefix(indent, found.Base); ok && step != "" {
			found.Step = step
			break
		}
	}
	return found
}

func (y Layout) tabs() bool { return strings.Contains(y.Base+y.Step, "\t") }

// shift moves a line from one layout to another. Steps change only between tabs and spaces.
func shift(line string, from, to Layout) string {
	if IsBlank(line) {
		return ""
	}
	indent := IndentOf(line)
	extra, ok := strings.CutPrefix(indent, from.Base)
	if !ok {
		// The line is left of its statement, as comments and continuations may be.
		extra = strings.Repeat(" ", max(Width(indent)-Width(from.Base), 0))
		if extra == "" {
			return line
		}
	}
	switch {
	case to.tabs() && !from.tabs() && from.Step != "":
		extra = strings.ReplaceAll(extra, from.Step, "\t")
	case from.tabs() && !to.tabs() && to.Step != "":
		extra = strings.ReplaceAll(extra, "\t", to.Step)
	}
	return to.Base + extra + line[len(indent):]
}

// Reindent moves lines to a layout. The inside of a multi-line string stays as it
// is, unless moving it too gives back a string of the original text.
func (l *Language) Reindent(lines []string, to Layout, original string) []string {
	from := l.LayoutOf(lines)
	if from.Base == to.Base && (from.tabs() == to.tabs() || from.Step == "") {
		return lines
	}
	states := l.LineStates(lines)
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = shift(line, from, to)
	}
	for start := 0; start < len(lines); start++ {
		end := start
		for end < len(lines) && states[end].InString {
			end++
		}
		if end > start {
			kept, moved := "\n"+JoinLines(lines[start:end]), "\n"+JoinLines(out[start:end])
			if strings.Contains(original, kept) || !strings.Contains(original, moved) {
				copy(out[start:end], lines[start:end])
			}
			start = end
		}
	}
	return out
}

// HasCode reports whether the lines hold more than comments and an ellipsis.
func (l *Language) HasCode(lines []string) bool {
	states := l.LineStates(lines)
	for i, line := range lines {
		if !IsBlank(line) && !states[i].InComment && !l.IsComment(line) && strings.TrimSpace(line) != "..." {
			return true
		}
	}
	return false
}

// Move shifts lines from one layout to another, but for those inside a string.
func (l *Language) Move(lines []string, from, to Layout) []string {
	if from.Base == to.Base {
		return lines
	}
	states, out := l.LineStates(lines), slices.Clone(lines)
	for i, line := range lines {
		if !states[i].InString {
			out[i] = shift(line, from, to)
		}
	}
	return out
}

// DepthOf returns how many more brackets the lines open than they close.
func (l *Language) DepthOf(lines []string) int { return l.LineStates(lines)[len(lines)].Depth }

// Comparable drops the trailing blanks that mean nothing, which models seldom
// copy, so that they do not make a line count as changed.
func (l *Language) Comparable(lines []string) []string {
	states := l.LineStates(lines)
	keys := slices.Clone(lines)
	for i, line := range lines {
		if trimmed := strings.TrimRight(line, " \t"); !states[i+1].InString && !strings.HasSuffix(trimmed, `\`) {
			keys[i] = trimmed
		}
	}
	return keys
}

// LayoutFor returns the layout of some of the file's text, with the file's own
// step if the text shows none.
func (s *Source) LayoutFor(text string) Layout {
	y := s.Lang.LayoutOf(SplitLines(text))
	if y.Step == "" {
		y.Step = cmp.Or(s.Lang.LayoutOf(SplitLines(s.Text)).Step, "    ")
	}
	return y
}
