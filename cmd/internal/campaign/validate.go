package campaign

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"drydock/bench"
	"drydock/cmd/internal/predictions"
	"drydock/cmd/internal/runs"
	"drydock/sandbox/judge"
)

// Judged is one patch's verdict, without its body.
type Judged struct {
	Bug     string        `json:"bug"`
	Patch   string        `json:"patch"`
	Model   string        `json:"model,omitempty"`
	Outcome judge.Outcome `json:"outcome"`
	Detail  string        `json:"detail"`
	Stage   string        `json:"stage,omitempty"`
	Tests   judge.Counts  `json:"tests"`
	Notes   []string      `json:"notes,omitempty"`
	Flags   []string      `json:"flags,omitempty"`
	// Mended names the triggers that pass, if some others do not and nothing else fails.
	Mended []string `json:"mended,omitempty"`
	// SetAside and Cut say which tests had no part in the verdict.
	SetAside []string   `json:"set_aside,omitempty"`
	Cut      *judge.Cut `json:"suite_cut,omitempty"`
	// Resolved is SWE-bench's verdict, and Disagreement says why that is not as Outcome.
	Resolved     *bool  `json:"resolved,omitempty"`
	Disagreement string `json:"disagreement,omitempty"`

	Cached  bool    `json:"cached"`
	Seconds float64 `json:"seconds"`
	// Timing splits Seconds by step.
	Timing           map[string]float64 `json:"timing"`
	MatchesReference *bool              `json:"matches_reference,omitempty"`
	// File holds the whole Candidate, unless the outcome is an error.
	File string `json:"file,omitempty"`
}

// Candidate is a patch with its whole verdict, as it is stored.
type Candidate struct {
	Patch string `json:"patch"`
	Model string `json:"model,omitempty"`
	// MatchesReference is set for a plausible patch of a bug that has a reference fix.
	MatchesReference *bool `json:"matches_reference,omitempty"`
	judge.Verdict
}

// Check refuses a stored candidate that holds no verdict.
func (c *Candidate) Check() error {
	if c.Outcome == "" {
		return errors.New("it has no outcome")
	}
	return nil
}

// Validate judges the patches, which are listed by their bug's ID.
func (c *Campaign) Validate(ctx context.Context, patches map[string][]*predictions.Patch, emit func(Judged) error) error {
	firsts, total := make([]int, len(c.Bugs)), 0
	for i, bug := range c.Bugs {
		firsts[i] = total
		total += len(patches[bug.ID])
	}
	c.Progress.Expect(total, "patches")
	out := newOrdered(emit)
	// With twice as many in flight as the judge runs, the next candidate is already
	// waiting there while a verdict is being written.
	turns := semaphore.NewWeighted(int64(2 * c.Jobs))
	return out.finish(each(ctx, len(c.Bugs), c.Jobs+1, func(ctx context.Context, i int) error {
		v := &validation{
			Campaign: c, record: c.newRecord(c.Run.Manifest.Models[0], c.Bugs[i]),
			patches: patches[c.Bugs[i].ID], turns: turns, errors: map[int]string{},
			put: func(n int, j Judged) error { return out.put(firsts[i]+n, j) },
		}
		defer c.Progress.End(v.Bug)
		return v.run(ctx)
	}))
}

// validation is the work on one bug's patches.
type validation struct {
	*Campaign
	*record
	patches []*predictions.Patch
	turns   *semaphore.Weighted
	put     func(n int, j Judged) error

	mu sync.Mutex
	// errors holds the details of the patches that got no verdict. They are not steps,
	// so that a resumed run tries them again.
	errors map[int]string
}

func patchKey(n int) string { return fmt.Sprintf("patch-%06d", n+1) }

func (v *validation) run(ctx context.Context) error {
	stored, err := v.settled()
	if err != nil {
		return err
	}
	var todo []int
	for n := range v.patches {
		var c Candidate
		found, err := v.slot.Load(patchKey(n), &c)
		if err == nil && found {
			err = v.count(n, c, v.Progress.Recall)
		}
		if err != nil {
			return err
		}
		if !found {
			todo = append(todo, n)
		}
	}
	switch {
	case stored != nil && stored.Status == runs.NotAdmitted:
		v.Result = *stored
		return v.refuse(todo)
	case stored != nil && len(todo) == 0:
		return nil
	case len(v.patches) == 0:
		v.Status = runs.NoPatch
	default:
		if err := v.judgeAll(ctx, todo); err != nil {
			return err
		}
	}
	return v.write(v.candidates)
}

