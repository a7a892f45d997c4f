package code

import (
	"regexp"
	"slices"
	"strings"
)

var pythonIndexing = indexing{
	self:     []string{"self", "cls"},
	describe: describePython,
	read:     readPython,
	dotted: func(path, _ string) string {
		return strings.ReplaceAll(strings.TrimSuffix(path[:len(path)-len(".py")], "/__init__"), "/", ".")
	},
	// Any folder may be on the module search path.
	importedAs: func(f *indexed) []string {
		var names []string
		for name, more := f.dotted, true; more; _, name, more = strings.Cut(name, ".") {
			names = append(names, name)
		}
		return names
	},
}

// documentedType matches a parameter's type in a docstring of the Sphinx, Google or NumPy style.
var documentedType = regexp.MustCompile(`(?m)^(?::type (\w+): *(.+)|:param ([\w.]+) (\w+):|(\w+) \(([^()\n]+)\):|(\w+) +: +(.+))`)

func describePython(r *reader, d *definition, e *entry) {
	s, n := &e.Symbol, d.node
	s.Private = strings.HasPrefix(s.Name, "_") && !strings.HasSuffix(s.Name, "__")
	if doc := n.child("body").first(); doc.is("expression_statement") && doc.first().is("string") {
		s.Doc = strings.TrimSpace(docstringText(cutAt(r.of(doc.first()), 2*maxComments)) + "\n" + s.Doc)
	}
	switch d.role {
	case class:
		for _, base := range n.child("superclasses").operands() {
			if chain := strings.TrimSuffix(r.pythonChain(base, maxChain), "[]"); chain != unknown {
				s.Bases = append(s.Bases, chain)
			}
		}
	case field:
		s.Type = oneLine(r.of(n.child("type")), maxValue)
	case function:
		s.Type, s.Constructor = oneLine(r.of(n.child("return_type")), maxValue), s.Name == "__init__"
		for _, p := range n.child("parameters").operands() {
			name := p.child("name")
			if name == nil {
				for name = p; name != nil && !name.is("identifier"); {
					name = name.first()
				}
			}
			if name != nil {
				b := binding{Name: r.of(name), Type: oneLine(r.of(p.child("type")), maxValue), Parameter: true}
				b.Value = strings.TrimPrefix(r.pythonChain(p.child("value"), maxChain), unknown)
				e.Body.Bindings = append(e.Body.Bindings, b)
			}
		}
	}
}

// documentedTypes returns what a function's docstring, or its class's, says of a parameter's type.
func documentedTypes(fn *Symbol, parameter string) []string {
	doc := fn.Doc
	if fn.Constructor {
		doc += "\n" + fn.owner.Doc
	}
	var types []string
	for _, m := range documentedType.FindAllStringSubmatch(doc, -1) {
		if m[1]+m[4]+m[5]+m[7] == parameter {
			types = append(types, m[2]+m[3]+m[6]+m[8])
		}
	}
	return types
}

func readPython(r *reader, n *node) {
	chain := func(n *node) string { return r.pythonChain(n, maxChain) }
	switch n.kind {
	case "call":
		r.pythonCall(n)
	case "attribute":
		if n.field != "function" {
			r.use(n.child("attribute"), use{Receiver: chain(n.child("object"))})
		}
	case "decorator":
		if name := n.first(); name.is("identifier") {
			r.use(name, use{Call: true})
		}
	case "assignment":
		value := n.child("right")
		for value.is("assignment") {
			value = value.child("right")
		}
		r.pythonAssign(n, n.child("left"), oneLine(r.of(n.child("type")), maxValue), value)
	case "named_expression":
		r.pythonAssign(n, n.child("name"), "", n.child("value"))
	case "for_statement", "for_in_clause":
		r.pythonBind(n.child("left"), extend(chain(n.child("right")), "[]"))
	case "as_pattern":
		value := chain(n.first())
		if n.parent.is("except_clause") {
			value = extend(value, "()")
		}
		r.pythonBind(n.child("alias").first(), value)
	case "return_statement":
		for _, value := range alternatives(n.first()) {
			r.result(chain(value))
		}
	case "import_statement", "import_from_statement":
		r.pythonImport(n)
	}
}

// alternatives returns the expressions that one may come to: both sides of "a or b".
func alternatives(n *node) []*node {
	if operands := n.operands(); n.is("boolean_operator", "conditional_expression") && len(operands) > 1 {
		return []*node{operands[0], operands[len(operands)-1]}
	}
	return []*node{n}
}

