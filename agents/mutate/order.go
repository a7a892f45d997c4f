package mutate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"

	"drydock/bench"
	"drydock/internal/clean"
	"drydock/internal/code"
	"drydock/internal/code/mutation"
	"drydock/internal/patch"
	"drydock/internal/tree"
)

const (
	// enough is the count below which the functions near the suspect ones are mutated too.
	enough = 40
	// maxNeighbours bounds those functions, for each location.
	maxNeighbours = 30
)

// stream is the mutants of some lines of one file.
type stream struct {
	file    *code.File
	mutants iter.Seq[mutation.Mutant]
}

// tiers holds the streams for the suspect lines, their units, and the functions nearby.
type tiers struct {
	suspect, enclosing []stream
	// nearby[i] holds each location's i-th nearest function.
	nearby [maxNeighbours][]stream
}

func plan(t tree.Tree, locations []bench.Location) (*tiers, error) {
	var p tiers
	var problems []error
	files := map[string]*code.File{}
	for _, loc := range locations {
		f := files[loc.File]
		if f == nil {
			raw, ok := t[loc.File]
			if !ok || raw.IsLink() {
				problems = append(problems, fmt.Errorf("%s is not a file of the buggy tree", loc.File))
				continue
			}
			var err error
			if f, err = code.Parse(loc.File, raw.Data); err != nil {
				problems = append(problems, err)
				continue
			}
			files[loc.File] = f
		}
		if !p.add(f, loc) {
			problems = append(problems, fmt.Errorf("%s has no line %d", loc.File, loc.Start))
		}
	}
	if len(p.suspect) == 0 {
		return nil, fmt.Errorf("no suspect line is in code that can be mutated (%s)", clean.Line(fmt.Sprint(errors.Join(problems...)), 300))
	}
	return &p, nil
}

func (p *tiers) add(f *code.File, loc bench.Location) bool {
	units := f.UnitAt(loc.Start, loc.End, loc.Insert)
	if len(units) == 0 {
		return false
	}
	at := mutation.Mutants(f, loc.Start, loc.End)
	if loc.Insert {
		at = mutation.MutantsAfter(f, loc.Start)
	}
	p.suspect = append(p.suspect, stream{f, at})
	for _, u := range units {
		p.enclosing = append(p.enclosing, stream{f, mutation.Mutants(f, u.Start, u.End)})
	}
	distance := func(u code.Unit) int { return max(u.Start-loc.Start, loc.Start-u.End, 0) }
	near := f.Functions()
	slices.SortStableFunc(near, func(a, b code.Unit) int { return distance(a) - distance(b) })
	for i, u := range near[:min(len(near), maxNeighbours)] {
		p.nearby[i] = append(p.nearby[i], stream{f, mutation.Mutants(f, u.Start, u.End)})
	}
	return true
}

// candidates yields the distinct mutants in the order in which they are tried.
func candidates(t tree.Tree, locations []bench.Location) (iter.Seq[Mutant], error) {
	p, err := plan(t, locations)
	if err != nil {
		return nil, err
	}
	return func(yield func(Mutant) bool) {
		seen := map[[sha256.Size]byte]bool{}
		for i, tier := range append([][]stream{p.suspect, p.enclosing}, p.nearby[:]...) {
			for f, m := range inTurn(tier) {
				if i >= 2 && len(seen) >= enough {
					return
				}
				old := t[f.Path]
				diff := patch.Format([]patch.Change{{Path: f.Path, Old: &old, New: &tree.File{Data: m.Source(), Mode: old.Mode}}})
				key := sha256.Sum256(diff)
				if seen[key] || len(diff) == 0 {
					continue
				}
				seen[key] = true
				note := clean.Line(fmt.Sprintf("%s:%d: %s: %s", f.Path, m.Line, m.Kind, m.Description), 400)
				if !yield(Mutant{Diff: string(diff), Note: note}) {
					return
				}
			}
		}
	}, nil
}

// inTurn takes one mutant from each stream in turn until all are used up.
func inTurn(streams []stream) iter.Seq2[*code.File, mutation.Mutant] {
	return func(yield func(*code.File, mutation.Mutant) bool) {
		pulls := make([]func() (mutation.Mutant, bool), len(streams))
		for i, s := range streams {
			var stop func()
			pulls[i], stop = iter.Pull(s.mutants)
			defer stop()
		}
		for more := true; more; {
			more = false
			for i, next := range pulls {
				if m, ok := next(); ok {
					if more = true; !yield(streams[i].file, m) {
						return
					}
				}
			}
		}
	}
}
