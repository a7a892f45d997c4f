package agents

import (
	"context"
	"fmt"
)

// Try judges one candidate whose successors depend on its verdict, and returns it with
// its outcome. The verdict comes from Memory if the same diff was tried under the same
// Stage and Attempt. A candidate that has an Outcome already is only counted.
//
// It returns ErrBudget once the bug has reached its cap on patches or on time. The cap
// on tokens only stops requests: a draft that was paid for is judged.
func (s Setup) Try(ctx context.Context, c Candidate) (Candidate, error) {
	if err := s.account().refuse(usage{patches: s.caps().patches, time: s.caps().time}); err != nil {
		return c, err
	}
	return s.TryLast(ctx, c)
}

// TryLast is Try for the work that a strategy has in hand as its time ends. Only the cap on patches refuses it.
func (s Setup) TryLast(ctx context.Context, c Candidate) (Candidate, error) {
	l := s.account()
	if err := l.refuse(usage{patches: s.caps().patches}); err != nil {
		return c, err
	}
	slot, err := s.slotFor(&c)
	if err == nil && slot != nil && !slot.found {
		v, fault := s.Judge.Validate(ctx, []byte(c.Diff))
		if err = fault; err == nil {
			err = slot.save(v)
		}
	}
	if err != nil {
		return c, fmt.Errorf("%s attempt %d: %w", c.Stage, c.Attempt, err)
	}
	cost := usage{patches: 1}
	if slot != nil {
		c.SetVerdict(slot.Answer)
		cost.time = duration(slot.Answer.Seconds)
	}
	l.enter(nil, cost)
	s.log().Debug("candidate", "bug", s.Task.Bug, "stage", c.Stage, "attempt", c.Attempt, "outcome", c.Outcome, "detail", c.Detail)
	return c, nil
}

// slotFor returns the place of a candidate's verdict, or nil if it is to have none.
func (s Setup) slotFor(c *Candidate) (*verdictSlot, error) {
	c.Scope = s.Scope
	if c.Outcome == "" && s.Judge == nil {
		c.Outcome, c.Detail = NotJudged, "the bug's tests are not at hand"
	}
	if c.Outcome != "" {
		return nil, nil
	}
	return s.recallVerdict(*c)
}
