package code

import "strings"

// Apart returns a unit's code without its comments, and those comments without their
// marks. Docstrings count as comments. The code has no indentation and no blank lines.
func (u Unit) Apart() (code, comments string) {
	if u.file == nil {
		return u.Text, ""
	}
	return u.file.apart(u.Start, u.End)
}

// Apart is as for a Unit. The comments take in those above the symbol.
func (s *Symbol) Apart() (code, comments string) {
	comments = strings.TrimSpace(s.Doc + "\n" + s.Comments)
	f, err := s.file.parsed()
	if err != nil {
		return s.Text(), comments
	}
	code, _ = f.apart(s.Start, s.End)
	return code, comments
}

func (s *source) apart(first, last int) (code, comments string) {
	from, to := s.starts[first-1], s.starts[last]
	var kept strings.Builder
	var said []string
	var visit func(n *node)
	visit = func(n *node) {
		docstring := n.is("expression_statement") && len(n.kids) == 1 && n.kids[0].is("string")
		switch {
		case n.end <= from || n.start >= to:
			return
		case n.isComment():
			said = append(said, commentText(s.of(n)))
		case docstring:
			said = append(said, docstringText(s.of(n)))
		default:
			for _, kid := range n.kids {
				visit(kid)
			}
			return
		}
		kept.WriteString(s.text[from:max(from, n.start)])
		from = min(n.end, to)
	}
	visit(s.root)
	kept.WriteString(s.text[from:to])
	var lines []string
	for line := range strings.Lines(kept.String()) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n"), strings.TrimSpace(strings.Join(said, "\n"))
}

// commentText strips a comment of its marks and its indentation.
func commentText(comment string) string {
	if text, ok := strings.CutPrefix(comment, "/*"); ok {
		return trimLines(strings.TrimRight(strings.TrimSuffix(text, "/"), "*"), "*")
	}
	return trimLines(comment, comment[:min(len(comment), 1)])
}

func docstringText(literal string) string {
	return trimLines(strings.Trim(strings.TrimLeft(literal, "rRuUbB"), `"'`), "")
}

func trimLines(text, marks string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(line), marks))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
