package agents

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/sandbox/judge"
)

// ErrNoWorkspace means that the bug has no image to work in.
var ErrNoWorkspace = errors.New("there is no workspace, as the bug's tests are not at hand")

// Workbench is a workspace whose actions Memory keeps. Work that is done again gets the same
// answers and the same tree, and needs a container only from its first new action on.
type Workbench struct {
	setup     Setup
	name      string
	workspace *judge.Workspace
	actions   int
	// submitted is the last candidate that was judged.
	submitted Candidate
}

// Workbench returns a new one, which the caller closes. The name tells it from the bug's others,
// and must be safe in a file name.
func (s Setup) Workbench(name string) (*Workbench, error) {
	if s.NewWorkspace == nil {
		return nil, ErrNoWorkspace
	}
	return &Workbench{setup: s, name: name, workspace: s.NewWorkspace()}, nil
}

// Do carries out an action, whose time counts against the budget.
func (w *Workbench) Do(ctx context.Context, a judge.Action) (judge.Observation, error) {
	s, isNew := w.setup, false
	w.actions++
	o, err := Remember(s, s.key("action", w.name, w.actions), a, func() (judge.Observation, error) {
		if isNew = true; s.Replay {
			return judge.Observation{}, fmt.Errorf("an action in the workspace: %w", ErrNotStored)
		}
		return w.workspace.Do(ctx, a)
	})
	if err == nil && !isNew {
		err = w.workspace.Redo(o.Delta)
	}
	s.Charge(ctx, duration(o.Seconds))
	return o, err
}

// File returns a file of the tree as it is now.
func (w *Workbench) File(path string) (data []byte, exists bool) { return w.workspace.File(path) }

// State is the same whenever the patch would be.
func (w *Workbench) State() string {
	diff, _ := w.workspace.Patch()
	return store.Key(diff)
}

// Submitted is what came of submitting a workbench's changes.
type Submitted struct {
	// Candidate has no Outcome if no source has changed.
	Candidate
	// Again is set if the patch is the one that was submitted last. It is then no new candidate.
	Again bool
	// Text tells the agent.
	Text string
}

// IsNew reports whether there is a candidate to add to the result.
func (s Submitted) IsNew() bool { return s.Outcome != "" && !s.Again }

// Submit completes c with the work so far, less all that a patch may not touch, and has it judged in
// a fresh container. Work that is in hand is judged even when the time has run out.
func (w *Workbench) Submit(ctx context.Context, c Candidate) (s Submitted, err error) {
	diff, dropped := w.workspace.Patch()
	c.Diff, c.Notes = string(diff), append(c.Notes, dropped...)
	switch c.Diff {
	case "":
		s.Text = "There is nothing to submit: no source file has changed."
	case w.submitted.Diff:
		s = Submitted{Candidate: w.submitted, Again: true, Text: "This patch was submitted before. " + w.feedback(w.submitted)}
	default:
		if s.Candidate, err = w.setup.TryLast(ctx, c); err != nil {
			return Submitted{}, err
		}
		w.submitted, s.Text = s.Candidate, w.feedback(s.Candidate)
	}
	s.Text = strings.Join(append([]string{s.Text}, dropped...), "\n")
	return s, nil
}

func (w *Workbench) feedback(c Candidate) string {
	text := feedback(*c.Verdict)
	switch {
	case !w.setup.Task.Blind:
	case c.Plausible():
		text = "The patch breaks none of the tests at hand. Hidden tests will grade it."
	case c.Outcome == string(judge.Regression):
		text += "\n\nIf the report asks for the behaviour that these tests reject, submit the same patch again, and it stands."
	}
	return text
}

// Close removes the container.
func (w *Workbench) Close() error { return w.workspace.Close() }

// feedback tells an agent what became of a patch, without what would differ from run to run.
func feedback(v judge.Verdict) string {
	const failures, traceBytes = 3, 2000
	text := fmt.Sprintf("%s: %s", v.Outcome, Scrub(v.Detail))
	for _, d := range v.Diagnostics[:min(len(v.Diagnostics), failures)] {
		text += fmt.Sprintf("\n%s:%d: %s", d.File, d.Line, d.Message)
	}
	for _, f := range v.Failures[:min(len(v.Failures), failures)] {
		text += "\n\n" + f.Test + "\n" + clean.Cut(Scrub(strings.TrimSpace(f.Message+"\n"+f.Trace)), traceBytes)
	}
	return text
}
