package code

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

// language is all that the package knows about one programming language.
type language struct {
	name      string
	extension string
	grammar   func() *sitter.Language
	// tags are the names that Markdown fences give the language.
	tags []string

	// The kinds of syntax node. A wrapper holds a definition with its decorators.
	functions, classes, fields, decorators, imports, preamble []string
	wrapper                                                   string
	// signature tells apart functions that share a name.
	signature func(s *source, def *node) string
	// overloads says that a known name with a new signature is a new function.
	overloads bool

	lineComment string
	// blockComments says that /* and */ enclose comments, and /** documentation.
	blockComments bool
	// braces says that braces, not indentation, give the code its structure.
	braces bool
	// enclose makes a run of members into a whole file, adding no line before them.
	enclose string
	// header matches the first line of the function whose name is put in for %s.
	header     string
	importLine *regexp.Regexp
	// member matches a function that must be put in a class. It is nil where all must.
	member *regexp.Regexp

	// coding finds the encoding that a file declares. Where it is nil the build
	// decides, so a file that is all ASCII is kept so.
	coding *regexp.Regexp
	escape func(r rune) string

	mutation *mutation
	indexing *indexing
}

var languages = []*language{
	{
		name: "python", extension: ".py", grammar: python.GetLanguage,
		tags:        []string{"python", "py", "python3", "python2", "py3"},
		functions:   []string{"function_definition"},
		classes:     []string{"class_definition"},
		fields:      []string{"assignment"},
		decorators:  []string{"decorator"},
		imports:     []string{"import_statement", "import_from_statement", "future_import_statement"},
		preamble:    []string{"comment", "string"},
		wrapper:     "decorated_definition",
		signature:   pythonSignature,
		lineComment: "#",
		enclose:     "%s",
		header:      `^\s*(async\s+)?def\s+%s\s*[(\[]`,
		importLine:  regexp.MustCompile(`^\s*(import\s+[\pL_]|from\s+[\pL\d_.]+\s+import\b)`),
		member:      regexp.MustCompile(`^(\s*@.*\n)*\s*(@(static|class)method|(async\s+)?def\s+\w+\(\s*(self|cls)\b)`),
		coding:      regexp.MustCompile(`^(?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)`),
		escape:      pythonEscape,
		mutation:    &pythonMutation,
		indexing:    &pythonIndexing,
	},
	{
		name: "java", extension: ".java", grammar: java.GetLanguage,
		tags:          []string{"java"},
		functions:     []string{"method_declaration", "constructor_declaration", "compact_constructor_declaration"},
		classes:       []string{"class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "annotation_type_declaration"},
		fields:        []string{"field_declaration", "constant_declaration"},
		decorators:    []string{"annotation", "marker_annotation"},
		imports:       []string{"import_declaration", "package_declaration"},
		signature:     javaSignature,
		overloads:     true,
		lineComment:   "//",
		blockComments: true,
		braces:        true,
		enclose:       "class " + enclosure + " { %s\n}",
		header:        `^\s*([\w@<>\[\],.?&]+\s+)*%s\s*\([^;]*(\{.*)?$`,
		importLine:    regexp.MustCompile(`^\s*(import|package)\s+[\pL\d_.*$ ]+;\s*(//.*)?$`),
		escape:        javaEscape,
		mutation:      &javaMutation,
		indexing:      &javaIndexing,
	},
}

// enclosure names the class that is put around loose members to parse them.
const enclosure = "$Reply"

func languageOf(file string) *language {
	i := slices.IndexFunc(languages, func(l *language) bool { return strings.EqualFold(path.Ext(file), l.extension) })
	if i < 0 {
		return nil
	}
	return languages[i]
}

// LanguageOf returns "python" or "java" by the file's extension, or "" if it is neither.
func LanguageOf(path string) string {
	if l := languageOf(path); l != nil {
		return l.name
	}
	return ""
}

var accessor = regexp.MustCompile(`\.(setter|deleter)$`)

// pythonSignature tells a property's getter, setter and deleter apart.
func pythonSignature(s *source, def *node) string {
	for _, n := range def.parent.kids {
		if n.kind == "decorator" {
			if role := accessor.FindString(strings.TrimSpace(s.of(n))); role != "" {
				return role
			}
		}
	}
	return ""
}

var typeNoise = regexp.MustCompile(`<.*>|\s|\w+\.\b`)

// javaSignature lists the erased parameter types.
func javaSignature(s *source, def *node) string {
	var types []string
	for _, p := range def.child("parameters").operands() {
		text := s.of(p.child("type")) + s.of(p.child("dimensions"))
		if p.kind == "spread_parameter" {
			text, _, _ = strings.Cut(strings.TrimPrefix(s.of(p), "final "), "...")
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
