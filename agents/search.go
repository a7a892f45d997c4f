package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"drydock/sandbox/judge"
)

// ErrExhausted is returned by Plan.Propose when it has nothing more to offer.
var ErrExhausted = errors.New("no more candidates")

// costlyLead is how many costly attempts may run ahead of the oldest one without a
// verdict. They are what a plausible patch makes useless.
const costlyLead = 2

// Plan is one stage of a strategy: a numbered series of attempts that do not depend
// on one another's verdicts.
type Plan struct {
	// Stage names the candidates and their keys in Memory. It must be safe in a file name.
	Stage string
	// Attempts is the most that are made.
	Attempts int
	// Costly says that Propose calls a model.
	Costly bool
	// Propose makes a candidate: one with a Diff to be judged, or one with an Outcome.
	// It is called for attempts 1, 2, 3 and so on, one call at a time.
	Propose func(ctx context.Context, attempt int) (Candidate, error)
}

// Search judges a plan's candidates, several at once and while more are proposed.
// The Result is the one that taking them strictly in turn would give: it ends at the
// lowest-numbered plausible attempt (unless Settings.AllPatches) or before the
// lowest-numbered error, and whatever ran ahead of that is cancelled and left out.
func Search(ctx context.Context, s Setup, p Plan) (Result, error) {
	jobs := max(s.Settings.Jobs, 1)
	// Some lead keeps every job busy while the oldest candidate is slow.
	lead := 8 * jobs
	if p.Costly && !s.Settings.AllPatches {
		lead = min(jobs, costlyLead)
	}
	work, cancel := context.WithCancel(ctx)
	r := &search{Setup: s, plan: p, jobs: jobs, lead: lead, last: p.Attempts, events: make(chan func())}
	for len(r.result.Candidates) < r.last && r.err == nil {
		r.dispatch(work)
		(<-r.events)()
		r.collect()
	}
	cancel()
	go func() {
		r.workers.Wait()
		close(r.events)
	}()
	for range r.events {
	}
	r.result.sumUp()
	if r.err != nil && ctx.Err() != nil {
		return r.result, ctx.Err()
	}
	return r.result, r.err
}

// search is the state of Search. Only its own goroutine touches it: workers hand
// back their results as events.
type search struct {
	Setup
	plan       Plan
	jobs, lead int
	events     chan func()
	workers    sync.WaitGroup

	// last is the highest attempt that can still be part of the result.
	last int
	// open are the attempts that were started and are not yet in the result, in order.
	open      []*attempt
	proposing bool
	judging   int
	warmed    bool

	result Result
	err    error
}

type attempt struct {
	Candidate
	ctx    context.Context
	cancel context.CancelFunc
	// waiting is set while the attempt waits for a job to judge it.
	waiting *verdictSlot
	done    bool
	err     error
}

// dispatch starts all the work that there is room for.
func (r *search) dispatch(ctx context.Context) {
	for _, a := range r.open {
		if a.waiting != nil && a.Attempt <= r.last && r.judging < r.jobs {
			r.startJudging(a)
		}
	}
	next := len(r.result.Candidates) + len(r.open) + 1
	if !r.proposing && next <= r.last && len(r.open) <= r.lead {
		a := &attempt{Candidate: Candidate{Stage: r.plan.Stage, Attempt: next}}
		a.ctx, a.cancel = context.WithCancel(ctx)
		r.open = append(r.open, a)
		r.startProposing(a)
	}
}

func (r *search) startProposing(a *attempt) {
	n := a.Attempt
	r.proposing = true
	if r.plan.Costly {
		r.progress("attempt %d of %d: asking the model", n, r.plan.Attempts)
		if n == 1 && !r.resuming() {
			r.warm(n) // Containers start while the model is thinking.
		}
	}
	r.workers.Go(func() {
		c, slot, err := r.propose(a.ctx, n)
		r.events <- func() {
			r.proposing = false
			switch {
			case errors.Is(err, ErrExhausted):
				r.endAt(n - 1)
			case err != nil:
				r.finish(a, nil, err)
			case slot != nil && !slot.found:
				a.Candidate, a.waiting = c, slot
			default:
				a.Candidate = c
				r.finish(a, slot, nil)
			}
		}
	})
}

