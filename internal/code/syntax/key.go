package syntax

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// WriteKey writes all of the text that means something: its tokens and their nesting, without
// comments and layout.
func (s *Source) WriteKey(out io.Writer) {
	(&keyWriter{Source: s, out: out, readsDocs: strings.Contains(s.Text, "__doc__")}).write(s.Root)
}

type keyWriter struct {
	*Source
	out       io.Writer
	readsDocs bool
	// depth counts the open brackets, and previous is where the last token ended.
	depth, previous int
}

func (k *keyWriter) write(n *Node) {
	switch {
	case n.IsComment() || n.Kind == "line_continuation":
	case k.isDocstring(n) && k.aligned(n), isLastComma(n):
		k.previous = n.End
	case len(n.Children) == 0 || n.Is("string", "string_literal"):
		k.token(n)
	default:
		fmt.Fprintf(k.out, "(%s ", n.Kind)
		for _, kid := range n.Children {
			k.write(kid)
		}
		fmt.Fprint(k.out, ")")
	}
}

func (k *keyWriter) isDocstring(n *Node) bool {
	if k.readsDocs || !n.Is("expression_statement") || len(n.Children) != 1 || !n.Children[0].Is("string") {
		return false
	}
	interpolates := slices.ContainsFunc(n.Children[0].Children, func(part *Node) bool { return part.Is("interpolation") })
	return !interpolates && !strings.Contains(k.TextOf(n), ">>>") && n.Parent.First() == n
}

// isLastComma reports whether n is a comma that ends a list, where it means nothing.
func isLastComma(n *Node) bool {
	if !n.Is(",") || !n.Parent.Is("argument_list", "parameters", "list", "set", "dictionary", "array_initializer") {
		return false
	}
	for _, kid := range slices.Backward(n.Parent.Children) {
		if kid == n || kid.Named && !kid.IsComment() {
			return kid == n
		}
	}
	return false
}

func (k *keyWriter) token(n *Node) {
	text := k.TextOf(n)
	if n.Is("string") && len(n.Children) > 1 {
		opening, closing := n.Children[0], n.Children[len(n.Children)-1]
		prefix := strings.TrimRight(k.TextOf(opening), `"'`)
		contentEnd := n.End - len(strings.TrimLeft(k.TextOf(closing), `\`))
		text = prefix + `"` + k.Text[opening.End:max(opening.End, contentEnd)]
	}
	if !k.Lang.Braces {
		if n.Kind == ";" {
			return
		}
		if gap := k.Text[min(k.previous, n.Start):n.Start]; k.depth == 0 && k.StartsLine(n) && !k.aligned(n) {
			// The grammar forgives some line breaks and indents that the language does not.
			if strings.Contains(gap, "#") || !strings.Contains(gap, "\\\n") {
				fmt.Fprintf(k.out, "%q", gap)
			}
		}
		k.previous = n.End
		if n.Is("(", "[", "{") {
			k.depth++
		} else if n.Is(")", "]", "}") {
			k.depth--
		}
	}
	fmt.Fprintf(k.out, "%d:%s", len(text), text)
}

// aligned reports whether the token starts a statement, or a clause of one, that is
// indented like the others of its block.
func (k *keyWriter) aligned(token *Node) bool {
	indent := func(n *Node) string { return k.Text[k.Starts[k.LineAt(n.Start)-1]:n.Start] }
	for n := token; n.Parent != nil && n.Start == token.Start; n = n.Parent {
		switch {
		case n.Parent.Is("module"):
			return indent(n) == ""
		case n.Parent.Is("block"):
			first := n.Parent.First()
			return first != nil && indent(n) == indent(first) && len(indent(n)) > len(IndentOf(indent(n.Parent.Parent)))
		case n.Parent.Start != n.Start && (n.Parent.Is(k.Lang.Wrapper) || strings.HasSuffix(n.Kind, "_clause")):
			return indent(n) == indent(n.Parent)
		}
	}
	return false
}
