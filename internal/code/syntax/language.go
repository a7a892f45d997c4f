package syntax

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/java"
	"github.com/smacker/go-tree-sitter/python"
)

// Language is all that the package knows about one programming language.
type Language struct {
	Name      string
	extension string
	grammar   func() *sitter.Language
	// Tags are the names that Markdown fences give the language.
	Tags []string

	// The kinds of syntax node. A Wrapper holds a definition with its decorators.
	Functions, classes, fields, Decorators, Imports, Preamble []string
	Wrapper                                                   string
	// signature tells apart functions that share a name.
	signature func(s *Source, def *Node) string
	// Overloads says that a known name with a new signature is a new function.
	Overloads bool

	LineComment string
	// blockComments says that /* and */ enclose comments, and /** documentation.
	blockComments bool
	// Braces says that braces, not indentation, give the code its structure.
	Braces bool
	// Enclose makes a run of members into a whole file, adding no line before them.
	Enclose string
	// Header matches the first line of the function whose name is put in for %s.
	Header     string
	ImportLine *regexp.Regexp
	// Member matches a function that must be put in a class. It is nil where all must.
	Member *regexp.Regexp

	// Coding finds the encoding that a file declares. Where it is nil the build
	// decides, so a file that is all ASCII is kept so.
	Coding *regexp.Regexp
	Escape func(r rune) string
}

var Languages = []*Language{
	{
		Name: "python", extension: ".py", grammar: python.GetLanguage,
		Tags:        []string{"python", "py", "python3", "python2", "py3"},
		Functions:   []string{"function_definition"},
		classes:     []string{"class_definition"},
		fields:      []string{"assignment"},
		Decorators:  []string{"decorator"},
		Imports:     []string{"import_statement", "import_from_statement", "future_import_statement"},
		Preamble:    []string{"comment", "string"},
		Wrapper:     "decorated_definition",
		signature:   pythonSignature,
		LineComment: "#",
		Enclose:     "%s",
		Header:      `^\s*(async\s+)?def\s+%s\s*[(\[]`,
		ImportLine:  regexp.MustCompile(`^\s*(import\s+[\pL_]|from\s+[\pL\d_.]+\s+import\b)`),
		Member:      regexp.MustCompile(`^(\s*@.*\n)*\s*(@(static|class)method|(async\s+)?def\s+\w+\(\s*(self|cls)\b)`),
		Coding:      regexp.MustCompile(`^(?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)`),
		Escape:      pythonEscape,
	},
	{
		Name: "java", extension: ".java", grammar: java.GetLanguage,
		Tags:          []string{"java"},
		Functions:     []string{"method_declaration", "constructor_declaration", "compact_constructor_declaration"},
		classes:       []string{"class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "annotation_type_declaration"},
		fields:        []string{"field_declaration", "constant_declaration"},
		Decorators:    []string{"annotation", "marker_annotation"},
		Imports:       []string{"import_declaration", "package_declaration"},
		signature:     javaSignature,
		Overloads:     true,
		LineComment:   "//",
		blockComments: true,
		Braces:        true,
		Enclose:       "class " + enclosure + " { %s\n}",
		Header:        `^\s*([\w@<>\[\],.?&]+\s+)*%s\s*\([^;]*(\{.*)?$`,
		ImportLine:    regexp.MustCompile(`^\s*(import|package)\s+[\pL\d_.*$ ]+;\s*(//.*)?$`),
		Escape:        javaEscape,
	},
}

// enclosure names the class that is put around loose members to parse them.
const enclosure = "$Reply"

// LanguageOf goes by a file's extension, and returns nil for any other language.
func LanguageOf(file string) *Language {
	i := slices.IndexFunc(Languages, func(l *Language) bool { return strings.EqualFold(path.Ext(file), l.extension) })
	if i < 0 {
		return nil
	}
	return Languages[i]
}

var accessor = regexp.MustCompile(`\.(setter|deleter)$`)

// pythonSignature tells a property's getter, setter and deleter apart.
func pythonSignature(s *Source, def *Node) string {
	for _, n := range def.Parent.Children {
		if n.Kind == "decorator" {
			if role := accessor.FindString(strings.TrimSpace(s.TextOf(n))); role != "" {
				return role
			}
		}
	}
	return ""
}

var typeNoise = regexp.MustCompile(`<.*>|\s|\w+\.\b`)

// javaSignature lists the erased parameter types.
func javaSignature(s *Source, def *Node) string {
	var types []string
	for _, p := range def.Child("parameters").Operands() {
		text := s.TextOf(p.Child("type")) + s.TextOf(p.Child("dimensions"))
		if p.Kind == "spread_parameter" {
			text, _, _ = strings.Cut(strings.TrimPrefix(s.TextOf(p), "final "), "...")
			text += "[]"
		}
		types = append(types, typeNoise.ReplaceAllString(strings.ReplaceAll(text, "\n", ""), ""))
	}
	return "(" + strings.Join(types, ",") + ")"
}

func pythonEscape(r rune) string {
	if r > 0xffff {
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

func javaEscape(r rune) string {
	var out []byte
	for _, unit := range utf16.AppendRune(nil, r) {
		out = fmt.Appendf(out, `\u%04x`, unit)
	}
	return string(out)
}

func HasModifier(n *Node, modifier string) bool {
	return n != nil && slices.ContainsFunc(n.Children, func(k *Node) bool {
		return k.Is(modifier) || k.Is("modifiers") && HasModifier(k, modifier)
	})
}

// JavaReadsName reports whether an identifier stands for a variable's value.
func JavaReadsName(n *Node) bool {
	if n.Field == "field" {
		n = n.Parent
	}
	assigned := n.Field == "left" && n.Parent.Is("assignment_expression") || n.Parent.Is("update_expression")
	return n.Field != "name" && n.Field != "parameters" && !assigned &&
		!n.Parent.Is("labeled_statement", "break_statement", "continue_statement", "method_reference", "inferred_parameters")
}
