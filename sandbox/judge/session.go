package judge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"drydock/internal/clean"
	"drydock/internal/patch"
	"drydock/internal/store"
)

// ErrNoFix means that the bug has no reference fix.
var ErrNoFix = errors.New("the bug has no reference fix")

// Session judges patches for one bug. It is safe for concurrent use.
type Session struct {
	judge     *Judge
	subject   Subject
	admission *Admission
	policy    *policy
	protected func() []string
	pool      *pool
	screens   *screenPool
	cache     *verdicts
	ledger    *ledger
	controls  *controls
	// suspicion is set only in a view of the session that judges one patch; see amended.
	suspicion *suspicion
	// isBlind is set only in a view that lacks the hidden tests.
	isBlind bool
}

// Open returns a session, which starts no container until patches come or are expected.
func (j *Judge) Open(subject Subject, a *Admission) *Session {
	subject = subject.reaching(a.Listed != nil && a.Listed.Beyond)
	s := &Session{judge: j, subject: subject, admission: a, policy: newPolicy(subject, a.TestFiles, a.Libraries)}
	s.protected = sync.OnceValue(s.policy.protected)
	s.ledger, s.controls = j.ledgerOf(subject, a.SetAside), newControls()
	s.cache = &verdicts{
		judge: j, ledger: s.ledger, pending: map[string]chan struct{}{},
		scope: store.Key(subject.key, subject.recipe.Fix, a.Tests, a.First, a.Triggers, a.Touched, a.Shortcuts, j.opts.Limits, j.opts.Timeout, j.opts.Runtime),
	}
	s.pool = newPool(j, func(ctx context.Context, hurry bool) (*runner, error) {
		u := subject.setup(s.driver())
		// The full stage of a Python bug loads everything itself, as admission did.
		if !j.opts.Plain && len(a.Shortcuts.Triggers) > 0 {
			u.Warm, u.Hurry, u.Preload = true, hurry, a.Shortcuts.Preload
		}
		return j.start(ctx, subject, u)
	})
	s.screens = newScreenPool(j, s.pool, s.startScreen, s.checkScreening)
	if !s.canScreen() {
		s.screens.close()
	}
	return s
}

func (s *Session) driver() string {
	if s.judge.opts.Plain || s.admission.Shortcuts.Driver == "" {
		return s.subject.recipe.Tests.Driver
	}
	return s.admission.Shortcuts.Driver
}

// Expect says that about n more patches are coming, so that containers can be made
// ready for them meanwhile.
func (s *Session) Expect(n int) {
	if s.admission.Admitted && !s.judge.opts.Plain {
		s.screens.expect(n)
	}
}

// Close gives up the waiting containers. No call may be under way.
func (s *Session) Close() error {
	s.screens.close()
	s.pool.close()
	return nil
}

// Validate judges a diff against the buggy tree.
func (s *Session) Validate(ctx context.Context, diff []byte) (Verdict, error) {
	return s.validate(ctx, diff, func() (change, *refusal) { return s.read(diff) })
}

// Gold judges the reference fix, less any changes to tests and build files.
func (s *Session) Gold(ctx context.Context) (Verdict, error) {
	if len(s.subject.recipe.Fix) == 0 {
		return Verdict{}, ErrNoFix
	}
	return s.validate(ctx, s.subject.recipe.Fix, s.policy.readFix)
}

func (s *Session) read(diff []byte) (change, *refusal) {
	if s.judge.opts.SourceOnly {
		return s.policy.read(diff, sourceOnly)
	}
	return s.policy.read(diff, dropping{tests: s.judge.opts.IgnoreTestEdits})
}

func (s *Session) validate(ctx context.Context, diff []byte, read func() (change, *refusal)) (v Verdict, err error) {
	if !s.admission.Admitted {
		return Verdict{}, fmt.Errorf("the bug is not admitted: %s", s.admission.Reason)
	}
	host := timing{}
	began := time.Now()
	c, refused := read()
	began = host.lap("apply", began)
	usedPool := false
	run := func() (Verdict, error) {
		if !s.judge.opts.Plain {
			v, broken := s.parse(c.tested)
			host.lap("parse", began)
			if broken {
				return v, nil
			}
		}
		usedPool = true
		if v, rejected := s.screenAmended(ctx, c.tested, host); rejected {
			return v, nil
		}
		return s.runConfirmed(ctx, c.tested)
	}
	switch {
	case refused != nil:
		v = Verdict{Outcome: refused.outcome, Stage: refused.stage, Detail: refused.detail}
	case s.judge.opts.Plain:
		v, err = run()
	default:
		v, err = s.cache.once(ctx, patch.Format(c.tested), run)
	}
	if !usedPool {
		s.screens.pass()
	}
	if err != nil {
		return Verdict{}, err
	}
	maps.Copy(host, v.Timing)
	if v.Outcome == CompileFailed {
		v.Detail += s.policy.explainCompileFailure(c, v.Diagnostics)
	}
	v.Detail = clean.Line(v.Detail, 600)
	v.Diff, v.Notes = string(patch.Format(c.files)), slices.Concat(c.notes, v.Notes)
	if v.Outcome == Plausible {
		began = time.Now()
		s.flag(&v, c.tested)
		host.lap("apply", began)
	}
	if s.subject.hidden != nil {
		if err := s.resolve(ctx, diff, &v, host); err != nil {
			return Verdict{}, err
		}
	}
	v.Timing, v.Seconds = host.rounded()
	return v, nil
}

// timing holds the seconds spent on each step.
type timing map[string]float64

// lap charges the time since a moment to a step, and returns the present.
func (t timing) lap(step string, since time.Time) time.Time {
	now := time.Now()
	t[step] += now.Sub(since).Seconds()
	return now
}

// rounded returns the steps and their sum, to a tenth of a millisecond.
func (t timing) rounded() (steps map[string]float64, total float64) {
	round := func(seconds float64) float64 { return math.Round(seconds*1e4) / 1e4 }
	steps = make(map[string]float64, len(t))
	for step, seconds := range t {
		steps[step] = round(seconds)
		total += seconds
	}
	return steps, round(total)
}
