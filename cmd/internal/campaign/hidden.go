package campaign

import (
	"context"
	"fmt"

	"drydock/agents"
	"drydock/cmd/internal/runs"
	"drydock/images"
	"drydock/internal/store"
	"drydock/sandbox/judge"
)

// reveal shows a strategy what the user has asked for of a bug with hidden tests, and labels the result.
func (r *repairer) reveal(rec *record, env *images.Environment, s agents.Setup, session Session) (_ agents.Setup, err error) {
	if env.Recipe.Tests.Hidden == nil {
		return s, nil
	}
	if r.plan.ShowHiddenTests {
		rec.Saw = append(rec.Saw, runs.SawHiddenTests)
		s.Task.Tree, s.Task.Failures, s.Judge = env.Subject.GradedTree(), env.Admission.Failures, session
		s.Task.Blind = false
		if own, ok := session.(*judge.Session); ok {
			s.Probe, s.NewWorkspace = own, func() *judge.Workspace { return own.Workspace(judge.WorkspaceOptions{HiddenTests: true}) }
		}
	}
	if r.plan.Settings.Probe.Locate == agents.Perfect {
		rec.Saw = append(rec.Saw, runs.SawFixLocation)
		s.Task.Locations, s.Task.FromFix, err = env.Recipe.Suspects()
	}
	return s, err
}

// grades reports whether a bug's verdict is still to come when its strategy has ended.
func (r *repairer) grades(env *images.Environment) bool {
	return env.Recipe.Tests.Hidden != nil && !r.plan.ShowHiddenTests
}

// handIn has the hidden tests judge the one patch that a strategy has come to, if there is one.
// After an error, the strategy's own or another, nothing is kept that only the tests at hand have passed.
func (r *record) handIn(ctx context.Context, s agents.Setup, session Session, result agents.Result, fault error) (agents.Result, error) {
	submission := result.Submission()
	if submission < 0 {
		return result, fault
	}
	if fault != nil {
		return agents.Result{}, fault
	}
	s.Tell("grading the patch with the hidden tests")
	diff := []byte(result.Candidates[submission].Diff)
	// A replay does not look for this verdict in its original.
	v, err := agents.Remember(agents.Setup{Memory: memory{r.slot}}, "graded", store.Key(diff), func() (judge.Verdict, error) {
		return session.Validate(ctx, diff)
	})
	if err != nil {
		return agents.Result{}, fmt.Errorf("grade the patch: %w", err)
	}
	result.Grade(submission, v)
	return result, nil
}
