// Package mutate is the model-free baseline: it tries small edits of the suspect
// lines until one passes the tests.
package mutate

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"drydock/agents"
)

const (
	stage = "mutate"
	// defaultPatches is the budget when Settings.Patches is 0.
	defaultPatches = 200
)

// Strategy judges a task's Mutants in their order, several at once. Its result
// depends on neither the seed nor the number of jobs.
var Strategy = agents.Strategy{Name: stage, Patches: defaultPatches, Repair: repair}

// Mutant is one candidate patch.
type Mutant struct {
	Diff string
	// Note gives the place, the kind of edit and the edit, in one line.
	Note string
}

// Mutants lists a task's first n candidates, or as many as Strategy would try if
// n is 0. Their diffs are distinct. Edits of the suspect lines come first, taking
// the locations in turn; then those of the rest of each function or block; then,
// only if these are few, those of the nearest functions.
func Mutants(t agents.Task, n int) ([]Mutant, error) {
	locations, _, err := t.Locate()
	if err != nil {
		return nil, err
	}
	all, err := candidates(t.Tree, locations)
	if err != nil {
		return nil, err
	}
	var list []Mutant
	for m := range all {
		if list = append(list, m); len(list) >= cmp.Or(n, defaultPatches) {
			break
		}
	}
	return list, nil
}

func repair(ctx context.Context, s agents.Setup) (agents.Result, error) {
	locations, kind, err := s.Task.Locate()
	if err != nil {
		return agents.Result{}, err
	}
	all, err := candidates(s.Task.Tree, locations)
	if err != nil {
		return agents.Result{}, fmt.Errorf("%w: give a [[location]] in a source file in bug.toml", err)
	}
	next, stop := iter.Pull(all)
	defer stop()
	result, err := agents.Search(ctx, s, agents.Plan{
		Stage: stage, Attempts: cmp.Or(s.Settings.Patches, defaultPatches),
		Propose: func(context.Context, int) (agents.Candidate, error) {
			m, ok := next()
			if !ok {
				return agents.Candidate{}, agents.ErrExhausted
			}
			return agents.Candidate{Diff: m.Diff, Notes: []string{m.Note}}, nil
		},
	})
	result.Localization, result.Locations = kind, locations
	return result, err
}
