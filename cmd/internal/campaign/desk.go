package campaign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"drydock/agents"
	"drydock/bench"
	"drydock/cmd/internal/runs"
	"drydock/images"
	"drydock/sandbox/judge"
)

// ClientStage is the stage, and the strategy, of all that a client does.
const ClientStage = "mcp"

// Desk lets a client outside Drydock work on the campaign's bugs, and records that as a repair is
// recorded. It is safe for concurrent use.
type Desk struct {
	campaign *Campaign
	files    map[*bench.Bug]*caseFile
}

// caseFile is all the work on one bug, in however many workspaces.
type caseFile struct {
	sync.Mutex
	// rec is nil until the bug has been opened.
	rec    *record
	recipe *bench.Recipe
	result agents.Result
	// isHandedIn is set once the hidden tests have had their one patch.
	isHandedIn bool
}

// Desk returns one, which the caller closes after its seats.
func (c *Campaign) Desk() *Desk {
	d := &Desk{campaign: c, files: map[*bench.Bug]*caseFile{}}
	for _, bug := range c.Bugs {
		d.files[bug] = &caseFile{}
	}
	return d
}

// Seat is a client's workspace for one bug. It takes one call at a time.
type Seat struct {
	// Task is what the client may know. It has no locations, since those may be the fix's.
	Task    agents.Task
	file    *caseFile
	session Session
	bench   *agents.Workbench
	release context.CancelFunc
}

// Open builds the bug's image if need be, and keeps it until the seat is closed or ctx ends.
func (d *Desk) Open(ctx context.Context, bug *bench.Bug) (_ *Seat, err error) {
	s := &Seat{file: d.files[bug]}
	ctx, s.release = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			s.release()
		}
	}()
	env, err := d.prepare(ctx, bug)
	if err != nil {
		return nil, err
	}
	setup, session, err := d.campaign.setup(Plan{}, bug, env)
	if err != nil {
		return nil, err
	}
	s.Task, s.session = setup.Task, session
	s.Task.Locations, s.Task.Facts = nil, nil
	if s.bench, err = setup.Workbench(ClientStage); err != nil {
		return nil, err
	}
	return s, nil
}

func (d *Desk) prepare(ctx context.Context, bug *bench.Bug) (*images.Environment, error) {
	f, c := d.files[bug], d.campaign
	f.Lock()
	defer f.Unlock()
	defer c.Progress.End(bug.ID)
	rec := c.newRecord(c.Run.Manifest.Models[0], bug)
	if f.rec == nil {
		if err := f.recall(rec.slot); err != nil {
			return nil, err
		}
	}
	env, err := rec.prepare(ctx, c.Prepare)
	switch {
	case err != nil:
		return nil, err
	case env == nil:
		// The reason can name hidden tests, and what the fix does to them.
		fault := fmt.Errorf("%s cannot be worked on, as it is not built and admitted; `drydock build` tells the server's owner why", bug.ID)
		if len(f.result.Steps) > 0 {
			return nil, fault
		}
		return nil, errors.Join(fault, rec.keep(agents.Result{}))
	case f.rec == nil:
		f.rec, f.recipe = rec, env.Recipe
	}
	return env, nil
}

// recall takes up the work that an earlier server has recorded.
func (f *caseFile) recall(slot runs.Slot) error {
	f.result = agents.Result{}
	stored, err := slot.Read(func(raw json.RawMessage) error {
		var c agents.Candidate
		err := json.Unmarshal(raw, &c)
		f.result.Add(c)
		f.isHandedIn = f.isHandedIn || c.Verdict != nil && c.Verdict.Resolved != nil
		return err
	})
	if err != nil || stored == nil || len(stored.Story.Steps) == 0 {
		return err
	}
	return json.Unmarshal(stored.Story.Steps, &f.result.Steps)
}

// note adds a step to the story. The caller holds the lock.
func (f *caseFile) note(step agents.Step, took time.Duration) {
	step.After = len(f.result.Candidates)
	f.result.Steps = append(f.result.Steps, step)
	f.rec.Timing["repair"] += took.Seconds()
}

// keep writes the result so far. Until the end it leaves out the reference fix and the hidden
// tests' failures, as a client may well be able to read the run's folder.
func (f *caseFile) keep(isLast bool) error {
	rec := *f.rec
	rec.Outcomes = map[string]int{}
	f.result.Add()
	f.result.Total()
	if rec.Detail = f.result.Detail; isLast {
		rec.match(f.recipe, f.result.Candidates)
	} else {
		rec.Story.Reference, rec.Story.Failures = "", nil
	}
	return rec.keep(f.result)
}

// Do carries out an action in the workspace.
func (s *Seat) Do(ctx context.Context, a judge.Action) (judge.Observation, error) {
	began := time.Now()
	o, err := s.bench.Do(ctx, a)
	if err == nil {
		s.file.Lock()
		defer s.file.Unlock()
		s.file.note(agents.StepOf(ClientStage, a, o), time.Since(began))
	}
	return o, err
}

// Submit has the workspace's changes judged, and records the verdict. A bug with hidden tests takes
// one patch in the end, and what those tests make of it goes only to the run's folder.
func (s *Seat) Submit(ctx context.Context) (agents.Submitted, error) {
	f, began := s.file, time.Now()
	f.Lock()
	defer f.Unlock()
	if f.isHandedIn {
		return agents.Submitted{}, fmt.Errorf("a patch for %s has been handed in, and its hidden tests grade only one in a run", s.Task.Bug)
	}
	submitted, err := s.bench.Submit(ctx, agents.Candidate{Stage: ClientStage, Attempt: len(f.result.Candidates) + 1})
	if err != nil {
		return submitted, err
	}
	result := f.result
	result.Candidates = slices.Clone(result.Candidates)
	if submitted.IsNew() {
		result.Add(submitted.Candidate)
	}
	if s.Task.Blind && (submitted.Plausible() || submitted.Again && submitted.Outcome == string(judge.Regression)) {
		if submitted.Attempt > len(result.Candidates) { // Its grading was cut short before.
			result.Add(submitted.Candidate)
		}
		result.Chosen = submitted.Attempt
		if result, err = f.rec.handIn(ctx, agents.Setup{}, s.session, result, nil); err != nil {
			return agents.Submitted{}, errors.New("the patch could not be handed in; submit it again")
		}
		f.isHandedIn, submitted.Text = true, "The patch is handed in. Hidden tests grade it, and their result goes to the server's owner."
	}
	f.result = result
	f.note(agents.ToolUse{Tool: agents.ToolSubmit, Answer: submitted.Text}.Step(ClientStage, ""), time.Since(began))
	return submitted, f.keep(false)
}

// Close removes the workspace, and records the steps that were taken in it.
func (s *Seat) Close() error {
	defer s.release()
	s.file.Lock()
	defer s.file.Unlock()
	return errors.Join(s.file.keep(false), s.bench.Close(), s.session.Close())
}

// Close completes the result of each bug that was opened.
func (d *Desk) Close() (err error) {
	for _, f := range d.files {
		if f.rec != nil {
			err = errors.Join(err, f.keep(true))
		}
	}
	return err
}
