package retrieve

import (
	"context"
	"slices"
	"strings"

	"drydock/internal/code"
)

// The pools that candidate signatures come from.
const (
	// File is the functions of the faulty files, private ones too.
	File = "file"
	// Variable is what can be called on the variables that the faulty code uses. In
	// Python a module is such a variable's value too.
	Variable = "variable"
	// Import is what can be called on all that the faulty files import.
	Import = "import"
	// Project is every function outside the tests that is not private.
	Project = "project"
)

// Pools names every pool.
var Pools = []string{File, Variable, Import, Project}

// Candidates returns the functions of some pools, each once. Constructors and the code
// to be repaired are in none.
func (s Site) Candidates(pools []string) []*code.Symbol {
	var found []*code.Symbol
	seen := map[*code.Symbol]bool{}
	for _, pool := range Pools {
		if !slices.Contains(pools, pool) {
			continue
		}
		for _, f := range s.pool(pool) {
			if f.Kind == code.Function && !f.Constructor && !seen[f] && !s.shows(f) {
				found, seen[f] = append(found, f), true
			}
		}
	}
	return found
}

func (s Site) pool(name string) []*code.Symbol {
	var found []*code.Symbol
	switch name {
	case File:
		for _, path := range s.paths() {
			// A local function can be called only beside its own definition.
			found = append(found, slices.DeleteFunc(s.Index.InFile(path), func(f *code.Symbol) bool {
				return f.Abstract || f.Local && !s.shows(f.Owner())
			})...)
		}
	case Variable:
		for _, u := range s.Units {
			for _, v := range s.Index.Variables(s.Symbol(u)) {
				found = append(found, s.callable(v.Types)...)
			}
		}
	case Import:
		for _, path := range s.paths() {
			found = append(found, s.callable(s.Index.Imported(path))...)
		}
	case Project:
		for _, path := range slices.Concat(s.paths(), s.otherPaths()) {
			found = append(found, slices.DeleteFunc(s.Index.InFile(path), func(f *code.Symbol) bool { return f.Private || f.Local })...)
		}
	}
	return found
}

// callable returns the members of classes and modules that the faulty code may call,
// inherited ones too unless they are overridden.
func (s Site) callable(types []*code.Symbol) []*code.Symbol {
	var found []*code.Symbol
	for _, t := range types {
		if t.Test {
			continue
		}
		// Python's private methods are open to subclasses, and Java's are not.
		python := code.LanguageOf(t.Path) == "python"
		inside := python && t.Kind == code.Class && s.shows(t)
		defined := map[string]*code.Symbol{}
		for _, class := range append([]*code.Symbol{t}, s.Index.Ancestors(t)...) {
			for _, m := range class.Members() {
				key := m.Name + m.Overload
				if defined[key] == nil && (!m.Private || inside) {
					found, defined[key] = append(found, m), m
				}
			}
		}
	}
	return found
}

// maxIndexed bounds what is embedded of a function. The start says what it does, and
// a long text is like every query.
const maxIndexed = 1000

// Signatures returns the n candidates that are most like a query by their headers and
// comments. Their bodies play no part.
func Signatures(ctx context.Context, similar Similar, query string, candidates []*code.Symbol, n int) ([]Hit, error) {
	texts := make([]string, len(candidates))
	for i, f := range candidates {
		text := strings.TrimSpace(f.Signature + "\n" + f.Doc + "\n" + f.Comments)
		texts[i] = strings.ToValidUTF8(text[:min(len(text), maxIndexed)], "")
	}
	cosines, err := similar(ctx, []string{query}, texts)
	if err != nil {
		return nil, err
	}
	return best(candidates, cosines[0], n), nil
}
