package syntax

import (
	"cmp"
	"slices"
	"strings"
)

type role int

const (
	Function role = iota
	Class
	Field
)

// Definition is a function, a class, or a variable of a class or a module.
type Definition struct {
	Role      role
	Name      string
	Signature string
	Owner     *Definition
	Node      *Node
	// The lines, in order: documentation from Start, decorators from Decorated,
	// the header from Header, and the rest up to End.
	Start, Decorated, Header, End int
	// Alone says that no other code shares the lines.
	Alone bool
}

// FullName returns the name with those of the enclosing definitions.
func (d *Definition) FullName() string {
	if d == nil {
		return ""
	}
	if d.Owner == nil {
		return d.Name
	}
	return d.Owner.FullName() + "." + d.Name
}

// Local reports whether the definition is inside a function.
func (d *Definition) Local() bool {
	return d.Owner != nil && (d.Owner.Role == Function || d.Owner.Local())
}

// maxNesting is where definitions stop being told apart from their owner.
const maxNesting = 50

// Definitions lists the definitions in the order of the text, outer before inner.
func (s *Source) Definitions() []*Definition {
	var defs []*Definition
	var visit func(n, previous *Node, owner *Definition, depth int)
	visit = func(n, previous *Node, owner *Definition, depth int) {
		if d := s.define(n, previous, owner); d != nil && d.Name != enclosure {
			defs = append(defs, d)
			if d.Role != Field {
				owner, depth = d, depth+1
			}
		}
		previous = nil
		for _, k := range n.Children {
			if depth < maxNesting {
				visit(k, previous, owner, depth)
			}
			previous = k
		}
	}
	visit(s.Root, nil, nil, 0)
	return defs
}

func (s *Source) define(n, previous *Node, owner *Definition) *Definition {
	d := &Definition{Owner: owner, Node: n, Name: s.TextOf(n.Child("name"))}
	switch {
	case n.Is(s.Lang.Functions...):
		d.Role, d.Signature = Function, s.Lang.signature(s, n)
	case n.Is(s.Lang.classes...):
		d.Role = Class
	case n.Is(s.Lang.fields...) && (owner == nil || owner.Role == Class):
		d.Role, d.Name = Field, s.TextOf(cmp.Or(n.Child("declarator").Child("name"), n.Child("left")))
	default:
		return nil
	}
	if d.Name == "" {
		return nil
	}
	whole := n
	if n.Parent.Is(s.Lang.Wrapper) {
		whole = n.Parent
	}
	d.Decorated, d.End = s.Extent(whole)
	for d.End > d.Decorated && s.Blank(d.End) {
		d.End--
	}
	d.Start, d.Header = d.Decorated, s.headerLine(n)
	if s.Lang.blockComments && previous.IsComment() && strings.HasPrefix(s.TextOf(previous), "/**") && s.StartsLine(previous) {
		d.Start = s.LineAt(previous.Start)
	}
	after := strings.TrimSpace(s.Text[min(whole.End, s.Starts[d.End]):s.Starts[d.End]])
	followsJavadoc := d.Start < d.Decorated && s.LineAt(previous.End-1) == d.Decorated
	endsLine := after == "" || after == ";" || strings.HasPrefix(after, s.Lang.LineComment)
	d.Alone = (s.StartsLine(whole) || followsJavadoc) && endsLine
	return d
}

// headerLine returns the line of the first token that is no part of a decorator.
func (s *Source) headerLine(n *Node) int {
	for _, k := range n.Children {
		tokens := []*Node{k}
		if k.Kind == "modifiers" {
			tokens = k.Children
		}
		if i := slices.IndexFunc(tokens, func(t *Node) bool { return !t.Is(s.Lang.Decorators...) && !t.IsComment() }); i >= 0 {
			return s.LineAt(tokens[i].Start)
		}
	}
	return s.LineAt(n.Start)
}

func (s *Source) StartsLine(n *Node) bool {
	return IsBlank(s.Text[min(s.Starts[s.LineAt(n.Start)-1], n.Start):n.Start])
}
