// Package relrepair holds the RelRepair method's strategies (arXiv 2509.16701).
package relrepair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/internal/clean"
	"drydock/sandbox/judge"
)

const baseStage = "base"

// Base is BaseRepair: the model sees the buggy code and the failing tests, and
// writes the code anew. Every attempt is an independent sample of one prompt.
var Base = agents.Strategy{Name: baseStage, NeedsModel: true, Repair: repairBase}

func repairBase(ctx context.Context, s agents.Setup) (agents.Result, error) {
	locations, kind, err := s.Task.Locate()
	if err != nil {
		return agents.Result{}, err
	}
	source := s.Task.Source()
	units, missed := source.Units(locations)
	if len(units) == 0 {
		return agents.Result{}, fmt.Errorf("no suspect line is in code that a model can rewrite (%s): "+
			"give a [[location]] in a source file in bug.toml", strings.Join(missed, "; "))
	}
	m := material{task: s.Task, source: source, units: units, missed: missed, locations: locations, kind: kind}
	prompts, err := m.prompts()
	if err != nil {
		return agents.Result{}, err
	}
	b := &base{Setup: s, material: m, prompts: prompts}
	result, err := agents.Search(ctx, s, agents.Plan{
		Stage: baseStage, Attempts: cmp.Or(s.Settings.Patches, 1), Costly: true, Propose: b.propose,
	})
	result.Localization, result.Locations = kind, locations
	return result, err
}

type base struct {
	agents.Setup
	material
	// prompts run from the fullest to the shortest. Those before level did not fit.
	prompts []prompt
	level   int
}

func (b *base) propose(ctx context.Context, attempt int) (agents.Candidate, error) {
	if b.level == len(b.prompts) {
		return agents.Candidate{}, agents.ErrExhausted // Another seed would not make it fit.
	}
	var c agents.Candidate
	for ; b.level < len(b.prompts); b.level++ {
		step := baseStage
		if b.level > 0 {
			step = fmt.Sprintf("%s-short%d", baseStage, b.level)
		}
		e, err := b.Ask(ctx, step, attempt, b.prompts[b.level].request)
		if err != nil {
			return agents.Candidate{}, err
		}
		c = e.Candidate()
		c.Omitted = slices.Clone(b.prompts[b.level].omitted)
		if c.Outcome == "" {
			b.read(e.Text, &c)
		}
		if c.Outcome != agents.PromptTooLong {
			break
		}
	}
	return c, nil
}

// read gives the candidate the diff that a whole reply makes, or the reason for none.
func (b *base) read(reply string, c *agents.Candidate) {
	var err error
	if c.Diff, err = b.source.Diff(reply, b.units); err != nil {
		c.Outcome, c.Detail = agents.Unparsable, clean.Line(err.Error(), 300)
	} else if c.Diff == "" {
		c.Outcome, c.Detail = string(judge.NotApplied), "the reply repeats the code unchanged"
	}
}
