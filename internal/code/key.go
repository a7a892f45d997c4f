package code

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
)

// SyntaxKey returns a digest that two versions of a file share if they differ only in
// comments and layout, which takes in the kind of quotes and a list's last comma. A
// docstring is a comment, unless it holds a doctest or the file mentions __doc__. A
// file that does not parse, or is in another language, is known by its bytes.
func SyntaxKey(path string, src []byte) string {
	h := sha256.New()
	if f, err := Parse(path, src); err != nil || f.broken {
		h.Write([]byte("bytes "))
		h.Write(src)
	} else {
		(&keyWriter{source: f.source, out: h, readsDocs: strings.Contains(f.text, "__doc__")}).write(f.root)
	}
	return hex.EncodeToString(h.Sum(nil))
}

type keyWriter struct {
	*source
	out       io.Writer
	readsDocs bool
	// depth counts the open brackets, and previous is where the last token ended.
	depth, previous int
}

func (k *keyWriter) write(n *node) {
	switch {
	case n.isComment() || n.kind == "line_continuation":
	case k.isDocstring(n) && k.aligned(n), isLastComma(n):
		k.previous = n.end
	case len(n.kids) == 0 || n.is("string", "string_literal"):
		k.token(n)
	default:
		fmt.Fprintf(k.out, "(%s ", n.kind)
		for _, kid := range n.kids {
			k.write(kid)
		}
		fmt.Fprint(k.out, ")")
	}
}

func (k *keyWriter) isDocstring(n *node) bool {
	if k.readsDocs || !n.is("expression_statement") || len(n.kids) != 1 || !n.kids[0].is("string") {
		return false
	}
	interpolates := slices.ContainsFunc(n.kids[0].kids, func(part *node) bool { return part.is("interpolation") })
	return !interpolates && !strings.Contains(k.of(n), ">>>") && n.parent.first() == n
}

// isLastComma reports whether n is a comma that ends a list, where it means nothing.
func isLastComma(n *node) bool {
	if !n.is(",") || !n.parent.is("argument_list", "parameters", "list", "set", "dictionary", "array_initializer") {
		return false
	}
	for _, kid := range slices.Backward(n.parent.kids) {
		if kid == n || kid.named && !kid.isComment() {
			return kid == n
		}
	}
	return false
}

func (k *keyWriter) token(n *node) {
	text := k.of(n)
	if n.is("string") && len(n.kids) > 1 {
		opening, closing := n.kids[0], n.kids[len(n.kids)-1]
		text = strings.TrimRight(k.of(opening), `"'`) + `"` + k.text[opening.end:max(opening.end, n.end-len(strings.TrimLeft(k.of(closing), `\`)))]
	}
	if !k.lang.braces {
		if n.kind == ";" {
			return
		}
		if gap := k.text[min(k.previous, n.start):n.start]; k.depth == 0 && k.startsLine(n) && !k.aligned(n) {
			// The grammar forgives some line breaks and indents that the language does not.
			if strings.Contains(gap, "#") || !strings.Contains(gap, "\\\n") {
				fmt.Fprintf(k.out, "%q", gap)
			}
		}
		k.previous = n.end
		k.depth += count(n.is("(", "[", "{")) - count(n.is(")", "]", "}"))
	}
	fmt.Fprintf(k.out, "%d:%s", len(text), text)
}

// aligned reports whether the token starts a statement, or a clause of one, that is
// indented like the others of its block.
func (k *keyWriter) aligned(token *node) bool {
	indent := func(n *node) string { return k.text[k.starts[k.lineAt(n.start)-1]:n.start] }
	for n := token; n.parent != nil && n.start == token.start; n = n.parent {
		switch {
		case n.parent.is("module"):
			return indent(n) == ""
		case n.parent.is("block"):
			first := n.parent.first()
			return first != nil && indent(n) == indent(first) && len(indent(n)) > len(indentOf(indent(n.parent.parent)))
		case n.parent.start != n.start && (n.parent.is(k.lang.wrapper) || strings.HasSuffix(n.kind, "_clause")):
			return indent(n) == indent(n.parent)
		}
	}
	return false
}
