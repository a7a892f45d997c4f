package code

import (
	"cmp"
	"slices"
	"strings"
)

type role int

const (
	function role = iota
	class
	field
)

// definition is a function, a class, or a variable of a class or a module.
type definition struct {
	role      role
	name      string
	signature string
	owner     *definition
	node      *node
	// The lines, in order: documentation from start, decorators from decorated,
	// the header from header, and the rest up to end.
	start, decorated, header, end int
	// alone says that no other code shares the lines.
	alone bool
}

// fullName returns the name with those of the enclosing definitions.
func (d *definition) fullName() string {
	if d == nil {
		return ""
	}
	if d.owner == nil {
		return d.name
	}
	return d.owner.fullName() + "." + d.name
}

// local reports whether the definition is inside a function.
func (d *definition) local() bool {
	return d.owner != nil && (d.owner.role == function || d.owner.local())
}

// maxNesting is where definitions stop being told apart from their owner.
const maxNesting = 50

// definitions lists the definitions in the order of the text, outer before inner.
func (s *source) definitions() []*definition {
	var defs []*definition
	var visit func(n, previous *node, owner *definition, depth int)
	visit = func(n, previous *node, owner *definition, depth int) {
		if d := s.define(n, previous, owner); d != nil && d.name != enclosure {
			if defs = append(defs, d); d.role != field {
				owner, depth = d, depth+1
			}
		}
		previous = nil
		for _, k := range n.kids {
			if depth < maxNesting {
				visit(k, previous, owner, depth)
			}
			previous = k
		}
	}
	visit(s.root, nil, nil, 0)
	return defs
}

func (s *source) define(n, previous *node, owner *definition) *definition {
	d := &definition{owner: owner, node: n, name: s.of(n.child("name"))}
	switch {
	case n.is(s.lang.functions...):
		d.role, d.signature = function, s.lang.signature(s, n)
	case n.is(s.lang.classes...):
		d.role = class
	case n.is(s.lang.fields...) && (owner == nil || owner.role == class):
		d.role, d.name = field, s.of(cmp.Or(n.child("declarator").child("name"), n.child("left")))
	default:
		return nil
	}
	if d.name == "" {
		return nil
	}
	whole := n
	if n.parent.is(s.lang.wrapper) {
		whole = n.parent
	}
	d.decorated, d.end = s.extent(whole)
	for d.end > d.decorated && s.blank(d.end) {
		d.end--
	}
	d.start, d.header = d.decorated, s.headerLine(n)
	if s.lang.blockComments && previous.isComment() && strings.HasPrefix(s.of(previous), "/**") && s.startsLine(previous) {
		d.start = s.lineAt(previous.start)
	}
	after := strings.TrimSpace(s.text[min(whole.end, s.starts[d.end]):s.starts[d.end]])
	d.alone = (s.startsLine(whole) || d.start < d.decorated && s.lineAt(previous.end-1) == d.decorated) &&
		(after == "" || after == ";" || strings.HasPrefix(after, s.lang.lineComment))
	return d
}

// headerLine returns the line of the first token that is no part of a decorator.
func (s *source) headerLine(n *node) int {
	for _, k := range n.kids {
		tokens := []*node{k}
		if k.kind == "modifiers" {
			tokens = k.kids
		}
		if i := slices.IndexFunc(tokens, func(t *node) bool { return !t.is(s.lang.decorators...) && !t.isComment() }); i >= 0 {
			return s.lineAt(tokens[i].start)
		}
	}
	return s.lineAt(n.start)
}

func (s *source) startsLine(n *node) bool {
	return isBlank(s.text[min(s.starts[s.lineAt(n.start)-1], n.start):n.start])
}

// blockLines is the length past which a block is split at its next statement.
const blockLines = 80

// findBlocks divides the lines outside all functions into blocks. They break at
// the start and end of each class, and have no blank lines at their ends.
func (f *File) findBlocks() []Unit {
	type lineInfo struct {
		owner             *definition
		taken, must, fits bool
	}
	info := make([]lineInfo, f.lineCount()+2)
	markStatements := func(body *node) {
		// A comment stays with the statement after it.
		for i := 0; body != nil && i < len(body.kids); i++ {
			if n := body.kids[i]; n.named && f.startsLine(n) && (i == 0 || !body.kids[i-1].isComment() || !f.startsLine(body.kids[i-1])) {
				info[f.lineAt(n.start)].fits = true
			}
		}
	}
	markStatements(f.root)
	for _, d := range f.defs {
		if d.role == field || !d.alone || d.role == class && d.local() {
			continue
		}
		for i := d.start; i <= d.end; i++ {
			info[i].owner, info[i].taken = d, info[i].taken || d.role == function
		}
		if d.role == class {
			info[d.start].must, info[d.end+1].must = true, true
			markStatements(d.node.child("body"))
		}
	}
	var blocks []Unit
	for start := 1; start <= f.lineCount(); start++ {
		if info[start].taken || f.blank(start) {
			continue
		}
		end := start
		for next := start + 1; next <= f.lineCount(); next++ {
			if info[next].taken || info[next].must || info[next].fits && next-start >= blockLines {
				break
			}
			if !f.blank(next) {
				end = next
			}
		}
		blocks = append(blocks, f.blockUnit(start, end, info[start].owner))
		start = end
	}
	return blocks
}
