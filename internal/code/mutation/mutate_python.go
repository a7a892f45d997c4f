package mutation

import (
	"maps"
	"slices"
	"strings"

	"drydock/internal/code/syntax"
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

var pythonMutation = rules{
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
func pythonType(s *syntax.Source, n *syntax.Node) string {
	switch {
	case n.Is("call") && s.TextOf(n.Child("function")) == "len":
		return "int"
	case n.Is("binary_operator"):
		for range 20 {
			if !n.Is("binary_operator") {
				break
			}
			if n.Child("right").Is("string") {
				return "str"
			}
			n = n.Child("left")
		}
	}
	if n == nil {
		return ""
	}
	return pythonLiterals[n.Kind]
}

func pythonBinds(n *syntax.Node) bool {
	for n.Parent.Is("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "dictionary_splat_pattern") {
		n = n.Parent
	}
	switch {
	case n.Parent.Is("assignment", "for_statement", "for_in_clause"):
		return n.Field == "left"
	case n.Parent.Is("default_parameter", "typed_default_parameter", "named_expression"):
		return n.Field == "name"
	}
	return n.Parent.Is("parameters", "lambda_parameters", "typed_parameter", "as_pattern_target")
}

func pythonReadsName(n *syntax.Node) bool {
	if n.Field == "attribute" {
		n = n.Parent
	}
	return n.Field != "name" && n.Field != "function" && !pythonBinds(n)
}

// pythonScope lists the names bound before a node in the functions around it, or
// else in the module, and then the attributes that the class sets on self.
func pythonScope(s *syntax.Source, at *syntax.Node) []variable {
	var list scopeList
	var collect func(n *syntax.Node, names *[]string)
	collect = func(n *syntax.Node, names *[]string) {
		if n.Is("identifier") && pythonBinds(n) && s.TextOf(n) != "self" && s.TextOf(n) != "cls" && s.TextOf(n) != "_" {
			*names = append(*names, s.TextOf(n))
		}
		for _, k := range n.Children {
			own := k.Is("function_definition", "class_definition", "lambda") || strings.HasSuffix(k.Kind, "comprehension") || k.Is("generator_expression")
			pending := n.Is("assignment", "for_statement") && k.Field == "left" && (n.Holds(at) && !n.Child("body").Holds(at))
			if (k.Start < at.Start || k.Is("for_in_clause") && n.Holds(at)) && (!own || k.Holds(at)) && !pending {
				collect(k, names)
			}
		}
	}
	outermost := s.Root
	for f := at.Above("function_definition"); f != nil; f = f.Above("function_definition") {
		outermost = f
	}
	var names []string
	collect(outermost, &names)
	for _, name := range slices.Backward(names) {
		list.add(variable{name: name, local: true, ready: true})
	}
	if s.TextOf(outermost.Child("parameters").First()) == "self" {
		for n := range outermost.Above("class_definition").Walk() {
			if n.Is("attribute") && s.TextOf(n.Child("object")) == "self" && pythonBinds(n) {
				list.add(variable{name: s.TextOf(n), ready: true})
			}
		}
	}
	return list.variables
}

func pythonExits(_ *syntax.Source, at *syntax.Node) []string {
	var exits []string
	if at.Above("for_statement", "while_statement", "function_definition", "class_definition").Is("for_statement", "while_statement") {
		exits = append(exits, "continue")
	}
	if at.Above("function_definition", "class_definition").Is("function_definition") {
		exits = append(exits, "return None", "return False")
	}
	return exits
}