// propose makes a candidate and, if it is to be judged, looks up its verdict.
func (r *search) propose(ctx context.Context, n int) (Candidate, *verdictSlot, error) {
	if err := ctx.Err(); err != nil {
		return Candidate{}, nil, err
	}
	c, err := r.plan.Propose(ctx, n)
	c.Stage, c.Attempt = r.plan.Stage, n
	if err != nil || c.Outcome != "" {
		return c, nil, err
	}
	if r.Judge == nil {
		c.Outcome, c.Detail = NotJudged, "the bug's tests are not at hand"
		return c, nil, nil
	}
	slot, err := recallVerdict(r.Memory, c)
	return c, slot, err
}

func (r *search) startJudging(a *attempt) {
	slot, diff := a.waiting, []byte(a.Diff)
	a.waiting = nil
	r.judging++
	r.warm(a.Attempt)
	r.progress("attempt %d of %d: testing", a.Attempt, r.plan.Attempts)
	r.workers.Go(func() {
		v, err := r.Judge.Validate(a.ctx, diff)
		if err == nil {
			err = slot.save(v)
		}
		r.events <- func() {
			r.judging--
			r.finish(a, slot, err)
		}
	})
}

func (r *search) finish(a *attempt, slot *verdictSlot, err error) {
	a.done, a.err = true, err
	if err == nil && slot != nil {
		v := slot.Answer
		a.Verdict, a.Outcome, a.Detail = &v, string(v.Outcome), v.Detail
		a.Seconds += v.Seconds
	}
	if err != nil || a.plausible() && !r.Settings.AllPatches {
		r.endAt(a.Attempt)
	}
}

// endAt gives up every attempt after n.
func (r *search) endAt(n int) {
	r.last = min(r.last, n)
	for _, a := range r.open {
		if a.Attempt > n {
			a.cancel()
		}
	}
}

// collect moves finished attempts into the result, in order.
func (r *search) collect() {
	for len(r.open) > 0 && r.open[0].done && r.open[0].Attempt <= r.last {
		a := r.open[0]
		a.cancel()
		if a.err != nil {
			r.err = fmt.Errorf("%s attempt %d: %w", a.Stage, a.Attempt, a.err)
			return
		}
		r.open = r.open[1:]
		r.result.Candidates = append(r.result.Candidates, a.Candidate)
		r.log().Debug("candidate", "bug", r.Task.Bug, "stage", a.Stage, "attempt", a.Attempt, "outcome", a.Outcome, "detail", a.Detail)
	}
}

// warm tells the judge, once, how many patches may come from attempt n on.
func (r *search) warm(n int) {
	if r.Judge != nil && !r.warmed {
		r.warmed = true
		r.Judge.Expect(r.plan.Attempts - n + 1)
	}
}

// resuming reports whether the stage has run before, and so may need no container.
func (r *search) resuming() bool {
	if r.Memory == nil {
		return false
	}
	found, err := r.Memory.Load(memoryKey("exchange", r.plan.Stage, 1), &struct{}{})
	return err == nil && found
}

func (r *search) progress(format string, args ...any) {
	if r.Progress != nil {
		r.Progress(fmt.Sprintf(format, args...))
	}
}

func (c Candidate) plausible() bool { return c.Outcome == string(judge.Plausible) }

// sumUp derives the rest of the result from its candidates.
func (r *Result) sumUp() {
	counts := map[string]int{}
	for _, c := range r.Candidates {
		counts[c.Outcome]++
		r.PromptTokens += c.PromptTokens
		r.ReplyTokens += c.ReplyTokens
		if c.plausible() && !r.Repaired {
			r.Repaired, r.Patch = true, c.Diff
		}
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	r.Detail = cmp.Or(strings.Join(parts, ", "), "no candidates")
	if counts[NotJudged] > 0 {
		r.Detail += "; no patch was judged, because the bug's tests are not at hand"
	}
}
