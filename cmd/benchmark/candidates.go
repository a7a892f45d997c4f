package main

import (
	"drydock/agents"
	"drydock/agents/mutate"
	"drydock/images"
	"drydock/internal/patch"
)

// candidate is a patch and the files that it changes.
type candidate struct {
	diff  []byte
	paths []string
}

// candidates returns n patches that give different trees: the reference fix, and the
// first mutants in the strategy's own order.
func candidates(env *images.Environment, n int) ([]candidate, error) {
	locations, _, err := env.Recipe.Suspects()
	if err != nil {
		return nil, err
	}
	task := agents.Task{Bug: env.Bug.ID, Language: env.Bug.Language, Tree: env.Recipe.Tree, Locations: locations, Failures: env.Admission.Failures}
	mutants, err := mutate.Mutants(task, n+1)
	if err != nil {
		return nil, err
	}
	var diffs [][]byte
	if len(env.Recipe.Fix) > 0 {
		diffs = append(diffs, env.Recipe.Fix)
	}
	for _, m := range mutants {
		diffs = append(diffs, []byte(m.Diff))
	}
	var all []candidate
	seen := map[string]bool{}
	for _, diff := range diffs {
		parsed, err := patch.Parse(diff)
		if err != nil {
			return nil, err
		}
		changes, _, err := parsed.Apply(env.Recipe.Tree)
		if err != nil {
			return nil, err
		}
		if diff := patch.Format(changes); !seen[string(diff)] && len(all) < n {
			seen[string(diff)] = true
			all = append(all, candidate{diff, parsed.Paths(env.Recipe.Tree)})
		}
	}
	return all, nil
}
