package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"sync"
	"time"

	"drydock/agents"
	"drydock/bench"
	"drydock/cmd/internal/runs"
	"drydock/images"
	"drydock/internal/store"
)

// Plan says how bugs are repaired.
type Plan struct {
	Strategy agents.Strategy
	Settings agents.Settings
	// Models are those of the run's manifest, in its order. A strategy without a
	// model has one that is empty.
	Models []agents.Peer
	// Others and Embedder are there if the strategy needs them.
	Others   map[string]agents.Peer
	Embedder agents.Embedder
	// CacheDir holds indexes and analyses.
	CacheDir string
	// ShowHiddenTests lets the strategy read and run a bug's hidden tests, as if they were its own.
	ShowHiddenTests bool
	// Replay, if set, is the run whose stored replies take the place of the models'.
	Replay *runs.Run
}

// Budget returns the caps on each bug, with the strategy's own default for patches.
func (p Plan) Budget() *runs.Budget {
	return &runs.Budget{Patches: cmp.Or(p.Settings.Patches, p.Strategy.Patches), Tokens: p.Settings.Tokens, Seconds: p.Settings.Time.Seconds()}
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
	r := &repairer{Campaign: c, plan: plan, turns: newTurns(plan, len(c.Bugs)), builds: map[*bench.Bug]*build{}}
	for _, bug := range c.Bugs {
		r.builds[bug] = &build{}
	}
	out := newOrdered(emit)
	// Two more than the judge runs: one bug with the model, and the next being built.
	return out.finish(each(ctx, total, c.Jobs+2, func(ctx context.Context, i int) error {
		m := i / len(c.Bugs)
		rec := c.newRecord(c.Run.Manifest.Models[m], c.Bugs[i%len(c.Bugs)])
		stored, err := rec.settled()
		advance := c.Progress.Advance
		if stored != nil {
			rec.Result, advance = *stored, c.Progress.Recall
		} else if err == nil {
			err = r.repair(ctx, rec, r.turns[m])
		}
		if err != nil {
			return err
		}
		r.turns[m].leave()
		if rec.Repaired {
			c.Progress.Tally("repaired")
		}
		if rec.Status == runs.Failed {
			c.Progress.Tally("in error")
		}
		advance()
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
	if err := r.awaitTurn(ctx, t); err != nil {
		return err
	}
	caps := r.plan.Settings
	rec.Budget = r.plan.Budget()
	if r.plan.Replay != nil {
		var err error
		rec.Replay = &runs.Replay{Differences: []runs.Difference{}}
		if rec.original, err = readOriginal(r.plan.Replay, rec); err != nil {
			rec.Status, rec.Detail = runs.Failed, describe(err)
			return rec.keep(agents.Result{})
		}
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
		if (result.Localization == agents.Covered || result.Localization == agents.Worded) && caps.Patches == 0 { // Each suspect gets at least one.
			rec.Budget.Patches = max(rec.Budget.Patches, cmp.Or(caps.Probe.Suspects, agents.DefaultSuspects))
		}
		rec.match(env.Recipe, result.Candidates)
	} else if rec.original != nil {
		rec.original.compareAdmission(rec)
	}
	return rec.keep(result)
}

func (r *repairer) attempt(ctx context.Context, rec *record, env *images.Environment, t *turn) (agents.Result, error) {
	if rec.original != nil {
		env = rec.original.withItsTests(env)
	}
	setup, session, err := r.setup(r.plan, rec.bug, env)
	if err != nil {
		return agents.Result{}, err
	}
	defer r.closeSession(rec.bug, session)
	name := rec.Bug
	if len(r.turns) > 1 {
		name += " with " + rec.Model
	}
	defer r.Progress.End(name)
	setup.Model, setup.Info, setup.Others = t.Model, t.Info, t.others
	setup.Memory, setup.Log = memory{rec.slot}, setup.Log.With("model", rec.Model)
	setup.Progress = func(step string) { r.Progress.Step(name, step) }
	if rec.original != nil {
		result, err := r.replay(ctx, rec, env, setup, session)
		rec.Replay.Notes = append(rec.Replay.Notes, rec.original.setAsideNotes(result.Candidates)...)
		return result, err
	}
	setup.Task.Failures = rec.pinned.Failures
	setup.Analyses = pinnedShelf{Memory: setup.Analyses, setup: setup}
	if setup, err = r.reveal(rec, env, setup, session); err != nil {
		return agents.Result{}, err
	}
	result, err := agents.Run(ctx, r.plan.Strategy, setup)
	if r.grades(env) {
		return rec.handIn(ctx, setup, session, result, err)
	}
	return result, err
}

// match compares each plausible candidate with the reference fix, if there is one.
func (r *record) match(recipe *bench.Recipe, candidates []agents.Candidate) {
	for i, c := range candidates {
		if !c.Plausible() {
			continue
		}
		diff := c.Diff
		if c.Verdict != nil {
			diff = cmp.Or(c.Verdict.Diff, diff)
		}
		candidates[i].MatchesReference = recipe.MatchesFix([]byte(diff))
		if r.MatchesReference == nil || !*r.MatchesReference {
			r.MatchesReference = candidates[i].MatchesReference
		}
	}
}

// keep stores a strategy's result: the diff first, as the result's file names it.
func (r *record) keep(result agents.Result) (err error) {
	r.Repaired, r.Localization, r.Stopped = result.Repaired, result.Localization, result.Stopped
	r.PromptTokens, r.ReplyTokens, r.ModelSeconds = result.PromptTokens, result.ReplyTokens, result.ModelSeconds
	r.RepairedStage, r.TokensToRepair = result.FirstRepair()
	r.Locations, r.Stages = result.Locations, result.Stages
	for _, c := range result.Candidates {
		r.Outcomes[c.Outcome]++
		if c.Verdict != nil && c.Verdict.Resolved != nil && (r.Resolved == nil || *c.Verdict.Resolved) {
			r.Resolved = c.Verdict.Resolved
		}
	}
	r.Story.Analysis = result.Analysis
	if len(result.Steps) > 0 {
		if r.Story.Steps, err = json.Marshal(result.Steps); err != nil {
			return err
		}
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
