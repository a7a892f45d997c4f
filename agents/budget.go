package agents

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// ErrBudget means that the bug has reached one of its caps. A strategy may return it,
// wrapped or not, with the Result so far: to Run it is no error.
var ErrBudget = errors.New("the bug's budget is spent")

// The caps of a budget, as Result.Stopped names them.
const (
	PatchCap = "patches"
	TokenCap = "tokens"
	TimeCap  = "time"
)

// usage is what some work cost. Time is the working time that the model and the judge
// report and Memory keeps, never a wait for one's turn: so a cap falls at the same
// attempt whatever the number of jobs, and again in a resumed or replayed run.
type usage struct {
	patches, tokens int
	time            time.Duration
}

func (u *usage) add(v usage, sign int) {
	u.patches += sign * v.patches
	u.tokens += sign * v.tokens
	u.time += time.Duration(sign) * v.time
}

// reached names the first of the caps that u has reached, if any. A cap of 0 is none.
func (u usage) reached(caps usage) string {
	switch {
	case caps.patches > 0 && u.patches >= caps.patches:
		return PatchCap
	case caps.tokens > 0 && u.tokens >= caps.tokens:
		return TokenCap
	case caps.time > 0 && u.time >= caps.time:
		return TimeCap
	}
	return ""
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// ledger is one bug's account: what was spent, on which steps, and which drafts were seen.
type ledger struct {
	mu   sync.Mutex
	caps usage
	// kept is the work that is part of the result. ahead is that of attempts which are
	// still open, and may yet be left out.
	kept  page
	ahead usage
	// stopped is the cap that first refused some work.
	stopped string
	// drafts gives the first candidate with each Plan.Key.
	drafts map[string]Candidate
	// made holds the functions of Once.
	made sync.Map
}

// page is a part of the account.
type page struct {
	usage
	steps []Step
	// torn is set once the page of an attempt has been kept or dropped.
	torn bool
}

func newLedger(s Settings) *ledger {
	return &ledger{caps: usage{patches: s.Patches, tokens: s.Tokens, time: s.Time}, drafts: map[string]Candidate{}}
}

// account returns the ledger. Outside Run there is none, and nothing is capped.
func (s Setup) account() *ledger {
	if s.ledger == nil {
		return newLedger(Settings{})
	}
	return s.ledger
}

type pageKey struct{}

// pageOf returns the page of the attempt that ctx belongs to, or nil.
func pageOf(ctx context.Context) *page {
	p, _ := ctx.Value(pageKey{}).(*page)
	return p
}

// enter books some work on p, or as kept if p is nil.
func (l *ledger) enter(p *page, u usage, steps ...Step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case p == nil:
		l.keep(u, steps)
	case !p.torn:
		p.add(u, 1)
		l.ahead.add(u, 1)
		p.steps = append(p.steps, steps...)
	}
}

func (l *ledger) keep(u usage, steps []Step) {
	for _, step := range steps {
		step.After = l.kept.patches
		l.kept.steps = append(l.kept.steps, step)
	}
	l.kept.add(u, 1)
}

// settle ends an attempt's page, which becomes part of the result or is forgotten.
func (l *ledger) settle(p *page, keep bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p.torn {
		return
	}
	p.torn = true
	l.ahead.add(p.usage, -1)
	if keep {
		l.keep(p.usage, p.steps)
	}
}

// spent returns the work that is kept, and that together with what runs ahead.
func (l *ledger) spent() (kept, all usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all = l.kept.usage
	all.add(l.ahead, 1)
	return l.kept.usage, all
}

// refuse returns ErrBudget, and notes why, if the kept work has reached one of caps.
func (l *ledger) refuse(caps usage) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	reached := l.kept.reached(caps)
	if reached == "" {
		return nil
	}
	if l.stopped == "" {
		l.stopped = l.kept.reached(l.caps) // The end of a Share is not the bug's.
	}
	return fmt.Errorf("%w: it has reached its cap on %s", ErrBudget, reached)
}

func (l *ledger) draft(key string) (Candidate, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c, ok := l.drafts[key]
	return c, ok
}

func (l *ledger) noteDraft(key string, c Candidate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.drafts[key]; !ok && key != "" {
		l.drafts[key] = c
	}
}

// Spent returns ErrBudget if the bug has reached a cap, so that a strategy can spare
// itself the work of preparing a request that would be refused.
func (s Setup) Spent() error { return s.account().refuse(s.caps()) }

// Share returns a Setup for one of several runs of a strategy on a bug. It has its own
// Scope, and at most so many of the patches that are left (0: all of them).
func (s Setup) Share(scope string, patches int) Setup {
	s.Scope = scope
	if patches > 0 {
		kept, _ := s.account().spent()
		s.Settings.Patches, s.lastPatch = patches, kept.patches+patches
	}
	return s
}

func (s Setup) caps() usage {
	caps := s.account().caps
	if s.lastPatch > 0 && (caps.patches == 0 || s.lastPatch < caps.patches) {
		caps.patches = s.lastPatch
	}
	return caps
}

// Once returns what build gave the first time that the bug's work asked for this name.
// It is for what is costly and the same throughout, such as an index.
func Once[T any](s Setup, name string, build func() (T, error)) (T, error) {
	once, _ := s.account().made.LoadOrStore(name, sync.OnceValues(build))
	return once.(func() (T, error))()
}

// Left is what remains of a bug's budget. A field is negative where there is no cap.
type Left struct {
	Patches, Tokens int
	Time            time.Duration
}

// Left returns what the finished work has left of the budget.
func (s Setup) Left() Left {
	caps := s.caps()
	kept, _ := s.account().spent()
	return Left{left(caps.patches, kept.patches), left(caps.tokens, kept.tokens), left(caps.time, kept.time)}
}

func left[N int | time.Duration](limit, used N) N {
	if limit == 0 {
		return -1
	}
	return max(limit-used, 0)
}

// Charge counts time that the strategy spent on work of its own against the budget.
// The figure must be the same when the bug is done again: keep it with Remember.
func (s Setup) Charge(ctx context.Context, d time.Duration) {
	s.account().enter(pageOf(ctx), usage{time: d})
}

// stageOf returns the stage that a step's tokens are counted under.
func stageOf(step string) string {
	stage, _, _ := strings.Cut(step, "-")
	return stage
}
