package code

import (
	"cmp"
	"slices"
	"strings"
)

var (
	javaFunctions = []string{"method_declaration", "constructor_declaration", "compact_constructor_declaration", "lambda_expression", "static_initializer"}
	javaLoops     = []string{"for_statement", "enhanced_for_statement", "while_statement", "do_statement"}
)

var javaMutation = mutation{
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
	typeOf:    func(s *source, n *node) string { return javaType(s, n, 12) },
	exits:     javaExits,
	readsName: javaReadsName,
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
func javaType(s *source, n *node, depth int) string {
	if n == nil || depth == 0 {
		return ""
	}
	of := func(n *node) string { return javaType(s, n, depth-1) }
	switch n.kind {
	case "identifier", "field_access":
		if s.of(n.child("field")) == "length" {
			return "int"
		}
		for _, v := range javaScope(s, n) {
			if v.name == s.of(n) {
				return v.typ
			}
		}
	case "parenthesized_expression", "unary_expression", "update_expression", "assignment_expression":
		return of(n.first())
	case "cast_expression", "object_creation_expression":
		return squeeze(s.of(n.child("type")))
	case "array_access":
		return strings.TrimSuffix(of(n.child("array")), "[]")
	case "ternary_expression":
		return of(n.child("consequence"))
	case "binary_expression":
		if slices.Contains([]string{"<", "<=", ">", ">=", "==", "!=", "&&", "||"}, s.of(n.child("operator"))) {
			return "boolean"
		}
		left, right := of(n.child("left")), of(n.child("right"))
		if right == "String" || right == "long" && left == "int" {
			return right
		}
		return left
	case "method_invocation":
		name := s.of(n.child("name"))
		for _, member := range n.above("class_body").operands() {
			if n.child("object") == nil && member.is("method_declaration") && s.of(member.child("name")) == name {
				return squeeze(s.of(member.child("type")))
			}
		}
		return javaResults[name]
	}
	return javaLiterals[n.kind]
}

func javaReadsName(n *node) bool {
	if n.field == "field" {
		n = n.parent
	}
	assigned := n.field == "left" && n.parent.is("assignment_expression") || n.parent.is("update_expression")
	return n.field != "name" && n.field != "parameters" && !assigned &&
		!n.parent.is("labeled_statement", "break_statement", "continue_statement", "method_reference", "inferred_parameters")
}

func hasModifier(n *node, modifier string) bool {
	return n != nil && slices.ContainsFunc(n.kids, func(k *node) bool {
		return k.is(modifier) || k.is("modifiers") && hasModifier(k, modifier)
	})
}

// javaScope lists the variables that can be named at a node, the nearest first.
func javaScope(s *source, at *node) []variable {
	var list scopeList
	static, constructing := false, false
	for n := at; n.parent != nil; n = n.parent {
		parent := n.parent
		switch {
		case parent.is("class_body", "enum_body_declarations", "interface_body"):
			static = static || hasModifier(n, "static") || n.is("explicit_constructor_invocation")
			for _, member := range parent.kids {
				if member.is("field_declaration", "constant_declaration") && (!static || hasModifier(member, "static") || member.is("constant_declaration")) {
					list.addJavaField(s, member, n, constructing)
				}
			}
			continue
		case parent.is("enhanced_for_statement") && n.field == "body":
			list.addJava(s, parent, parent, true)
		case parent.is(javaFunctions...):
			constructing = constructing || !parent.is("method_declaration", "lambda_expression")
			if parameters := parent.child("parameters"); parameters.is("identifier") {
				list.add(variable{name: s.of(parameters), local: true, ready: true})
			}
			for _, p := range parent.child("parameters").operands() {
				list.addJava(s, p, p, true)
			}
		case parent.is("explicit_constructor_invocation"):
			static = true
		}
		for _, k := range slices.Backward(parent.kids) {
			switch {
			case k.end > n.start:
			case k.is("local_variable_declaration"):
				for _, d := range k.kids {
					if d.is("variable_declarator") {
						list.addJava(s, k, d, d.child("value") != nil)
					}
				}
			case k.is("catch_formal_parameter"):
				list.addJava(s, k, k, true)
			case k.is("resource_specification"):
				for _, r := range k.operands() {
					list.addJava(s, r, r, true)
				}
			}
		}
	}
	return list.variables
}

func javaVariable(s *source, declaration, declarator *node) variable {
	v := variable{name: s.of(declarator.child("name")), typ: squeeze(s.of(declaration.child("type")) + s.of(declarator.child("dimensions")))}
	if declaration.is("spread_parameter") {
		parts := slices.DeleteFunc(declaration.operands(), func(n *node) bool { return n.is("modifiers") })
		if len(parts) == 2 {
			v.name, v.typ = s.of(parts[1]), squeeze(s.of(parts[0]))+"[]"
		}
	}
	if declaration.is("identifier") {
		v.name = s.of(declaration)
	}
	if v.typ == "var" {
		v.typ = ""
	}
	return v
}

func (l *scopeList) addJava(s *source, declaration, declarator *node, ready bool) {
	v := javaVariable(s, declaration, declarator)
	v.local, v.ready = true, ready
	l.add(v)
}

// addJavaField adds a declaration's fields as seen from another member.
func (l *scopeList) addJavaField(s *source, declaration, from *node, constructing bool) {
	for _, d := range declaration.kids {
		if !d.is("variable_declarator") {
			continue
		}
		v := javaVariable(s, declaration, d)
		unset := hasModifier(declaration, "final") && d.child("value") == nil
		if from.is("field_declaration", "constant_declaration", "static_initializer") {
			v.ready = !unset && d.end < from.start
		} else {
			v.ready = !unset || !constructing
		}
		// A field that a local hides can still be reached, and "this.x" can be replaced.
		if l.seen[v.name] && !hasModifier(declaration, "static") {
			v.name = "this." + v.name
		}
		l.add(v)
	}
}

func javaExits(s *source, at *node) []string {
	var exits []string
	if at.above(slices.Concat(javaLoops, javaFunctions)...).is(javaLoops...) {
		exits = append(exits, "continue;")
	}
	function := at.above(javaFunctions...)
	if !function.is("method_declaration", "constructor_declaration") {
		return exits
	}
	switch typ := cmp.Or(s.of(function.child("type")), "void"); {
	case function.is("constructor_declaration"):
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
