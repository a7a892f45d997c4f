package mutation

import (
	"cmp"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
)

var (
	javaFunctions = []string{"method_declaration", "constructor_declaration", "compact_constructor_declaration", "lambda_expression", "static_initializer"}
	javaLoops     = []string{"for_statement", "enhanced_for_statement", "while_statement", "do_statement"}
)

var javaMutation = rules{
	binaries:    []string{"binary_expression", "assignment_expression"},
	comparisons: []string{"==", "!="},
	logicals:    []string{"&&", "||"},
	ternaries:   []string{"ternary_expression"},
	blocks:      []string{"block", "constructor_body", "switch_block_statement_group"},
	loops:       javaLoops,
	integers:    []string{"decimal_integer_literal"},
	texts:       []string{"string_literal"},
	indexes:     []string{"array_access", "dimensions_expr"},
	calls:       []string{"method_invocation", "object_creation_expression", "explicit_constructor_invocation"},
	accesses:    []string{"field_access"},
	simple:      []string{"expression_statement"},
	inert:       []string{"line_comment", "block_comment", "modifiers", "import_declaration", "package_declaration", "switch_label", "formal_parameters"},
	operators: withSharedOperators(map[string][]string{
		"&&": {"||"}, "||": {"&&"}, ">>": {">>>", "<<"}, ">>>": {">>"}, "=": {"+="},
	}),
	opposites: [][2]string{
		{"true", "false"}, {"break", "continue"}, {"++", "--"}, {"min", "max"}, {"floor", "ceil"}, {"startsWith", "endsWith"},
		{"indexOf", "lastIndexOf"}, {"toLowerCase", "toUpperCase"}, {"isLowerCase", "isUpperCase"}, {"replaceAll", "replaceFirst"},
		{"getFirst", "getLast"}, {"addFirst", "addLast"}, {"removeFirst", "removeLast"}, {"pollFirst", "pollLast"},
		{"containsKey", "containsValue"}, {"before", "after"}, {"isBefore", "isAfter"}, {"anyMatch", "allMatch"},
	},
	not: "!", and: " && ", or: " || ", isNull: "%s == null", notNull: "%s != null",
	guarded:   "if (%[1]s) {\n%[3]s%[4]s%[2]s\n%[3]s}",
	typed:     true,
	scope:     javaScope,
	typeOf:    func(s *syntax.Source, n *syntax.Node) string { return javaType(s, n, 12) },
	exits:     javaExits,
	readsName: syntax.JavaReadsName,
}

var (
	javaLiterals = map[string]string{
		"decimal_integer_literal": "int", "hex_integer_literal": "int", "decimal_floating_point_literal": "double", "character_literal": "char",
		"string_literal": "String", "true": "boolean", "false": "boolean", "null_literal": "null", "instanceof_expression": "boolean",
		"class_literal": "Class", "this": "this",
	}
	// javaResults gives the types that library methods of these names return.
	javaResults = map[string]string{
		"length": "int", "size": "int", "indexOf": "int", "lastIndexOf": "int", "compareTo": "int", "nextInt": "int", "parseInt": "int", "charAt": "char",
		"toString": "String", "substring": "String", "trim": "String", "format": "String", "getName": "String", "getMessage": "String",
		"equals": "boolean", "isEmpty": "boolean", "contains": "boolean", "startsWith": "boolean", "endsWith": "boolean",
	}
)

// javaType works out a type from declarations in the file, looking depth levels down.
func javaType(s *syntax.Source, n *syntax.Node, depth int) string {
	if n == nil || depth == 0 {
		return ""
	}
	of := func(n *syntax.Node) string { return javaType(s, n, depth-1) }
	switch n.Kind {
	case "identifier", "field_access":
		if s.TextOf(n.Child("field")) == "length" {
			return "int"
		}
		for _, v := range javaScope(s, n) {
			if v.name == s.TextOf(n) {
				return v.typ
			}
		}
	case "parenthesized_expression", "unary_expression", "update_expression", "assignment_expression":
		return of(n.First())
	case "cast_expression", "object_creation_expression":
		return syntax.Squeeze(s.TextOf(n.Child("type")))
	case "array_access":
		return strings.TrimSuffix(of(n.Child("array")), "[]")
	case "ternary_expression":
		return of(n.Child("consequence"))
	case "binary_expression":
		if slices.Contains([]string{"<", "<=", ">", ">=", "==", "!=", "&&", "||"}, s.TextOf(n.Child("operator"))) {
			return "boolean"
		}
		left, right := of(n.Child("left")), of(n.Child("right"))
		if right == "String" || right == "long" && left == "int" {
			return right
		}
		return left
	case "method_invocation":
		name := s.TextOf(n.Child("name"))
		for _, member := range n.Above("class_body").Operands() {
			if n.Child("object") == nil && member.Is("method_declaration") && s.TextOf(member.Child("name")) == name {
				return syntax.Squeeze(s.TextOf(member.Child("type")))
			}
		}
		return javaResults[name]
	}
	return javaLiterals[n.Kind]
}

