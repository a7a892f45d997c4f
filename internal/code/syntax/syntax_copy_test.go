package syntax

import (
	"os"
	"testing"

	sitter "github.com/smacker/go-tree-sitter"
)

// The copy must be what the binding's own cursor sees.
func TestCopyTree(t *testing.T) {
	for _, lang := range Languages {
		for _, text := range []string{"", cartPy, cartJava, cartPy[:len(cartPy)/2] + ")(", cartJava[:len(cartJava)/2]} {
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

func sameTree(t *testing.T, n *Node, cursor *sitter.TreeCursor) {
	c := cursor.CurrentNode()
	if n.Kind != c.Type() || n.Named != c.IsNamed() || n.Field != cursor.CurrentFieldName() ||
		n.Start != int(c.StartByte()) || n.End != int(c.EndByte()) || len(n.Children) != int(c.ChildCount()) {
		t.Fatalf("%+v is not %s at %d", *n, c.Type(), c.StartByte())
	}
	if !cursor.GoToFirstChild() {
		return
	}
	for _, kid := range n.Children {
		if kid.Parent != n {
			t.Fatalf("%+v has another parent", *kid)
		}
		sameTree(t, kid, cursor)
		cursor.GoToNextSibling()
	}
	cursor.GoToParent()
}

var cartPy, cartJava = sample("cart.py.txt"), sample("Cart.java.txt")

func sample(name string) string {
	data, err := os.ReadFile("../testdata/" + name)
	if err != nil {
		panic(err)
	}
	return string(data)
}
