package campaign

import (
	"context"
	"time"

	"drydock/agents"
	"drydock/agents/multifixer"
	"drydock/agents/prompt"
	"drydock/bench"
	"drydock/cmd/internal/runs"
	"drydock/internal/clean"
	"drydock/internal/code"
)

// Analyzed is one model's analysis of one bug. Status is as for a repair.
type Analyzed struct {
	multifixer.Analysis
	Bug    string      `json:"bug"`
	Status runs.Status `json:"status"`
	// Index is nil if the work did not get so far.
	Index        *code.Stats   `json:"index"`
	Steps        []agents.Step `json:"steps,omitempty"`
	PromptTokens int           `json:"prompt_tokens"`
	ReplyTokens  int           `json:"reply_tokens"`
	Seconds      float64       `json:"seconds"`
}

// Analyze indexes each bug and has each of the plan's models look for its root cause.
// Both are kept in the plan's cache, where a repair finds them. It needs no Run.
func (c *Campaign) Analyze(ctx context.Context, plan Plan, o multifixer.Options, prompts prompt.Overrides, emit func(Analyzed) error) error {
	total := len(plan.Models) * len(c.Bugs)
	c.Progress.Expect(total, "bugs")
	turns, out := newTurns(plan, len(c.Bugs)), newOrdered(emit)
	return out.finish(each(ctx, total, c.Jobs+1, func(ctx context.Context, i int) error {
		t, bug, start := turns[i/len(c.Bugs)], c.Bugs[i%len(c.Bugs)], time.Now()
		a := Analyzed{Bug: bug.ID, Status: runs.Done, Analysis: multifixer.NoAnalysis(t.Info.Name, "")}
		if err := c.analyze(ctx, plan, t, bug, o, prompts, &a); err != nil {
			if err := stops(ctx, err); err != nil {
				return err
			}
			a.Status, a.Detail = runs.Failed, describe(err)
		}
		a.Seconds = time.Since(start).Seconds()
		t.leave()
		c.Progress.Advance()
		return out.put(i, a)
	}))
}

func (c *Campaign) analyze(ctx context.Context, plan Plan, t *turn, bug *bench.Bug, o multifixer.Options, prompts prompt.Overrides, a *Analyzed) error {
	defer c.Progress.End(bug.ID)
	if err := c.awaitTurn(ctx, t); err != nil {
		return err
	}
	env, err := c.Prepare(ctx, bug)
	if err != nil {
		return err
	}
	if !env.Untested && !env.Admission.Admitted {
		a.Status, a.Detail = runs.NotAdmitted, clean.Text(env.Admission.Reason)
		return nil
	}
	s, session, err := c.setup(plan, bug, env)
	if err != nil {
		return err
	}
	defer c.closeSession(bug, session)
	s.Model, s.Info, s.Progress = t.Model, t.Info, func(step string) { c.Progress.Step(bug.ID, step) }
	s.Progress("indexing the code")
	index, err := s.Index(ctx)
	if err != nil {
		return err
	}
	a.Index = new(index.Stats())
	var r agents.Result
	a.Analysis, r, err = multifixer.Analyze(ctx, s, o, prompts)
	a.Steps, a.PromptTokens, a.ReplyTokens = r.Steps, r.PromptTokens, r.ReplyTokens
	return err
}
