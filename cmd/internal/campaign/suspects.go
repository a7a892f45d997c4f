package campaign

import (
	"context"
	"errors"
	"time"

	"drydock/agents"
	"drydock/bench"
	"drydock/images"
)

// evidenceBytes is how much evidence a person is shown for one suspect.
const evidenceBytes = 8000

// Suspected is where one bug's fault may be.
type Suspected struct {
	Bug      string `json:"bug"`
	Language string `json:"language"`
	agents.Ranking
	// FaultRank is set if the fault's place is known. It is that of the first faulty
	// function in the whole ranking, from 1, or 0 if none is in it.
	FaultRank *int `json:"fault_rank"`
	// Evidence has a text for each of the suspects, if it was asked for.
	Evidence []string `json:"evidence,omitempty"`
	// Error says why there is no ranking.
	Error   string  `json:"error,omitempty"`
	Seconds float64 `json:"seconds"`
}

// Suspect ranks each bug's functions as a repair under --locate auto would.
func (c *Campaign) Suspect(ctx context.Context, plan Plan, emit func(Suspected) error) error {
	c.Progress.Expect(len(c.Bugs), "bugs")
	out := newOrdered(emit)
	return out.finish(each(ctx, len(c.Bugs), c.Jobs+1, func(ctx context.Context, i int) error {
		bug := c.Bugs[i]
		defer c.Progress.End(bug.ID)
		result := Suspected{Bug: bug.ID, Language: bug.Language}
		env, err := c.Prepare(ctx, bug)
		if start := time.Now(); err == nil {
			err = c.suspect(ctx, plan, bug, env, &result)
			result.Seconds = time.Since(start).Seconds()
		}
		if err := stops(ctx, err); err != nil {
			return err
		}
		if err != nil {
			result.Error = describe(err)
		}
		c.Progress.Advance()
		return out.put(i, result)
	}))
}

func (c *Campaign) suspect(ctx context.Context, plan Plan, bug *bench.Bug, env *images.Environment, result *Suspected) error {
	if !env.Untested && !env.Admission.Admitted {
		return errors.New("not admitted: " + env.Admission.Reason)
	}
	s, session, err := c.setup(plan, bug, env)
	if err != nil {
		return err
	}
	defer c.closeSession(bug, session)
	s.Progress = func(step string) { c.Progress.Step(bug.ID, step) }
	result.Ranking, err = s.Rank(ctx)
	// Finding nothing is a miss, and counts as one.
	if len(s.Task.Locations) > 0 && !env.Untested && (err == nil || errors.Is(err, agents.ErrNoLocation)) {
		result.FaultRank = new(s.Task.Source().RankOf(result.Ranking, s.Task.Locations))
	}
	if err != nil {
		return err
	}
	result.Suspects = result.Suspects[:min(len(result.Suspects), plan.Settings.Probe.Suspects)]
	for _, suspect := range result.Suspects {
		evidence, err := s.Evidence(ctx, suspect.Lines, false)
		if err != nil {
			return err
		}
		if text := evidence.Text(evidenceBytes) + evidence.Note; text != "" {
			result.Evidence = append(result.Evidence, text)
		}
	}
	return nil
}
