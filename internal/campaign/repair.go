package campaign

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/images"
	"drydock/internal/runs"
	"drydock/internal/store"
)

// Plan says how bugs are repaired.
type Plan struct {
	Strategy agents.Strategy
	Settings agents.Settings
	// Models are those of the run's manifest, in its order. A strategy without a
	// model has one that is nil.
	Models []agents.Model
}

// Repaired is one bug's result for one model. Its candidates can be read from Slot.
type Repaired struct {
	runs.Result
	Slot runs.Slot
}

// Repair runs the strategy on every bug with every model.
//
// A server that changes models loads each anew, so the models take turns: the next
// one's bugs are built and opened early, but its requests wait for the last one's end.
func (c *Campaign) Repair(ctx context.Context, plan Plan, emit func(Repaired) error) error {
	total := len(plan.Models) * len(c.Bugs)
	c.Progress.Expect(total, "bugs")
	r := &repairer{Campaign: c, plan: plan, builds: map[*bench.Bug]*build{}}
	for _, bug := range c.Bugs {
		r.builds[bug] = &build{}
	}
	ready := make(chan struct{})
	close(ready)
	for _, model := range plan.Models {
		t := &turn{model: model, begun: ready, ended: make(chan struct{})}
		t.left.Store(int64(len(c.Bugs)))
		r.turns, ready = append(r.turns, t), t.ended
	}
	out := newOrdered(emit)
	// Two more than the judge runs: one bug with the model, and the next being built.
	return out.finish(each(ctx, total, c.Jobs+2, func(ctx context.Context, i int) error {
		m := i / len(c.Bugs)
		rec := c.newRecord(c.Run.Manifest.Models[m], c.Bugs[i%len(c.Bugs)])
		if err := r.repair(ctx, rec, r.turns[m]); err != nil {
			return err
		}
		r.turns[m].leave()
		c.Progress.Advance()
		return out.put(i, Repaired{Result: rec.Result, Slot: rec.slot})
	}))
}

type repairer struct {
	*Campaign
	plan   Plan
	turns  []*turn
	builds map[*bench.Bug]*build
}

// build lets one model at a time prepare a bug, and spares the others a failed build.
type build struct {
	sync.Mutex
	err error
}

func (r *repairer) prepareOnce(ctx context.Context, bug *bench.Bug) (*images.Environment, error) {
	b := r.builds[bug]
	b.Lock()
	defer b.Unlock()
	defer r.Progress.End(bug.ID)
	var env *images.Environment
	if b.err == nil {
		env, b.err = r.Prepare(ctx, bug)
	}
	return env, b.err
}

func (r *repairer) repair(ctx context.Context, rec *record, t *turn) error {
	stored, err := rec.settled()
	if err != nil {
		return err
	}
	if stored != nil {
		rec.Result = *stored
		return nil
	}
	env, err := rec.prepare(ctx, r.prepareOnce)
	if err != nil {
		return err
	}
	var result agents.Result
	if env != nil {
		start := time.Now()
		result, err = r.attempt(ctx, rec, env, t)
		rec.Timing["repair"] = time.Since(start).Seconds()
		if err == nil {
			rec.Detail = result.Detail
		} else if err := rec.fail(ctx, err); err != nil {
			return err
		}
	}
	return rec.keep(result)
}

func (r *repairer) attempt(ctx context.Context, rec *record, env *images.Environment, t *turn) (agents.Result, error) {
	locations, fromFix, err := env.Recipe.Suspects()
	if err != nil {
		return agents.Result{}, err
	}
	name := rec.Bug
	if len(r.turns) > 1 {
		name += " with " + rec.Model
	}
	defer r.Progress.End(name)
	setup := agents.Setup{
		Task: agents.Task{
			Bug: rec.Bug, Language: rec.Language, Report: rec.bug.Report, Facts: rec.Facts,
			Tree: env.Recipe.Tree, Locations: locations, FromFix: fromFix,
		},
		Memory: memory{rec.slot}, Settings: r.plan.Settings, Log: r.Log.With("bug", rec.Bug, "model", rec.Model),
		Progress: func(step string) { r.Progress.Step(name, step) },
	}
	if t.model != nil {
		setup.Model = t
	}
	if !env.Untested {
		session := r.Open(env)
		defer r.closeSession(rec.bug, session)
		setup.Judge, setup.Task.Failures = session, env.Admission.Failures
	}
	return r.plan.Strategy.Repair(ctx, setup)
}

// keep stores a strategy's result: the diff first, as the result's file names it.
func (r *record) keep(result agents.Result) error {
	r.Repaired, r.Localization = result.Repaired, result.Localization
	r.PromptTokens, r.ReplyTokens = result.PromptTokens, result.ReplyTokens
	for _, l := range result.Locations {
		r.Locations = append(r.Locations, runs.Location(l))
	}
	for _, c := range result.Candidates {
		r.Outcomes[c.Outcome]++
	}
	if result.Repaired {
		r.Patch = filepath.Base(r.slot.PatchPath())
		if err := store.Write(r.slot.PatchPath(), []byte(result.Patch)); err != nil {
			return err
		}
	}
	return r.write(func(yield func(any, error) bool) {
		for _, c := range result.Candidates {
			if !yield(c, nil) {
				return
			}
		}
	})
}

// maxFaults is how many requests in a row may fail, each after its own retries,
// before the server counts as dead.
const maxFaults = 3

// turn is one model's share of a campaign.
type turn struct {
	model        agents.Model
	begun, ended chan struct{}
	left, faults atomic.Int64
}

// leave says that one more bug is done with the model.
func (t *turn) leave() {
	if t.left.Add(-1) == 0 {
		close(t.ended)
	}
}

func (t *turn) Chat(ctx context.Context, req llm.Request) (llm.Reply, error) {
	select {
	case <-t.begun:
	case <-ctx.Done():
		return llm.Reply{}, ctx.Err()
	}
	reply, err := t.model.Chat(ctx, req)
	switch {
	case err == nil:
		t.faults.Store(0)
	case ctx.Err() != nil || errors.Is(err, llm.ErrPromptTooLong):
	case t.faults.Add(1) >= maxFaults:
		err = halt{fmt.Errorf("%d requests in a row have failed: %w", maxFaults, err)}
	}
	return reply, err
}
