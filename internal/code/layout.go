package code

import (
	"slices"
	"strings"
)

// lineState says what a line begins inside of. It comes from a scan of the
// characters, since replies and blocks are often fragments that do not parse.
type lineState struct {
	inString, inComment bool
	// depth counts open brackets, and joined is set after a backslash.
	depth  int
	joined bool
}

// scan returns the state at the start of each line, and then at the end.
func (l *language) scan(lines []string) []lineState {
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
			case strings.HasPrefix(rest, l.lineComment):
				i = len(line)
			case l.blockComments && strings.HasPrefix(rest, "/*"):
				i, closer = i+1, "*/"
			case strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''"):
				i, closer = i+2, rest[:3]
			case rest[0] == '"' || rest[0] == '\'':
				closer = rest[:1]
			case strings.IndexByte("([{", rest[0]) >= 0:
				now.depth++
			case strings.IndexByte(")]}", rest[0]) >= 0:
				now.depth--
			}
		}
		if len(closer) == 1 && !now.joined {
			closer = ""
		}
		now.inComment = closer == "*/"
		now.inString = closer != "" && !now.inComment
	}
	return append(states, now)
}

// continues reports whether a line in this state carries on the statement before it.
func (s lineState) continues() bool { return s.inString || s.inComment || s.joined || s.depth > 0 }

func (l *language) isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, l.lineComment) || l.blockComments && strings.HasPrefix(line, "/*")
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// layout is how a piece of code is indented.
type layout struct {
	// base is the least indentation, and step one level more, or "" if none shows.
	base, step string
}

// width counts a tab as eight columns.
func width(indent string) int { return len(indent) + 7*strings.Count(indent, "\t") }

func (l *language) layoutOf(lines []string) layout {
	var indents, comments []string
	for i, state := range l.scan(lines)[:len(lines)] {
		switch {
		case isBlank(lines[i]) || state.inString || state.inComment || !l.braces && state.continues():
		case l.isComment(lines[i]):
			comments = append(comments, indentOf(lines[i]))
		default:
			indents = append(indents, indentOf(lines[i]))
		}
	}
	if len(indents) == 0 {
		if indents = comments; len(indents) == 0 {
			return layout{}
		}
	}
	slices.SortStableFunc(indents, func(a, b string) int { return width(a) - width(b) })
	found := layout{base: indents[0]}
	for _, indent := range indents {
		if step, ok := strings.CutPrefix(indent, found.base); ok && step != "" {
			found.step = step
			break
		}
	}
	return found
}

func (y layout) tabs() bool { return strings.Contains(y.base+y.step, "\t") }

// shift moves a line from one layout to another. Steps change only between tabs and spaces.
func shift(line string, from, to layout) string {
	if isBlank(line) {
		return ""
	}
	indent := indentOf(line)
	extra, ok := strings.CutPrefix(indent, from.base)
	if !ok {
		// The line is left of its statement, as comments and continuations may be.
		if extra = strings.Repeat(" ", max(width(indent)-width(from.base), 0)); extra == "" {
			return line
		}
	}
	switch {
	case to.tabs() && !from.tabs() && from.step != "":
		extra = strings.ReplaceAll(extra, from.step, "\t")
	case from.tabs() && !to.tabs() && to.step != "":
		extra = strings.ReplaceAll(extra, "\t", to.step)
	}
	return to.base + extra + line[len(indent):]
}

// reindent moves lines to a layout. The inside of a multi-line string stays as it
// is, unless moving it too gives back a string of the original text.
func (l *language) reindent(lines []string, to layout, original string) []string {
	from := l.layoutOf(lines)
	if from.base == to.base && (from.tabs() == to.tabs() || from.step == "") {
		return lines
	}
	states := l.scan(lines)
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = shift(line, from, to)
	}
	for start := 0; start < len(lines); start++ {
		end := start
		for end < len(lines) && states[end].inString {
			end++
		}
		if end > start {
			kept, moved := "\n"+joinLines(lines[start:end]), "\n"+joinLines(out[start:end])
			if strings.Contains(original, kept) || !strings.Contains(original, moved) {
				copy(out[start:end], lines[start:end])
			}
			start = end
		}
	}
	return out
}
