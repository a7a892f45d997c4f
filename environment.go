package drydock

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"drydock/agents"
	"drydock/bench"
	"drydock/images"
	"drydock/sandbox/judge"
)

// ErrNotAdmitted is returned, with the reason, for the patches of a bug that cannot judge any.
var ErrNotAdmitted = errors.New("not admitted")

// ErrClosed is returned by an Environment that has been closed.
var ErrClosed = errors.New("the environment is closed")

// Environment is a prepared bug. Its image is safe from pruning and eviction until Close.
// It is safe for concurrent use.
type Environment struct {
	*images.Environment
	harness *Harness

	mu sync.Mutex
	// session is opened for the first patch.
	session *judge.Session
	closed  bool
}

// Prepare builds and admits a bug's image, unless that has been done. The bug may be one of
// Select, or the caller's own. That it is not admitted is a result, with the reason in
// Admission. An error means that this could not be found out.
//
// The context bounds only this call.
func (h *Harness) Prepare(ctx context.Context, bug *bench.Bug) (*Environment, error) {
	env, err := h.builder.Acquire(ctx, bug)
	if err != nil {
		return nil, err
	}
	return &Environment{Environment: env, harness: h}, nil
}

// Session returns what judges the bug's patches, and also gives coverage and a shell.
// It ends with the Environment.
func (e *Environment) Session() (*judge.Session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.closed:
		return nil, ErrClosed
	case !e.Admission.Admitted:
		return nil, fmt.Errorf("%s is %w: %s", e.Bug.ID, ErrNotAdmitted, e.Admission.Reason)
	case e.session == nil:
		e.session = e.harness.judge.Open(e.Subject, e.Admission)
	}
	return e.session, nil
}

// Validate judges a unified diff. A bad patch is a verdict. An error means that there is none.
func (e *Environment) Validate(ctx context.Context, diff []byte) (judge.Verdict, error) {
	session, err := e.Session()
	if err != nil {
		return judge.Verdict{}, err
	}
	return session.Validate(ctx, diff)
}

// Gold judges the reference fix, or returns judge.ErrNoFix.
func (e *Environment) Gold(ctx context.Context) (judge.Verdict, error) {
	session, err := e.Session()
	if err != nil {
		return judge.Verdict{}, err
	}
	return session.Gold(ctx)
}

// Setup returns what a strategy needs of the bug: its Task, the judge and the probe. Add a
// model and settings, and give it to agents.Run. If the bug has hidden tests, that judge does
// not know them: give the result's Submission to Validate afterwards.
func (e *Environment) Setup() (agents.Setup, error) {
	session, err := e.Session()
	if err != nil {
		return agents.Setup{}, err
	}
	task, err := agents.NewTask(e.Bug, e.Recipe, e.Admission.Failures)
	if err != nil {
		return agents.Setup{}, err
	}
	h := e.harness
	s := agents.Setup{Task: task, Settings: agents.Settings{Jobs: h.info.Jobs}, CacheDir: h.opts.CacheDir, Log: h.opts.Log}
	return s.JudgedBy(session), nil
}

// Close ends the bug's containers and releases its image. It may be called more than once.
func (e *Environment) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.Release()
	session := e.session
	e.session, e.closed = nil, true
	if session == nil {
		return nil
	}
	return session.Close()
}
