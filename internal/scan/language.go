// Package scan reads what source files define and import from their tokens alone.
// It is some twenty times faster than a syntax tree, which ranking needs, as it
// reads every version of every file; it takes any bytes and never fails.
package scan

import (
	"path"
	"slices"
)

// Language is all that the package knows about one programming language.
type Language struct {
	Name     string
	Suffixes []string
	// InnermostLast says that its stack traces end with the frame that failed.
	InnermostLast bool
	// Index is the stem of the file that stands for its folder, if there is one.
	Index string
	// ImportsFolders says that an import names a folder, not a file.
	ImportsFolders bool

	// indented languages have # comments and end statements at line ends. The others are C's kin.
	indented bool
	// The literals beyond "…" and '…'.
	tripleQuotes, rawBackquotes, templates, patterns, rawDelimited bool
	// types are the words that come before the name of a type.
	types []string
	// function finds a function that the token at i begins or names.
	function func(s *source, i int) (name, body int)
	imports  func(s *source, i int) []string
}

var languages = []*Language{
	{
		Name: "python", Suffixes: []string{".py"}, InnermostLast: true, Index: "__init__",
		indented: true, tripleQuotes: true, imports: pythonImports,
	},
	{
		Name: "java", Suffixes: []string{".java"}, tripleQuotes: true,
		types: []string{"class", "interface", "enum", "record"}, function: method, imports: javaImports,
	},
	{
		Name: "go", Suffixes: []string{".go"}, ImportsFolders: true, rawBackquotes: true,
		types: []string{"type"}, function: goFunction, imports: goImports,
	},
	{
		Name: "javascript", Suffixes: []string{".js", ".jsx", ".mjs", ".cjs"}, Index: "index", templates: true, patterns: true,
		types: []string{"class"}, function: scriptFunction, imports: scriptImports,
	},
	{
		Name: "typescript", Suffixes: []string{".ts", ".tsx", ".mts", ".cts"}, Index: "index", templates: true, patterns: true,
		types: []string{"class", "interface", "enum", "type"}, function: scriptFunction, imports: scriptImports,
	},
	{
		Name: "c++", Suffixes: []string{".cpp", ".cc", ".cxx", ".h", ".hpp", ".hh", ".hxx", ".c"}, rawDelimited: true,
		types: []string{"class", "struct", "enum", "union"}, function: method, imports: includes,
	},
}

// LanguageOf returns the language of a file by its suffix, or nil.
func LanguageOf(file string) *Language {
	suffix := path.Ext(file)
	for _, l := range languages {
		if slices.Contains(l.Suffixes, suffix) {
			return l
		}
	}
	return nil
}

// Suffixes lists those of every language.
func Suffixes() []string {
	var all []string
	for _, l := range languages {
		all = append(all, l.Suffixes...)
	}
	return all
}
