package campaign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/cmd/internal/runs"
	"drydock/images"
	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/sandbox/judge"
)

// A replay has two parts. First the strategy runs again on the stored replies and the
// stored verdicts, so that it takes the path that it took, and shows that the patches
// follow from the replies. Then each patch is judged afresh, and only those verdicts
// count. One that differs thus cannot send the strategy where no reply is stored.

// Absent stands in a replay for the models that its run had.
type Absent struct{}

// Chat is reached only for a request that the run never made.
func (Absent) Chat(context.Context, llm.Request) (llm.Reply, error) {
	return llm.Reply{}, agents.ErrNotStored
}

// Embed is reached only for texts that the run never compared.
func (Absent) Embed(context.Context, llm.Kind, []string) ([][]float32, error) {
	return nil, fmt.Errorf("compare texts: %w", agents.ErrNotStored)
}

// original is what the replayed run made of one bug with one model.
type original struct {
	*runs.Result
	slot       runs.Slot
	candidates []agents.Candidate
}

// foreign keeps a fault in the replayed run's files from stopping more than one bug.
func foreign(err error) error {
	if damaged, ok := errors.AsType[*runs.DamagedError](err); ok {
		return fmt.Errorf("%s of the replayed run is damaged (%w); get a whole copy", damaged.Path, damaged.Cause)
	}
	return errors.New(err.Error())
}

func readOriginal(run *runs.Run, rec *record) (*original, error) {
	i := slices.IndexFunc(run.Manifest.Models, func(m runs.Model) bool { return m.Name == rec.Model })
	if i < 0 {
		return nil, fmt.Errorf("the replayed run has no model %s", rec.Model)
	}
	o := &original{slot: run.Slot(run.Manifest.Models[i], rec.Bug)}
	var err error
	o.Result, err = o.slot.Read(func(raw json.RawMessage) error {
		o.candidates = append(o.candidates, agents.Candidate{})
		return json.Unmarshal(raw, &o.candidates[len(o.candidates)-1])
	})
	switch {
	case err != nil:
		return nil, foreign(err)
	case o.Result == nil:
		return nil, errors.New("the replayed run has no result for this bug; finish it with --resume first")
	}
	return o, nil
}

// replayMemory copies each step of the original that is used, so that a replay is a
// whole run in its own right.
type replayMemory struct {
	memory
	from runs.Slot
}

func (m replayMemory) Load(key string, v any) (bool, error) {
	if found, err := m.memory.Load(key, v); found || err != nil {
		return found, err
	}
	var raw json.RawMessage
	found, err := m.from.Load(key, &raw)
	if found && err == nil {
		if err = json.Unmarshal(raw, v); err != nil {
			err = &runs.DamagedError{Path: m.from.StepPath(key), Cause: err}
		}
	}
	if err != nil {
		return false, foreign(err)
	}
	if !found {
		return false, nil
	}
	return true, m.Save(key, raw)
}

// replay takes the place of attempt.
func (r *repairer) replay(ctx context.Context, rec *record, env *images.Environment, setup agents.Setup, session Session) (agents.Result, error) {
	o := rec.original
	var then pin
	switch found, err := o.slot.Load(pinKey, &then); {
	case err != nil:
		return agents.Result{}, foreign(err)
	case !found && o.Status != runs.Done:
		return agents.Result{}, fmt.Errorf("the replayed run made no attempt at this bug: %s", clean.Line(o.Detail, 300))
	case !found:
		return agents.Result{}, fmt.Errorf("%s is missing, and with it the replies; get a whole copy of the run", o.slot.StepsDir())
	case then.Tree != rec.pinned.Tree:
		return agents.Result{}, errors.New("the bug's code is not the code that the run saw; restore it, or import the bundle that the run was made with")
	}
	if then.Image != env.Image {
		rec.Replay.Notes = append(rec.Replay.Notes, "the image is not the one that the run used")
	}
	if then.Tests != rec.pinned.Tests {
		rec.Replay.Notes = append(rec.Replay.Notes, "the admitted tests are not those that the run used")
	}
	rec.pinned.view = then.view
	if err := (memory{rec.slot}).Save(pinKey, rec.pinned); err != nil {
		return agents.Result{}, err
	}
	t := &setup.Task
	t.Report, t.Facts, t.Failures, t.Locations, t.FromFix = then.Report, then.Facts, then.Failures, then.Locations, then.FromFix
	setup, err := r.reveal(rec, env, setup, session)
	if err != nil {
		return agents.Result{}, err
	}
	setup.Replay, setup.Probe, setup.Memory = true, nil, replayMemory{memory{rec.slot}, o.slot}
	setup.Analyses = pinnedShelf{setup: setup}
	result, err := agents.Run(ctx, r.plan.Strategy, setup)
	switch {
	case stops(ctx, err) != nil:
		return result, err
	case errors.Is(err, agents.ErrNotStored) && o.Status == runs.Failed:
		err = fmt.Errorf("the replayed run ended here with an error: %s", clean.Line(o.Detail, 300))
	case errors.Is(err, agents.ErrNotStored):
		err = fmt.Errorf("%w; its folder is incomplete, or it was made by a Drydock that works otherwise (%s)", err, clean.Line(r.plan.Replay.Manifest.Drydock, 80))
	}
	if fault := r.rejudge(ctx, rec, setup, &result); fault != nil {
		return agents.Result{}, fault // It holds verdicts that are only the run's word.
	}
	if r.grades(env) {
		result, err = rec.handIn(ctx, setup, session, result, err)
	}
	rec.Replay.Differences = o.compare(result)
	if n := len(slices.DeleteFunc(slices.Clone(result.Steps), func(s agents.Step) bool { return !s.OtherPrompt })); n > 0 {
		rec.Replay.Notes = append(rec.Replay.Notes, fmt.Sprintf("%d of the stored prompts are not those that this Drydock writes", n))
	}
	return result, err
}

