package code

import (
	"path"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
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

func describeJava(r *reader, d *syntax.Definition, e *entry) {
	s, n := &e.Symbol, d.Node
	s.Private, s.Type = syntax.HasModifier(n, "private"), oneLine(r.TextOf(n.Child("type")), maxValue)
	s.Local = s.Local || n.Parent != nil && n.Parent.Parent.Is("object_creation_expression", "enum_constant")
	switch d.Role {
	case syntax.Function:
		s.Constructor, s.Abstract = !n.Is("method_declaration"), n.Child("body") == nil
	case syntax.Class:
		for _, k := range n.Children {
			if k.Is("super_interfaces", "extends_interfaces") {
				k = k.First()
			} else if !k.Is("superclass") {
				continue
			}
			for _, base := range k.Operands() {
				s.Bases = append(s.Bases, erased(r.TextOf(base)))
			}
		}
	}
}

// erased returns a type without its arguments.
func erased(typ string) string {
	typ, _, _ = strings.Cut(typ, "<")
	return syntax.Squeeze(typ)
}

func readJava(r *reader, n *syntax.Node) {
	typeOf := func(n *syntax.Node) string { return oneLine(r.TextOf(n), maxValue) }
	switch n.Kind {
	case "method_invocation":
		u := use{Call: true, Arguments: make([]string, len(n.Child("arguments").Operands()))}
		if object := n.Child("object"); object != nil {
			u.Receiver = r.javaChain(object, maxChain)
		}
		r.use(n.Child("name"), u)
	case "object_creation_expression":
		u := use{Call: true, Name: erased(r.TextOf(n.Child("type"))), Arguments: make([]string, len(n.Child("arguments").Operands()))}
		if dot := strings.LastIndexByte(u.Name, '.'); dot >= 0 {
			u.Receiver, u.Name = u.Name[:dot], u.Name[dot+1:]
		}
		r.use(n.Child("type"), u)
	case "field_access":
		r.use(n.Child("field"), use{Receiver: r.javaChain(n.Child("object"), maxChain)})
	case "method_reference":
		if last := n.Children[len(n.Children)-1]; last.Is("identifier") {
			r.use(last, use{Receiver: r.javaChain(n.First(), maxChain)})
		}
	case "identifier":
		if syntax.JavaReadsName(n) && n.Field != "field" {
			r.use(n, use{})
		}
	case "formal_parameter":
		if n.Parent.Parent.Is("record_declaration") {
			r.javaField(n, n, n.Child("name"), typeOf(n.Child("type")))
		}
		r.bind(binding{Name: r.TextOf(n.Child("name")), Type: typeOf(n.Child("type")), Parameter: n.Parent.Parent.Is(r.Lang.Functions...)})
	case "spread_parameter", "catch_formal_parameter":
		parts := slices.DeleteFunc(n.Operands(), func(k *syntax.Node) bool { return k.Is("modifiers") })
		if len(parts) > 1 {
			r.bind(binding{Name: r.TextOf(parts[len(parts)-1]), Type: typeOf(parts[0]), Parameter: n.Is("spread_parameter")})
		}
	case "enhanced_for_statement", "resource":
		r.javaLocal(n, n.Child("type"))
	case "instanceof_expression":
		r.javaLocal(n, n.Child("right"))
	case "variable_declarator":
		if n.Parent.Is("local_variable_declaration") {
			r.javaLocal(n, n.Parent.Child("type"))
		} else if r.defs[n.Parent] != nil && n != n.Parent.Child("declarator") {
			r.javaField(n.Parent, n, n.Child("name"), typeOf(n.Parent.Child("type")))
		}
	case "enum_constant":
		r.javaField(n, n.Child("name"), n.Child("name"), r.Entries[r.at].Symbol.Name)
	case "package_declaration", "import_declaration":
		r.javaImport(n)
	}
}

func (r *reader) javaLocal(n, typ *syntax.Node) {
	b := binding{Name: r.TextOf(n.Child("name")), Type: oneLine(r.TextOf(typ), maxValue)}
	if b.Type == "var" {
		b.Type, b.Value = "", r.javaChain(n.Child("value"), maxChain)
	}
	r.bind(b)
}

// javaField adds a field that is no definition of its own: the second of a declaration,
// a constant of an enum, or a component of a record.
func (r *reader) javaField(declaration, text, name *syntax.Node, typ string) {
	owner := r.at
	if r.Entries[owner].Symbol.Kind == Field {
		owner = r.Entries[owner].Owner
	}
	s := Symbol{Kind: Field, Name: r.TextOf(name), Type: typ, Signature: oneLine(r.TextOf(text), maxValue)}
	s.Private = syntax.HasModifier(declaration, "private")
	if text.Is("variable_declarator") {
		s.Signature = typ + " " + s.Signature
	}
	s.Start, s.End = r.Extent(declaration)
	r.Entries = append(r.Entries, entry{Symbol: s, Owner: owner})
}

func (r *reader) javaChain(n *syntax.Node, links int) string {
	if n == nil || links == 0 {
		return unknown
	}
	switch n.Kind {
	case "identifier", "this", "type_identifier", "scoped_type_identifier":
		return r.TextOf(n)
	case "super":
		return "super()"
	case "field_access":
		return extend(r.javaChain(n.Child("object"), links-1), "."+r.TextOf(n.Child("field")))
	case "method_invocation":
		if n.Child("object") == nil {
			return r.TextOf(n.Child("name")) + "()"
		}
		return extend(r.javaChain(n.Child("object"), links-1), "."+r.TextOf(n.Child("name"))+"()")
	case "object_creation_expression", "cast_expression":
		return erased(r.TextOf(n.Child("type"))) + "()"
	case "array_access":
		return extend(r.javaChain(n.Child("array"), links-1), "[]")
	case "parenthesized_expression":
		return r.javaChain(n.First(), links-1)
	}
	return unknown
}

func (r *reader) javaImport(n *syntax.Node) {
	i := slices.IndexFunc(n.Children, func(k *syntax.Node) bool { return k.Is("identifier", "scoped_identifier") })
	if i < 0 {
		return
	}
	target := syntax.Squeeze(r.TextOf(n.Children[i]))
	if n.Is("package_declaration") {
		r.Package = target
		return
	}
	name := target[strings.LastIndexByte(target, '.')+1:]
	if slices.ContainsFunc(n.Children, func(k *syntax.Node) bool { return k.Is("asterisk") }) {
		name = "*"
	}
	r.Imports = append(r.Imports, Import{Target: target, Name: name, Line: r.LineAt(n.Start), Text: oneLine(r.TextOf(n), maxSignature)})
}
