package campaign

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"drydock/agents"
	"drydock/bench"
	"drydock/cmd/internal/runs"
	"drydock/images"
	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/sandbox/judge"
)

// record gathers one bug's result for one model.
type record struct {
	runs.Result
	bug  *bench.Bug
	slot runs.Slot
	// pinned is set once the bug is prepared.
	pinned pin
	// original is set in a replay.
	original *original
}

func (c *Campaign) newRecord(model runs.Model, bug *bench.Bug) *record {
	r := &record{bug: bug, slot: c.Run.Slot(model, bug.ID), Result: runs.Result{
		Version: runs.Version, Bug: bug.ID, Language: bug.Language, Model: model.Name, Strategy: c.Run.Manifest.Strategy,
		Status: runs.Done, Facts: bug.Facts, Outcomes: map[string]int{}, Timing: map[string]float64{},
	}}
	r.Story.Report = bug.Report
	if bug.Size != nil {
		if size, err := bug.Size(); err == nil {
			r.Size = size.Classes()
		}
	}
	return r
}

// settled returns the stored result, unless there is none or it is to be done again.
func (r *record) settled() (*runs.Result, error) {
	stored, err := r.slot.Read(nil)
	if err != nil || stored == nil || stored.Status == runs.Failed {
		return nil, err
	}
	return stored, nil
}

// fail records err as the bug's own, or returns it if the campaign must stop.
func (r *record) fail(ctx context.Context, err error) error {
	if err := stops(ctx, err); err != nil {
		return err
	}
	r.Status, r.Detail = runs.Failed, describe(err)
	return nil
}

// prepare returns the bug's environment, or nil if the record says why there is no
// work to do on it.
func (r *record) prepare(ctx context.Context, prepare Prepare) (*images.Environment, error) {
	start := time.Now()
	env, err := prepare(ctx, r.bug)
	r.Timing["prepare"] = time.Since(start).Seconds()
	if err != nil {
		return nil, r.fail(ctx, err)
	}
	r.Image, r.Platform, r.Runtime, r.Untested = env.Image, env.Platform, env.Runtime, env.Untested
	if env.Recipe != nil && env.Recipe.Fix != nil {
		r.Story.Reference = string(env.Recipe.Fix)
		if size, err := env.Recipe.Size(); err == nil {
			r.Size = size.Classes()
		}
	}
	if !env.Untested && !env.Admission.Admitted {
		r.Status, r.Detail = runs.NotAdmitted, clean.Text(env.Admission.Reason)
		return nil, nil
	}
	r.Admitted = !env.Untested
	if err := r.pin(env); err != nil {
		return nil, r.fail(ctx, err)
	}
	failures := r.pinned.Failures
	if env.Recipe.Tests.Hidden != nil {
		failures, r.Resolved = env.Admission.Failures, new(false)
	}
	if len(failures) > 0 {
		r.Story.Failures, err = json.Marshal(failures[:min(len(failures), storyFailures)])
	}
	return env, err
}

const (
	pinKey = "environment"
	// storyFailures is how many of the trigger tests' failures a result shows.
	storyFailures = 10
)

// pin is what stored steps depend on.
type pin struct {
	Image string `json:"image"`
	Tree  string `json:"tree"`
	Tests string `json:"tests"`
	view
}

// view is what a strategy was told besides the tree, for a replay to tell it again.
type view struct {
	Report    string            `json:"report,omitempty"`
	Facts     map[string]string `json:"facts,omitempty"`
	Locations []bench.Location  `json:"locations,omitempty"`
	FromFix   bool              `json:"from_fix,omitempty"`
	// A test's output can differ from one admission to the next, so a resumed run too
	// keeps to the Failures that it first saw.
	Failures []judge.Failure `json:"failures,omitempty"`
}

// pin keeps a resumed run from mixing steps that were taken on different code or tests.
func (r *record) pin(env *images.Environment) error {
	now, before := pin{Image: env.Image, Tree: env.Recipe.Tree.Digest(), view: view{Report: r.bug.Report, Facts: r.bug.Facts}}, pin{}
	task, _ := agents.NewTask(r.bug, env.Recipe, env.Admission.Failures) // Only a strategy needs it, and is told of a fault.
	now.Locations, now.FromFix = task.Locations, task.FromFix
	if !env.Untested {
		now.Tests, now.Failures = store.Key(env.Admission.Tests, env.Admission.Triggers), task.Failures
	}
	found, err := r.slot.Load(pinKey, &before)
	switch {
	case err != nil:
		return halt{err}
	case found && before.Image == now.Image && before.Tree == now.Tree && before.Tests == now.Tests:
		now.Failures = before.Failures
	case found && r.slot.Steps() > 1:
		return fmt.Errorf("the bug's code, image or admitted tests have changed since the run began; start a new run, or delete %s to do this bug afresh", r.slot.StepsDir())
	}
	r.pinned = now
	if found && store.Key(now) == store.Key(before) {
		return nil
	}
	return memory{r.slot}.Save(pinKey, now)
}

func (r *record) write(candidates iter.Seq2[any, error]) error {
	for _, seconds := range r.Timing {
		r.Seconds += seconds
	}
	return r.slot.Write(r.Result, candidates)
}

// memory is a slot whose faults stop the campaign: nothing can be kept without it.
type memory struct{ slot runs.Slot }

func (m memory) Load(key string, v any) (bool, error) {
	found, err := m.slot.Load(key, v)
	if err != nil {
		return false, halt{err}
	}
	return found, nil
}

func (m memory) Save(key string, v any) error {
	if err := m.slot.Save(key, v); err != nil {
		return halt{err}
	}
	return nil
}
