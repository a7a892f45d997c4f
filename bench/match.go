package bench

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/code"
	"drydock/internal/patch"
	"drydock/internal/tree"
)

// MatchesFix reports whether a diff leaves every file with the syntax tree that the
// reference fix gives it. Comments, layout, the order of Java's imports, tests and
// documentation do not count. It is nil if there is no fix to compare with.
//
// A patch that differs may still be right, and one that matches is no better than the fix.
func (r *Recipe) MatchesFix(diff []byte) *bool {
	fixed, err := changedBy(r.Fix, r.Tree)
	if err != nil {
		return nil
	}
	patched, err := changedBy(diff, r.Tree)
	if err != nil {
		return new(false)
	}
	var spans []patch.Span
	for _, files := range []map[string]*tree.File{fixed, patched} {
		for path := range files {
			spans = append(spans, patch.Span{Path: path})
		}
	}
	spans = outsideTests(spans, r.Tests.Roots)
	if rest := slices.DeleteFunc(slices.Clone(spans), func(s patch.Span) bool { return isDocument(s.Path) }); len(rest) > 0 {
		spans = rest
	}
	return new(!slices.ContainsFunc(spans, func(s patch.Span) bool { return r.syntaxIn(fixed, s.Path) != r.syntaxIn(patched, s.Path) }))
}

// changedBy returns the files that a diff changes, with nil for one that it deletes.
func changedBy(diff []byte, t tree.Tree) (map[string]*tree.File, error) {
	p, err := patch.Parse(diff)
	if err != nil {
		return nil, err
	}
	changes, _, err := p.Apply(t)
	files := map[string]*tree.File{}
	for _, c := range changes {
		files[c.Path] = c.New
	}
	return files, err
}

var (
	document   = regexp.MustCompile(`(?i)(^|/)(docs?/.*|[^/]*\.(md|rst|adoc)|(change(s|log)|news|history|readme|authors|release[-_]?notes)[^/]*)$`)
	javaImport = regexp.MustCompile(`(?m)^import\s[^;\n]+;`)
)

func isDocument(path string) bool { return code.LanguageOf(path) == "" && document.MatchString(path) }

// syntaxIn returns what stands for a file after some changes, or "" if there is none.
func (r *Recipe) syntaxIn(changed map[string]*tree.File, path string) string {
	f, isChanged := changed[path]
	if old, ok := r.Tree[path]; ok && !isChanged {
		f = &old
	}
	switch {
	case f == nil:
		return ""
	case code.LanguageOf(path) != Java:
		return code.SyntaxKey(path, f.Data)
	}
	var imports []string
	rest := javaImport.ReplaceAllFunc(f.Data, func(statement []byte) []byte {
		imports = append(imports, string(bytes.Join(bytes.Fields(statement), nil)))
		return nil
	})
	slices.Sort(imports)
	return code.SyntaxKey(path, rest) + strings.Join(imports, "")
}