// rejudge replaces every verdict with a fresh one.
func (r *repairer) rejudge(ctx context.Context, rec *record, setup agents.Setup, result *agents.Result) error {
	var judged []*agents.Candidate
	for i, c := range result.Candidates {
		if c.Verdict != nil {
			judged = append(judged, &result.Candidates[i])
		}
	}
	if len(judged) == 0 {
		return nil
	}
	setup.Judge.Expect(len(judged))
	// Fresh verdicts are kept for a resumed replay, and never looked for in the original.
	own := agents.Setup{Memory: memory{rec.slot}}
	fresh := make([]judge.Verdict, len(judged))
	setup.Progress(fmt.Sprintf("judging %d patches afresh", len(judged)))
	err := each(ctx, len(judged), max(r.Jobs, 1), func(ctx context.Context, i int) (err error) {
		diff := []byte(judged[i].Diff)
		fresh[i], err = agents.Remember(own, fmt.Sprintf("fresh-%04d", i+1), store.Key(diff), func() (judge.Verdict, error) {
			return setup.Judge.Validate(ctx, diff)
		})
		return err
	})
	if err != nil {
		return err
	}
	changed := false
	for i, c := range judged {
		changed = changed || c.Outcome != string(fresh[i].Outcome)
		c.SetVerdict(fresh[i])
	}
	if rec.Replay.Judged = len(judged); changed {
		result.Add()
		result.Total()
	}
	return nil
}

// The words for what one side of a Difference lacks.
const (
	absent     = "no candidate"
	repaired   = "repaired"
	unrepaired = "not repaired"
)

// compare lists where a replay's result is not the one that the run reports.
func (o *original) compare(result agents.Result) []runs.Difference {
	all := []runs.Difference{}
	was := map[string]agents.Candidate{}
	for _, c := range o.candidates {
		was[c.Name()] = c
	}
	for _, now := range result.Candidates {
		then, ok := was[now.Name()]
		delete(was, now.Name())
		d := runs.Difference{Candidate: now.Name(), Was: then.Outcome, Now: now.Outcome, Detail: now.Detail}
		switch {
		case !ok:
			d.Was = absent
		case then.Diff != string([]rune(now.Diff)): // As JSON has it, if it is not UTF-8.
			d.Detail = "the stored replies lead to another patch than the one in the result"
		case d.Was == d.Now:
			continue
		}
		all = append(all, d)
	}
	for _, then := range o.candidates {
		if _, left := was[then.Name()]; left {
			all = append(all, runs.Difference{Candidate: then.Name(), Was: then.Outcome, Now: absent})
		}
	}
	words := map[bool]string{true: repaired, false: unrepaired}
	d := runs.Difference{Was: words[o.Repaired], Now: words[result.Repaired]}
	if o.Repaired && result.Repaired && len(all) == 0 {
		if patch, _ := os.ReadFile(o.slot.PatchPath()); string(patch) != result.Patch {
			d.Detail = "the run's diff file is missing, or is not its first plausible patch"
		}
	}
	if d.Was != d.Now || d.Detail != "" {
		all = append(all, d)
	}
	if then, now := o.PromptTokens+o.ReplyTokens, result.PromptTokens+result.ReplyTokens; then != now && len(all) == 0 {
		all = append(all, runs.Difference{Was: fmt.Sprint(then, " tokens"), Now: fmt.Sprint(now, " tokens")})
	}
	return all
}

// compareAdmission reports a bug that the run worked on and that is not admitted here.
func (o *original) compareAdmission(rec *record) {
	if rec.Status == runs.NotAdmitted && o.Status == runs.Done {
		rec.Replay.Differences = append(rec.Replay.Differences,
			runs.Difference{Was: "admitted", Now: "not admitted", Detail: rec.Detail})
	}
}
