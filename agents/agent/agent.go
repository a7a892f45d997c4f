// Package agent repairs by letting a model read, edit and run code in a workspace, in one plain loop.
package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"drydock/agents"
	"drydock/agents/prompt"
	"drydock/sandbox/judge"
)

const (
	stage = "agent"
	// PatchesPerAttempt makes the budget when Settings.Patches is 0.
	PatchesPerAttempt = 10
)

// New returns the strategy "agent", which takes the user's text for any template in prompts.
func New(o Options, prompts prompt.Overrides) agents.Strategy {
	patches := PatchesPerAttempt * o.Attempts
	return agents.Strategy{Name: stage, NeedsModel: true, Explores: true, Patches: patches, Repair: func(ctx context.Context, s agents.Setup) (agents.Result, error) {
		r := &repair{Setup: s.Share(s.Scope, cmp.Or(s.Settings.Patches, patches)), Options: o, isNative: s.Info.Tools && !o.TextTools}
		// The agent can look for the fault itself, so it is no error if nothing points to it.
		r.result.Locations, r.result.Localization, _ = s.Task.Locate()
		err := r.writeOpening(ctx, prompts)
		for n := 1; err == nil && n <= o.Attempts && r.wantsMore(); n++ {
			err = r.attempt(ctx, n)
		}
		if s.Task.Blind && (err == nil || errors.Is(err, agents.ErrBudget)) {
			r.result.Chosen = choose(r.finals, s.Task.Source().Key)
		}
		return r.result, err
	}}
}

// repair is the work on one bug.
type repair struct {
	agents.Setup
	Options
	isNative bool
	opening  prompt.Version
	result   agents.Result
	// finals are the candidates that the attempts ended with.
	finals []agents.Candidate
}

// wantsMore is always true of a blind task, where a plausible patch may still be wrong.
func (r *repair) wantsMore() bool { return !r.result.Repaired || r.Settings.AllPatches || r.Task.Blind }

// choose returns the number of the candidate to hand in, or 0. Those that pass the tests at hand come
// before those that only fail some. Among them the patch that most attempts came to wins, and then the first.
func choose(finals []agents.Candidate, key func(diff string) string) int {
	for _, outcome := range []judge.Outcome{judge.Plausible, judge.Regression} {
		equals := slices.DeleteFunc(slices.Clone(finals), func(c agents.Candidate) bool { return c.Outcome != string(outcome) })
		votes := map[string]int{}
		for _, c := range equals {
			votes[key(c.Diff)]++
		}
		if len(equals) > 0 {
			return slices.MaxFunc(equals, func(a, b agents.Candidate) int { return votes[key(a.Diff)] - votes[key(b.Diff)] }).Attempt
		}
	}
	return 0
}
