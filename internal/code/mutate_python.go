package code

import (
	"maps"
	"slices"
	"strings"
)

// sharedOperators are those that mean the same in every language here.
var sharedOperators = map[string][]string{
	"<": {"<=", ">", ">=", "!=", "=="}, "<=": {"<", ">=", "==", ">", "!="},
	">": {">=", "<", "<=", "!=", "=="}, ">=": {">", "<=", "==", "<", "!="},
	"==": {"!=", "<=", ">=", "<", ">"}, "!=": {"==", "<", ">", "<=", ">="},
	"+": {"-", "*"}, "-": {"+", "*"}, "*": {"+", "/", "-"}, "/": {"*", "%", "-"}, "%": {"/", "*"},
	"+=": {"-=", "=", "*="}, "-=": {"+=", "="}, "*=": {"+=", "/=", "="}, "/=": {"*=", "="},
	"&": {"|", "^"}, "|": {"&", "^"}, "^": {"&", "|"}, "&=": {"|=", "="}, "|=": {"&=", "="},
	"<<": {">>"}, ">>": {"<<"},
}

func withSharedOperators(own map[string][]string) map[string][]string {
	all := maps.Clone(sharedOperators)
	maps.Copy(all, own)
	return all
}

var pythonMutation = mutation{
	binaries:    []string{"binary_operator", "boolean_operator", "comparison_operator", "augmented_assignment"},
	comparisons: []string{"==", "!="},
	logicals:    []string{"and", "or"},
	ternaries:   []string{"conditional_expression"},
	blocks:      []string{"block", "module"},
	loops:       []string{"for_statement", "while_statement"},
	integers:    []string{"integer"},
	texts:       []string{"string"},
	indexes:     []string{"subscript", "slice"},
	calls:       []string{"call"},
	accesses:    []string{"attribute"},
	simple:      []string{"expression_statement", "raise_statement", "return_statement", "delete_statement", "break_statement", "continue_statement"},
	inert: []string{"comment", "type", "import_statement", "import_from_statement", "future_import_statement",
		"global_statement", "nonlocal_statement", "pass_statement", "case_pattern", "interpolation"},
	operators: withSharedOperators(map[string][]string{
		"and": {"or"}, "or": {"and"}, "in": {"not in"}, "not in": {"in"}, "is": {"is not", "=="}, "is not": {"is", "!="},
		"/": {"//", "*", "%"}, "//": {"/", "%", "*"}, "%": {"//", "*"}, "**": {"*"}, "*": {"+", "/", "//", "**"}, "//=": {"/=", "*="},
	}),
	opposites: [][2]string{
		{"True", "False"}, {"break", "continue"}, {"min", "max"}, {"any", "all"}, {"floor", "ceil"}, {"int", "float"}, {"int", "round"},
		{"startswith", "endswith"}, {"lstrip", "rstrip"}, {"strip", "rstrip"}, {"strip", "lstrip"}, {"lower", "upper"},
		{"split", "rsplit"}, {"partition", "rpartition"}, {"find", "rfind"}, {"index", "rindex"}, {"append", "extend"},
		{"keys", "values"}, {"match", "search"}, {"encode", "decode"}, {"remove", "discard"}, {"pop", "popleft"},
		{"bisect_left", "bisect_right"}, {"sorted", "list"},
	},
	not: "not ", and: " and ", or: " or ", isNull: "%s is None", notNull: "%s is not None",
	guarded:   "if %[1]s:\n%[3]s%[4]s%[2]s",
	nothing:   "pass",
	scope:     pythonScope,
	typeOf:    pythonType,
	exits:     pythonExits,
	readsName: pythonReadsName,
}

var pythonLiterals = map[string]string{
	"integer": "int", "float": "float", "string": "str", "concatenated_string": "str", "none": "None", "true": "boolean", "false": "boolean",
	"list": "list", "list_comprehension": "list", "dictionary": "dict", "tuple": "tuple", "set": "set",
}

// pythonType knows only literals and lengths: names can hold anything.
func pythonType(s *source, n *node) string {
	switch {
	case n.is("call") && s.of(n.child("function")) == "len":
		return "int"
	case n.is("binary_operator"):
		for range 20 {
			if !n.is("binary_operator") {
				break
			}
			if n.child("right").is("string") {
				return "str"
			}
			n = n.child("left")
		}
	}
	if n == nil {
		return ""
	}
	return pythonLiterals[n.kind]
}

func pythonBinds(n *node) bool {
	for n.parent.is("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "dictionary_splat_pattern") {
		n = n.parent
	}
	switch {
	case n.parent.is("assignment", "for_statement", "for_in_clause"):
		return n.field == "left"
	case n.parent.is("default_parameter", "typed_default_parameter", "named_expression"):
		return n.field == "name"
	}
	return n.parent.is("parameters", "lambda_parameters", "typed_parameter", "as_pattern_target")
}

func pythonReadsName(n *node) bool {
	if n.field == "attribute" {
		n = n.parent
	}
	return n.field != "name" && n.field != "function" && !pythonBinds(n)
}

// pythonScope lists the names bound before a node in the functions around it, or
// else in the module, and then the attributes that the class sets on self.
func pythonScope(s *source, at *node) []variable {
	var list scopeList
	var collect func(n *node, names *[]string)
	collect = func(n *node, names *[]string) {
		if n.is("identifier") && pythonBinds(n) && s.of(n) != "self" && s.of(n) != "cls" && s.of(n) != "_" {
			*names = append(*names, s.of(n))
		}
		for _, k := range n.kids {
			own := k.is("function_definition", "class_definition", "lambda") || strings.HasSuffix(k.kind, "comprehension") || k.is("generator_expression")
			pending := n.is("assignment", "for_statement") && k.field == "left" && (n.holds(at) && !n.child("body").holds(at))
			if (k.start < at.start || k.is("for_in_clause") && n.holds(at)) && (!own || k.holds(at)) && !pending {
				collect(k, names)
			}
		}
	}
	outermost := s.root
	for f := at.above("function_definition"); f != nil; f = f.above("function_definition") {
		outermost = f
	}
	var names []string
	collect(outermost, &names)
	for _, name := range slices.Backward(names) {
		list.add(variable{name: name, local: true, ready: true})
	}
	if s.of(outermost.child("parameters").first()) == "self" {
		for n := range outermost.above("class_definition").walk() {
			if n.is("attribute") && s.of(n.child("object")) == "self" && pythonBinds(n) {
				list.add(variable{name: s.of(n), ready: true})
			}
		}
	}
	return list.variables
}

func pythonExits(_ *source, at *node) []string {
	var exits []string
	if at.above("for_statement", "while_statement", "function_definition", "class_definition").is("for_statement", "while_statement") {
		exits = append(exits, "continue")
	}
	if at.above("function_definition", "class_definition").is("function_definition") {
		exits = append(exits, "return None", "return False")
	}
	return exits
}
