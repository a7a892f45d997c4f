package syntax

import "strings"

// Apart returns the code of some lines, without indentation, and their comments and docstrings.
func (s *Source) Apart(first, last int) (code, comments string) {
	from, to := s.Starts[first-1], s.Starts[last]
	var kept strings.Builder
	var said []string
	var visit func(n *Node)
	visit = func(n *Node) {
		docstring := n.Is("expression_statement") && len(n.Children) == 1 && n.Children[0].Is("string")
		switch {
		case n.End <= from || n.Start >= to:
			return
		case n.IsComment():
			said = append(said, CommentText(s.TextOf(n)))
		case docstring:
			said = append(said, DocstringText(s.TextOf(n)))
		default:
			for _, kid := range n.Children {
				visit(kid)
			}
			return
		}
		kept.WriteString(s.Text[from:max(from, n.Start)])
		from = min(n.End, to)
	}
	visit(s.Root)
	kept.WriteString(s.Text[from:to])
	var lines []string
	for line := range strings.Lines(kept.String()) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n"), strings.TrimSpace(strings.Join(said, "\n"))
}

// CommentText strips a comment of its marks and its indentation.
func CommentText(comment string) string {
	if text, ok := strings.CutPrefix(comment, "/*"); ok {
		return trimLines(strings.TrimRight(strings.TrimSuffix(text, "/"), "*"), "*")
	}
	return trimLines(comment, comment[:min(len(comment), 1)])
}

func DocstringText(literal string) string {
	return trimLines(strings.Trim(strings.TrimLeft(literal, "rRuUbB"), `"'`), "")
}

func trimLines(text, marks string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(line), marks))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