func (r *reader) pythonChain(n *node, links int) string {
	if n == nil || links == 0 {
		return unknown
	}
	switch n.kind {
	case "identifier":
		return r.of(n)
	case "attribute":
		return extend(r.pythonChain(n.child("object"), links-1), "."+r.of(n.child("attribute")))
	case "call":
		return extend(r.pythonChain(n.child("function"), links-1), "()")
	case "subscript":
		return extend(r.pythonChain(n.child("value"), links-1), "[]")
	case "parenthesized_expression", "await", "list", "set", "list_comprehension", "set_comprehension", "generator_expression":
		// A collection is known by what it holds.
		return r.pythonChain(n.first(), links-1)
	}
	return unknown
}

func (r *reader) pythonCall(n *node) {
	u, name := use{Call: true}, n.child("function")
	if name.is("attribute") {
		u.Receiver, name = r.pythonChain(name.child("object"), maxChain), name.child("attribute")
	}
	if !name.is("identifier") {
		return
	}
	arguments := n.child("arguments").operands()
	for _, a := range arguments {
		if a.is("keyword_argument") {
			u.Arguments = append(u.Arguments, r.of(a.child("name"))+"="+r.pythonChain(a.child("value"), maxChain))
		} else {
			u.Arguments = append(u.Arguments, r.pythonChain(a, maxChain))
		}
	}
	for len(u.Arguments) > 0 && strings.HasSuffix(u.Arguments[len(u.Arguments)-1], unknown) {
		u.Arguments = u.Arguments[:len(u.Arguments)-1]
	}
	r.use(name, u)
	if r.of(name) == "isinstance" && len(arguments) == 2 && arguments[0].is("identifier") && r.Entries[r.at].Symbol.Kind == Function {
		r.bind(binding{Name: r.of(arguments[0]), Type: oneLine(r.of(arguments[1]), maxValue)})
	}
}

// pythonBind binds a name, or each of several, in a function.
func (r *reader) pythonBind(target *node, value string) {
	if target.is("identifier") {
		r.bind(binding{Name: r.of(target), Value: value})
	} else if target.is("pattern_list", "tuple_pattern", "list_pattern", "tuple") {
		for _, part := range target.operands() {
			r.pythonBind(part, unknown)
		}
	}
}

func (r *reader) pythonAssign(n, target *node, typ string, value *node) {
	for _, v := range alternatives(value) {
		chain := r.pythonChain(v, maxChain)
		switch {
		case r.defs[n] != nil:
			r.result(chain)
		case target.is("identifier"):
			r.bind(binding{Name: r.of(target), Type: typ, Value: chain})
		case target.is("attribute") && r.of(target.child("object")) == "self":
			r.bind(binding{Name: r.of(target), Type: typ, Value: chain})
			r.pythonField(n, r.of(target.child("attribute")), typ)
		default:
			r.pythonBind(target, unknown)
		}
	}
}

// pythonField makes the first assignment to an attribute of self a field of the class.
func (r *reader) pythonField(n *node, name, typ string) {
	class := r.at
	for class > 0 && r.Entries[class].Symbol.Kind != Class {
		class = r.Entries[class].Owner
	}
	if class == 0 || slices.ContainsFunc(r.Entries[class:], func(e entry) bool { return e.Owner == class && e.Symbol.Name == name }) {
		return
	}
	s := Symbol{Kind: Field, Name: name, Type: typ, Signature: oneLine(r.of(n), maxValue), Private: name[0] == '_', Local: r.Entries[class].Symbol.Local}
	s.Start, s.End = r.extent(n)
	r.Entries = append(r.Entries, entry{Symbol: s, Owner: class})
}

func (r *reader) pythonImport(n *node) {
	from := squeeze(r.of(n.child("module_name")))
	for _, k := range n.kids {
		i := Import{Line: r.lineAt(n.start)}
		switch {
		case k.is("wildcard_import"):
			i.Target, i.Name = from, "*"
		case k.field != "name":
			continue
		case k.is("aliased_import"):
			i.Target, i.Name = r.of(k.child("name")), r.of(k.child("alias"))
		default:
			i.Target, i.Name = r.of(k), r.of(k)
		}
		if i.Name != "*" && from != "" {
			i.Target = strings.TrimSuffix(from, ".") + "." + i.Target
		}
		i.Text = bracketSpace.Replace(oneLine(r.of(n), maxSignature))
		r.Imports = append(r.Imports, i)
	}
}