func (v *validation) judgeAll(ctx context.Context, todo []int) error {
	env, err := v.prepare(ctx, v.Prepare)
	if err != nil {
		return err
	}
	if env != nil && env.Untested {
		env, v.Status, v.Detail = nil, runs.Failed, "the dataset's tests are not at hand, so no patch can be judged"
	}
	if env == nil && len(todo) < len(v.patches) {
		// The stored verdicts show that the bug was admitted. They stand, and a resumed run tries the rest again.
		v.Admitted, v.Status = true, runs.Failed
	}
	if env == nil {
		return v.refuse(todo)
	}
	v.Progress.Step(v.Bug, "judging")
	start := time.Now()
	session := v.Open(env)
	session.Expect(len(todo))
	err = each(ctx, len(todo), 2*v.Jobs, func(ctx context.Context, i int) error {
		if err := v.turns.Acquire(ctx, 1); err != nil {
			return context.Cause(ctx)
		}
		defer v.turns.Release(1)
		return v.judge(ctx, session, env.Recipe, todo[i])
	})
	v.Timing["judge"] = time.Since(start).Seconds()
	v.closeSession(v.bug, session)
	for _, n := range todo {
		if detail, ok := v.errors[n]; ok {
			v.Status, v.Detail = runs.Failed, detail
			break
		}
	}
	return err
}

// closeSession only logs an error, as the verdicts stand and the engine's own Close
// reports what is left behind.
func (c *Campaign) closeSession(bug *bench.Bug, s Session) {
	if s == nil {
		return
	}
	if err := s.Close(); err != nil {
		c.Log.Warn("close the session", "bug", bug.ID, "error", err)
	}
}

// refuse gives each patch the bug's own reason for having no verdict.
func (v *validation) refuse(todo []int) error {
	detail := v.Detail
	if v.Status == runs.NotAdmitted {
		detail = "not admitted: " + detail
	}
	for _, n := range todo {
		if err := v.count(n, v.candidate(n, judge.Verdict{Outcome: judge.Error, Detail: detail}), v.Progress.Advance); err != nil {
			return err
		}
	}
	return nil
}

func (v *validation) judge(ctx context.Context, session Session, recipe *bench.Recipe, n int) error {
	start := time.Now()
	verdict, err := verdictOn(ctx, session, v.patches[n])
	if err != nil {
		if err := stops(ctx, err); err != nil {
			return err
		}
		return v.count(n, v.candidate(n, judge.Verdict{Outcome: judge.Error, Detail: describe(err), Seconds: time.Since(start).Seconds()}), v.Progress.Advance)
	}
	if recipe.Tests.Hidden != nil && verdict.Resolved == nil {
		verdict.Resolved = new(false)
	}
	c := v.candidate(n, verdict)
	if c.Outcome == judge.Plausible {
		c.MatchesReference = recipe.MatchesFix([]byte(c.Diff))
	}
	if err := v.slot.Save(patchKey(n), c); err != nil {
		return err
	}
	return v.count(n, c, v.Progress.Advance)
}

func verdictOn(ctx context.Context, session Session, p *predictions.Patch) (judge.Verdict, error) {
	switch {
	case p.Gold:
		verdict, err := session.Gold(ctx)
		if errors.Is(err, judge.ErrNoFix) {
			err = errors.New("the bug has no reference fix; name one with the key fix in bug.toml, or give a patch")
		}
		return verdict, err
	case p.Refusal != "":
		return judge.Verdict{Outcome: judge.NotApplied, Stage: "apply", Detail: p.Refusal}, nil
	}
	diff, err := p.Load()
	if err != nil {
		return judge.Verdict{}, err
	}
	return session.Validate(ctx, diff)
}

func (v *validation) candidate(n int, verdict judge.Verdict) Candidate {
	p := v.patches[n]
	return Candidate{Patch: p.Name, Model: p.Model, Verdict: verdict}
}

// count adds a candidate to the bug's result and hands on its line.
func (v *validation) count(n int, c Candidate, advance func()) error {
	j := Judged{
		Bug: v.Bug, Patch: c.Patch, Model: c.Model, Outcome: c.Outcome, Detail: c.Detail, Stage: c.Stage,
		Tests: c.Tests, Notes: c.Notes, Flags: c.Flags, Mended: c.Mended, SetAside: c.SetAside, Cut: c.Cut,
		Resolved: c.Resolved, Disagreement: c.Disagreement(),
		Cached: c.Cached, Seconds: c.Seconds, Timing: c.Timing, MatchesReference: c.MatchesReference,
	}
	if j.Timing == nil {
		j.Timing = map[string]float64{}
	}
	v.mu.Lock()
	v.Outcomes[string(c.Outcome)]++
	v.Repaired = v.Repaired || c.Outcome == judge.Plausible
	if c.Resolved != nil && (v.Resolved == nil || *c.Resolved) {
		v.Resolved = c.Resolved
	}
	if c.MatchesReference != nil && (v.MatchesReference == nil || *c.MatchesReference) {
		v.MatchesReference = c.MatchesReference
	}
	if c.Outcome == judge.Error {
		v.errors[n] = c.Detail
	} else {
		j.File = v.slot.StepPath(patchKey(n))
	}
	v.mu.Unlock()
	switch c.Outcome {
	case judge.Plausible:
		v.Progress.Tally("plausible")
	case judge.Error:
		v.Progress.Tally("in error")
	}
	advance()
	return v.put(n, j)
}

// candidates reads the stored verdicts back, one at a time.
func (v *validation) candidates(yield func(any, error) bool) {
	for n := range v.patches {
		c := v.candidate(n, judge.Verdict{Outcome: judge.Error, Detail: v.errors[n]})
		_, err := v.slot.Load(patchKey(n), &c)
		if !yield(c, err) {
			return
		}
	}
}
