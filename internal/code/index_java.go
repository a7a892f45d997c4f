package code

import (
	"path"
	"slices"
	"strings"
)

var javaIndexing = indexing{
	self:         []string{"this"},
	implicitSelf: true,
	typed:        true,
	describe:     describeJava,
	read:         readJava,
	dotted: func(file, pkg string) string {
		return strings.TrimPrefix(pkg+"."+strings.TrimSuffix(path.Base(file), path.Ext(file)), ".")
	},
	importedAs: func(f *indexed) []string { return []string{f.Package} },
}

func describeJava(r *reader, d *definition, e *entry) {
	s, n := &e.Symbol, d.node
	s.Private, s.Type = hasModifier(n, "private"), oneLine(r.of(n.child("type")), maxValue)
	s.Local = s.Local || n.parent != nil && n.parent.parent.is("object_creation_expression", "enum_constant")
	switch d.role {
	case function:
		s.Constructor, s.Abstract = !n.is("method_declaration"), n.child("body") == nil
	case class:
		for _, k := range n.kids {
			if k.is("super_interfaces", "extends_interfaces") {
				k = k.first()
			} else if !k.is("superclass") {
				continue
			}
			for _, base := range k.operands() {
				s.Bases = append(s.Bases, erased(r.of(base)))
			}
		}
	}
}

// erased returns a type without its arguments.
func erased(typ string) string {
	typ, _, _ = strings.Cut(typ, "<")
	return squeeze(typ)
}

func readJava(r *reader, n *node) {
	typeOf := func(n *node) string { return oneLine(r.of(n), maxValue) }
	switch n.kind {
	case "method_invocation":
		u := use{Call: true, Arguments: make([]string, len(n.child("arguments").operands()))}
		if object := n.child("object"); object != nil {
			u.Receiver = r.javaChain(object, maxChain)
		}
		r.use(n.child("name"), u)
	case "object_creation_expression":
		u := use{Call: true, Name: erased(r.of(n.child("type"))), Arguments: make([]string, len(n.child("arguments").operands()))}
		if dot := strings.LastIndexByte(u.Name, '.'); dot >= 0 {
			u.Receiver, u.Name = u.Name[:dot], u.Name[dot+1:]
		}
		r.use(n.child("type"), u)
	case "field_access":
		r.use(n.child("field"), use{Receiver: r.javaChain(n.child("object"), maxChain)})
	case "method_reference":
		if last := n.kids[len(n.kids)-1]; last.is("identifier") {
			r.use(last, use{Receiver: r.javaChain(n.first(), maxChain)})
		}
	case "identifier":
		if javaReadsName(n) && n.field != "field" {
			r.use(n, use{})
		}
	case "formal_parameter":
		if n.parent.parent.is("record_declaration") {
			r.javaField(n, n, n.child("name"), typeOf(n.child("type")))
		}
		r.bind(binding{Name: r.of(n.child("name")), Type: typeOf(n.child("type")), Parameter: n.parent.parent.is(r.lang.functions...)})
	case "spread_parameter", "catch_formal_parameter":
		parts := slices.DeleteFunc(n.operands(), func(k *node) bool { return k.is("modifiers") })
		if len(parts) > 1 {
			r.bind(binding{Name: r.of(parts[len(parts)-1]), Type: typeOf(parts[0]), Parameter: n.is("spread_parameter")})
		}
	case "enhanced_for_statement", "resource":
		r.javaLocal(n, n.child("type"))
	case "instanceof_expression":
		r.javaLocal(n, n.child("right"))
	case "variable_declarator":
		if n.parent.is("local_variable_declaration") {
			r.javaLocal(n, n.parent.child("type"))
		} else if r.defs[n.parent] != nil && n != n.parent.child("declarator") {
			r.javaField(n.parent, n, n.child("name"), typeOf(n.parent.child("type")))
		}
	case "enum_constant":
		r.javaField(n, n.child("name"), n.child("name"), r.Entries[r.at].Symbol.Name)
	case "package_declaration", "import_declaration":
		r.javaImport(n)
	}
}

func (r *reader) javaLocal(n, typ *node) {
	b := binding{Name: r.of(n.child("name")), Type: oneLine(r.of(typ), maxValue)}
	if b.Type == "var" {
		b.Type, b.Value = "", r.javaChain(n.child("value"), maxChain)
	}
	r.bind(b)
}

// javaField adds a field that is no definition of its own: the second of a declaration,
// a constant of an enum, or a component of a record.
func (r *reader) javaField(declaration, text, name *node, typ string) {
	owner := r.at
	if r.Entries[owner].Symbol.Kind == Field {
		owner = r.Entries[owner].Owner
	}
	s := Symbol{Kind: Field, Name: r.of(name), Type: typ, Signature: oneLine(r.of(text), maxValue), Private: hasModifier(declaration, "private")}
	if text.is("variable_declarator") {
		s.Signature = typ + " " + s.Signature
	}
	s.Start, s.End = r.extent(declaration)
	r.Entries = append(r.Entries, entry{Symbol: s, Owner: owner})
}

func (r *reader) javaChain(n *node, links int) string {
	if n == nil || links == 0 {
		return unknown
	}
	switch n.kind {
	case "identifier", "this", "type_identifier", "scoped_type_identifier":
		return r.of(n)
	case "super":
		return "super()"
	case "field_access":
		return extend(r.javaChain(n.child("object"), links-1), "."+r.of(n.child("field")))
	case "method_invocation":
		if n.child("object") == nil {
			return r.of(n.child("name")) + "()"
		}
		return extend(r.javaChain(n.child("object"), links-1), "."+r.of(n.child("name"))+"()")
	case "object_creation_expression", "cast_expression":
		return erased(r.of(n.child("type"))) + "()"
	case "array_access":
		return extend(r.javaChain(n.child("array"), links-1), "[]")
	case "parenthesized_expression":
		return r.javaChain(n.first(), links-1)
	}
	return unknown
}

func (r *reader) javaImport(n *node) {
	i := slices.IndexFunc(n.kids, func(k *node) bool { return k.is("identifier", "scoped_identifier") })
	if i < 0 {
		return
	}
	target := squeeze(r.of(n.kids[i]))
	if n.is("package_declaration") {
		r.Package = target
		return
	}
	name := target[strings.LastIndexByte(target, '.')+1:]
	if slices.ContainsFunc(n.kids, func(k *node) bool { return k.is("asterisk") }) {
		name = "*"
	}
	r.Imports = append(r.Imports, Import{Target: target, Name: name, Line: r.lineAt(n.start), Text: oneLine(r.of(n), maxSignature)})
}
