package code

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

// SyntaxKey returns a digest that two versions of a file share if they differ only in
// comments and layout. Docstrings count, since a program can read them. A file that
// does not parse, or is in another language, is known by its bytes.
func SyntaxKey(path string, src []byte) string {
	h := sha256.New()
	if f, err := Parse(path, src); err != nil || f.broken {
		h.Write([]byte("bytes "))
		h.Write(src)
	} else {
		(&keyWriter{source: f.source, out: h}).write(f.root)
	}
	return hex.EncodeToString(h.Sum(nil))
}

type keyWriter struct {
	*source
	out io.Writer
	// depth counts the open brackets, and previous is where the last token ended.
	depth, previous int
}

func (k *keyWriter) write(n *node) {
	switch {
	case n.isComment() || n.kind == "line_continuation":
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

func (k *keyWriter) token(n *node) {
	text := k.of(n)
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
