package code

import (
	"regexp"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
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

func describePython(r *reader, d *syntax.Definition, e *entry) {
	s, n := &e.Symbol, d.Node
	s.Private = strings.HasPrefix(s.Name, "_") && !strings.HasSuffix(s.Name, "__")
	if doc := n.Child("body").First(); doc.Is("expression_statement") && doc.First().Is("string") {
		s.Doc = strings.TrimSpace(syntax.DocstringText(syntax.CutAt(r.TextOf(doc.First()), 2*maxComments)) + "\n" + s.Doc)
	}
	switch d.Role {
	case syntax.Class:
		for _, base := range n.Child("superclasses").Operands() {
			if chain := strings.TrimSuffix(r.pythonChain(base, maxChain), "[]"); chain != unknown {
				s.Bases = append(s.Bases, chain)
			}
		}
	case syntax.Field:
		s.Type = oneLine(r.TextOf(n.Child("type")), maxValue)
	case syntax.Function:
		s.Type, s.Constructor = oneLine(r.TextOf(n.Child("return_type")), maxValue), s.Name == "__init__"
		for _, p := range n.Child("parameters").Operands() {
			name := p.Child("name")
			if name == nil {
				for name = p; name != nil && !name.Is("identifier"); {
					name = name.First()
				}
			}
			if name != nil {
				b := binding{Name: r.TextOf(name), Type: oneLine(r.TextOf(p.Child("type")), maxValue), Parameter: true}
				b.Value = strings.TrimPrefix(r.pythonChain(p.Child("value"), maxChain), unknown)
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

func readPython(r *reader, n *syntax.Node) {
	chain := func(n *syntax.Node) string { return r.pythonChain(n, maxChain) }
	switch n.Kind {
	case "call":
		r.pythonCall(n)
	case "attribute":
		if n.Field != "function" {
			r.use(n.Child("attribute"), use{Receiver: chain(n.Child("object"))})
		}
	case "decorator":
		if name := n.First(); name.Is("identifier") {
			r.use(name, use{Call: true})
		}
	case "assignment":
		value := n.Child("right")
		for value.Is("assignment") {
			value = value.Child("right")
		}
		r.pythonAssign(n, n.Child("left"), oneLine(r.TextOf(n.Child("type")), maxValue), value)
	case "named_expression":
		r.pythonAssign(n, n.Child("name"), "", n.Child("value"))
	case "for_statement", "for_in_clause":
		r.pythonBind(n.Child("left"), extend(chain(n.Child("right")), "[]"))
	case "as_pattern":
		value := chain(n.First())
		if n.Parent.Is("except_clause") {
			value = extend(value, "()")
		}
		r.pythonBind(n.Child("alias").First(), value)
	case "return_statement":
		for _, value := range alternatives(n.First()) {
			r.result(chain(value))
		}
	case "import_statement", "import_from_statement":
		r.pythonImport(n)
	}
}

// alternatives returns the expressions that one may come to: both sides of "a or b".
func alternatives(n *syntax.Node) []*syntax.Node {
	if operands := n.Operands(); n.Is("boolean_operator", "conditional_expression") && len(operands) > 1 {
		return []*syntax.Node{operands[0], operands[len(operands)-1]}
	}
	return []*syntax.Node{n}
}

func (r *reader) pythonChain(n *syntax.Node, links int) string {
	if n == nil || links == 0 {
		return unknown
	}
	switch n.Kind {
	case "identifier":
		return r.TextOf(n)
	case "attribute":
		return extend(r.pythonChain(n.Child("object"), links-1), "."+r.TextOf(n.Child("attribute")))
	case "call":
		return extend(r.pythonChain(n.Child("function"), links-1), "()")
	case "subscript":
		return extend(r.pythonChain(n.Child("value"), links-1), "[]")
	case "parenthesized_expression", "await", "list", "set", "list_comprehension", "set_comprehension", "generator_expression":
		// A collection is known by what it holds.
		return r.pythonChain(n.First(), links-1)
	}
	return unknown
}

func (r *reader) pythonCall(n *syntax.Node) {
	u, name := use{Call: true}, n.Child("function")
	if name.Is("attribute") {
		u.Receiver, name = r.pythonChain(name.Child("object"), maxChain), name.Child("attribute")
	}
	if !name.Is("identifier") {
		return
	}
	arguments := n.Child("arguments").Operands()
	for _, a := range arguments {
		if a.Is("keyword_argument") {
			u.Arguments = append(u.Arguments, r.TextOf(a.Child("name"))+"="+r.pythonChain(a.Child("value"), maxChain))
		} else {
			u.Arguments = append(u.Arguments, r.pythonChain(a, maxChain))
		}
	}
	for len(u.Arguments) > 0 && strings.HasSuffix(u.Arguments[len(u.Arguments)-1], unknown) {
		u.Arguments = u.Arguments[:len(u.Arguments)-1]
	}
	r.use(name, u)
	if r.TextOf(name) == "isinstance" && len(arguments) == 2 && arguments[0].Is("identifier") && r.Entries[r.at].Symbol.Kind == Function {
		r.bind(binding{Name: r.TextOf(arguments[0]), Type: oneLine(r.TextOf(arguments[1]), maxValue)})
	}
}

// pythonBind binds a name, or each of several, in a function.
func (r *reader) pythonBind(target *syntax.Node, value string) {
	if target.Is("identifier") {
		r.bind(binding{Name: r.TextOf(target), Value: value})
	} else if target.Is("pattern_list", "tuple_pattern", "list_pattern", "tuple") {
		for _, part := range target.Operands() {
			r.pythonBind(part, unknown)
		}
	}
}

func (r *reader) pythonAssign(n, target *syntax.Node, typ string, value *syntax.Node) {
	for _, v := range alternatives(value) {
		chain := r.pythonChain(v, maxChain)
		switch {
		case r.defs[n] != nil:
			r.result(chain)
		case target.Is("identifier"):
			r.bind(binding{Name: r.TextOf(target), Type: typ, Value: chain})
		case target.Is("attribute") && r.TextOf(target.Child("object")) == "self":
			r.bind(binding{Name: r.TextOf(target), Type: typ, Value: chain})
			r.pythonField(n, r.TextOf(target.Child("attribute")), typ)
		default:
			r.pythonBind(target, unknown)
		}
	}
}

// pythonField makes the first assignment to an attribute of self a field of the class.
func (r *reader) pythonField(n *syntax.Node, name, typ string) {
	class := r.at
	for class > 0 && r.Entries[class].Symbol.Kind != Class {
		class = r.Entries[class].Owner
	}
	if class == 0 || slices.ContainsFunc(r.Entries[class:], func(e entry) bool { return e.Owner == class && e.Symbol.Name == name }) {
		return
	}
	s := Symbol{Kind: Field, Name: name, Type: typ, Signature: oneLine(r.TextOf(n), maxValue)}
	s.Private, s.Local = name[0] == '_', r.Entries[class].Symbol.Local
	s.Start, s.End = r.Extent(n)
	r.Entries = append(r.Entries, entry{Symbol: s, Owner: class})
}

func (r *reader) pythonImport(n *syntax.Node) {
	from := syntax.Squeeze(r.TextOf(n.Child("module_name")))
	for _, k := range n.Children {
		i := Import{Line: r.LineAt(n.Start)}
		switch {
		case k.Is("wildcard_import"):
			i.Target, i.Name = from, "*"
		case k.Field != "name":
			continue
		case k.Is("aliased_import"):
			i.Target, i.Name = r.TextOf(k.Child("name")), r.TextOf(k.Child("alias"))
		default:
			i.Target, i.Name = r.TextOf(k), r.TextOf(k)
		}
		if i.Name != "*" && from != "" {
			i.Target = strings.TrimSuffix(from, ".") + "." + i.Target
		}
		i.Text = bracketSpace.Replace(oneLine(r.TextOf(n), maxSignature))
		r.Imports = append(r.Imports, i)
	}
}