// javaScope lists the variables that can be named at a node, the nearest first.
func javaScope(s *syntax.Source, at *syntax.Node) []variable {
	var list scopeList
	static, constructing := false, false
	for n := at; n.Parent != nil; n = n.Parent {
		parent := n.Parent
		switch {
		case parent.Is("class_body", "enum_body_declarations", "interface_body"):
			static = static || syntax.HasModifier(n, "static") || n.Is("explicit_constructor_invocation")
			for _, member := range parent.Children {
				isField := member.Is("field_declaration") && (!static || syntax.HasModifier(member, "static"))
				if isField || member.Is("constant_declaration") {
					list.addJavaField(s, member, n, constructing)
				}
			}
			continue
		case parent.Is("enhanced_for_statement") && n.Field == "body":
			list.addJava(s, parent, parent, true)
		case parent.Is(javaFunctions...):
			constructing = constructing || !parent.Is("method_declaration", "lambda_expression")
			if parameters := parent.Child("parameters"); parameters.Is("identifier") {
				list.add(variable{name: s.TextOf(parameters), local: true, ready: true})
			}
			for _, p := range parent.Child("parameters").Operands() {
				list.addJava(s, p, p, true)
			}
		case parent.Is("explicit_constructor_invocation"):
			static = true
		}
		for _, k := range slices.Backward(parent.Children) {
			switch {
			case k.End > n.Start:
			case k.Is("local_variable_declaration"):
				for _, d := range k.Children {
					if d.Is("variable_declarator") {
						list.addJava(s, k, d, d.Child("value") != nil)
					}
				}
			case k.Is("catch_formal_parameter"):
				list.addJava(s, k, k, true)
			case k.Is("resource_specification"):
				for _, r := range k.Operands() {
					list.addJava(s, r, r, true)
				}
			}
		}
	}
	return list.variables
}

func javaVariable(s *syntax.Source, declaration, declarator *syntax.Node) variable {
	typ := syntax.Squeeze(s.TextOf(declaration.Child("type")) + s.TextOf(declarator.Child("dimensions")))
	v := variable{name: s.TextOf(declarator.Child("name")), typ: typ}
	if declaration.Is("spread_parameter") {
		parts := slices.DeleteFunc(declaration.Operands(), func(n *syntax.Node) bool { return n.Is("modifiers") })
		if len(parts) == 2 {
			v.name, v.typ = s.TextOf(parts[1]), syntax.Squeeze(s.TextOf(parts[0]))+"[]"
		}
	}
	if declaration.Is("identifier") {
		v.name = s.TextOf(declaration)
	}
	if v.typ == "var" {
		v.typ = ""
	}
	return v
}

func (l *scopeList) addJava(s *syntax.Source, declaration, declarator *syntax.Node, ready bool) {
	v := javaVariable(s, declaration, declarator)
	v.local, v.ready = true, ready
	l.add(v)
}

// addJavaField adds a declaration's fields as seen from another member.
func (l *scopeList) addJavaField(s *syntax.Source, declaration, from *syntax.Node, constructing bool) {
	for _, d := range declaration.Children {
		if !d.Is("variable_declarator") {
			continue
		}
		v := javaVariable(s, declaration, d)
		unset := syntax.HasModifier(declaration, "final") && d.Child("value") == nil
		if from.Is("field_declaration", "constant_declaration", "static_initializer") {
			v.ready = !unset && d.End < from.Start
		} else {
			v.ready = !unset || !constructing
		}
		// A field that a local hides can still be reached, and "this.x" can be replaced.
		if l.seen[v.name] && !syntax.HasModifier(declaration, "static") {
			v.name = "this." + v.name
		}
		l.add(v)
	}
}

func javaExits(s *syntax.Source, at *syntax.Node) []string {
	var exits []string
	if at.Above(slices.Concat(javaLoops, javaFunctions)...).Is(javaLoops...) {
		exits = append(exits, "continue;")
	}
	function := at.Above(javaFunctions...)
	if !function.Is("method_declaration", "constructor_declaration") {
		return exits
	}
	switch typ := cmp.Or(s.TextOf(function.Child("type")), "void"); {
	case function.Is("constructor_declaration"):
	case typ == "void":
		exits = append(exits, "return;")
	case typ == "boolean":
		exits = append(exits, "return false;", "return true;")
	case isNumber(typ):
		exits = append(exits, "return 0;")
	default:
		exits = append(exits, "return null;")
	}
	return append(exits, "throw new IllegalArgumentException();")
}
