package code

import (
	"testing"

	sitter "github.com/smacker/go-tree-sitter"
)

// The copy must be what the binding's own cursor sees.
func TestCopyTree(t *testing.T) {
	for _, lang := range languages {
		for _, text := range []string{"", rangesPy, rangesJava, rangesPy[:len(rangesPy)/2] + ")(", rangesJava[:len(rangesJava)/2]} {
			err := withTree(lang, text, func(root *sitter.Node) error {
				copied, err := copyTree(lang.grammar(), root)
				cursor := sitter.NewTreeCursor(root)
				defer cursor.Close()
				if err == nil {
					sameTree(t, copied, cursor)
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func sameTree(t *testing.T, n *node, cursor *sitter.TreeCursor) {
	c := cursor.CurrentNode()
	if n.kind != c.Type() || n.named != c.IsNamed() || n.field != cursor.CurrentFieldName() ||
		n.start != int(c.StartByte()) || n.end != int(c.EndByte()) || len(n.kids) != int(c.ChildCount()) {
		t.Fatalf("%+v is not %s at %d", *n, c.Type(), c.StartByte())
	}
	if !cursor.GoToFirstChild() {
		return
	}
	for _, kid := range n.kids {
		if kid.parent != n {
			t.Fatalf("%+v has another parent", *kid)
		}
		sameTree(t, kid, cursor)
		cursor.GoToNextSibling()
	}
	cursor.GoToParent()
}
