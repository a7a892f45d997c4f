// Package retrieve finds the functions of a project that may help to repair some of
// its code: signatures that a fix could call, and bodies like the faulty one.
package retrieve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"drydock/internal/code"
	"drydock/internal/testpath"
)

// Similar gives the cosine of each query with each document, by query.
type Similar func(ctx context.Context, queries, documents []string) ([][]float64, error)

// Site is the code to be repaired, in its project.
type Site struct {
	Index *code.Index
	Units []code.Unit
}

// Hit is a function with how well it fits.
type Hit struct {
	*code.Symbol
	Score float64
}

// best returns the n functions with the highest scores. Equals keep their order.
func best(functions []*code.Symbol, scores []float64, n int) []Hit {
	hits := make([]Hit, len(functions))
	for i, f := range functions {
		hits[i] = Hit{f, math.Round(scores[i]*1e6) / 1e6}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits[:min(n, len(hits))]
}

// paths lists the files that hold the units.
func (s Site) paths() []string {
	var paths []string
	for _, u := range s.Units {
		paths = append(paths, u.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// otherPaths lists the other files in the units' language, without the tests.
func (s Site) otherPaths() []string {
	own := s.paths()
	return slices.DeleteFunc(s.Index.Paths(), func(p string) bool {
		return slices.Contains(own, p) || testpath.Likely(p) || code.LanguageOf(p) != code.LanguageOf(own[0])
	})
}

// Symbol returns the function that a unit is, or the class or module that it is a block of.
func (s Site) Symbol(u code.Unit) *code.Symbol {
	for _, found := range s.Index.InFile(u.Path) {
		if found.FullName == u.Name && found.Kind != code.Field && found.Start <= u.Start && u.End <= found.End {
			return found
		}
	}
	return s.Index.Module(u.Path)
}

// shows reports whether a function is part of the code to be repaired, or holds some of it.
func (s Site) shows(f *code.Symbol) bool {
	return slices.ContainsFunc(s.Units, func(u code.Unit) bool { return u.Path == f.Path && u.Start <= f.End && f.Start <= u.End })
}
