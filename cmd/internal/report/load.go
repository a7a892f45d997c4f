package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/cmd/internal/runs"
	"drydock/cmd/internal/scores"
	"drydock/internal/parallel"
	"drydock/internal/usage"
)

// Options say how a study is read.
type Options struct {
	// Incidental are the settings that change no bug's result, such as jobs.
	Incidental []string
	// Visit, if set, is shown each stored result while its story and candidates are at
	// hand, from several goroutines. It returns the further files that it found damaged.
	Visit func(*Entry, []Candidate) []Problem
}

// ErrNothingToReport marks paths that lead to no results.
var ErrNothingToReport = usage.Errorf("nothing to report")

// Load reads runs and localization evaluations, and writes nothing. Each of paths is one
// of those or a folder of them, with NAME= before it if it is to have that name.
func Load(ctx context.Context, paths []string, opts Options) (*Study, error) {
	l := &loader{Options: opts, ctx: ctx}
	for _, path := range paths {
		given := ""
		_, err := os.Stat(path)
		if name, rest, named := strings.Cut(path, "="); err != nil && named && name != "" && rest != "" {
			given, path = name, rest
			_, err = os.Stat(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w: %s does not exist; name the folder that repair, validate or localize eval printed", ErrNothingToReport, path)
		}
		if !l.take(path, given) && !l.takeAll(path, given) {
			l.Problems = append(l.Problems, Problem{path, path + " holds no run and no localization evaluation; name a folder that has a run.json"})
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(l.Runs)+len(l.Evaluations) == 0 {
		var details []string
		for _, p := range l.Problems {
			details = append(details, p.Detail)
		}
		return nil, fmt.Errorf("%w: %s", ErrNothingToReport, strings.Join(details, "\n"))
	}
	nameRuns(l.Runs)
	nameEvaluations(l.Evaluations)
	return &l.Study, nil
}

type loader struct {
	Study
	Options
	ctx  context.Context
	seen []fs.FileInfo
}

// take reads path if it is a run or an evaluation, and reports whether it is.
func (l *loader) take(path, given string) bool {
	if filepath.Base(path) == "run.json" {
		path = filepath.Dir(path)
	}
	info, err := os.Stat(path)
	if err != nil {
		l.Problems = append(l.Problems, ProblemWith(path, err))
		return true
	}
	if slices.ContainsFunc(l.seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return true
	}
	switch {
	case runs.Begun(path):
		err = l.readRun(path, given)
	case !info.IsDir() && !info.Mode().IsRegular():
		return false
	default:
		if err = l.readEvaluation(path, given); errors.Is(err, scores.ErrNotEvaluation) {
			return false
		}
	}
	if l.seen = append(l.seen, info); err != nil {
		l.Problems = append(l.Problems, ProblemWith(path, err))
	}
	return true
}

// takeAll reads what lies directly in dir, and reports whether there was anything.
func (l *loader) takeAll(dir, given string) (found bool) {
	entries, _ := os.ReadDir(dir) // What is no folder holds nothing.
	for _, e := range entries {
		if !e.Type().IsRegular() || filepath.Ext(e.Name()) == ".json" {
			found = l.take(filepath.Join(dir, e.Name()), given) || found
		}
	}
	return found
}

// ProblemWith describes an error in reading path, without advice meant for a resumed run.
func ProblemWith(path string, err error) Problem {
	if d, ok := errors.AsType[*runs.DamagedError](err); ok {
		return Problem{d.Path, fmt.Sprintf("%s is damaged: %v", d.Path, d.Cause)}
	}
	return Problem{path, err.Error()}
}

func (l *loader) readRun(path, given string) error {
	folder, err := runs.View(path)
	if err != nil {
		return err
	}
	var stored map[string]json.RawMessage
	if raw := folder.Manifest.Settings; len(raw) > 0 {
		if err := json.Unmarshal(raw, &stored); err != nil {
			return &runs.DamagedError{Path: filepath.Join(folder.Dir, "run.json"), Cause: err}
		}
	}
	settings := map[string]string{}
	for key, raw := range stored {
		if !slices.Contains(l.Incidental, key) {
			compact, _ := json.Marshal(raw) // It has just been parsed.
			settings[key] = string(compact)
		}
	}
	for _, model := range folder.Manifest.Models {
		whole := Run{Path: path, Folder: folder, Model: model, given: given, settings: settings}
		l.Runs = append(l.Runs, l.readModel(whole)...)
	}
	return nil
}

// readModel fills in a run. Predictions that name several models make a run for each.
func (l *loader) readModel(whole Run) []*Run {
	bugs := whole.Folder.Manifest.Bugs
	stored := make([]storedBug, len(bugs))
	err := parallel.Each(l.ctx, len(bugs), runtime.GOMAXPROCS(0), func(_ context.Context, i int) error {
		stored[i] = l.readBug(&whole, bugs[i])
		return nil
	})
	if err != nil {
		return nil
	}
	sources := map[string]bool{}
	for _, b := range stored {
		l.Problems = append(l.Problems, b.problems...)
		for source := range b.bySource {
			sources[source] = true
		}
	}
	if len(sources) == 0 {
		sources[""] = true
	}
	var all []*Run
	for _, source := range slices.Sorted(maps.Keys(sources)) {
		run := whole
		run.Model.Name = cmp.Or(source, run.Model.Name)
		for _, b := range stored {
			run.add(cmp.Or(b.bySource[source], b.rest))
		}
		all = append(all, &run)
	}
	return all
}

type storedBug struct {
	// bySource has an entry for each model that gave patches, and rest is that of any other.
	bySource map[string]*Entry
	rest     *Entry
	problems []Problem
}

func (l *loader) readBug(run *Run, bug string) storedBug {
	slot := run.Folder.Slot(run.Model, bug)
	result, candidates, err := readResult(slot, bug, run.validates())
	switch {
	case err != nil:
		p := ProblemWith(slot.ResultPath(), err)
		return storedBug{rest: &Entry{Result: runs.Result{Bug: bug, Detail: "its result file cannot be read"}, State: Damaged}, problems: []Problem{p}}
	case result == nil:
		return storedBug{rest: &Entry{Result: runs.Result{Bug: bug}, State: Pending}}
	}
	b := storedBug{bySource: map[string]*Entry{}}
	entry := func(source *string) *Entry {
		e := &Entry{Result: *result, Slot: slot, source: source}
		own := e.own(candidates)
		if source != nil {
			e.narrow(own, len(candidates))
		}
		e.State = stateOf(&e.Result)
		for _, c := range own {
			e.Samples = append(e.Samples, sampleOf(c))
		}
		e.addUp(own)
		if l.Visit != nil {
			b.problems = append(b.problems, l.Visit(e, own)...)
		}
		e.Story = runs.Story{}
		return e
	}
	if !run.validates() || len(candidates) == 0 {
		b.rest = entry(nil)
		return b
	}
	for _, c := range candidates {
		if b.bySource[c.Model] == nil {
			b.bySource[c.Model] = entry(&c.Model)
		}
	}
	b.rest = entry(new("\x00"))
	return b
}

func sampleOf(c Candidate) Sample {
	s := Sample{Outcome: c.Outcome}
	if c.Diff != "" {
		s.Patch = Digest(c.Diff)
	}
	if c.Verdict != nil {
		s.Flags, s.Reasons = c.Verdict.Flags, c.Verdict.FlagNotes()
		s.Disagreement = c.Verdict.Disagreement()
	}
	return s
}

// readResult also refuses a file that parses, but is not what its place says it is.
func readResult(slot runs.Slot, bug string, validated bool) (*runs.Result, []Candidate, error) {
	var candidates []Candidate
	damaged := func(format string, args ...any) error {
		return &runs.DamagedError{Path: slot.ResultPath(), Cause: fmt.Errorf(format, args...)}
	}
	result, err := slot.Read(func(raw json.RawMessage) error {
		c, err := decodeCandidate(raw, validated)
		if candidates = append(candidates, c); err != nil {
			return damaged("candidate %d: %w", len(candidates), err)
		}
		return nil
	})
	switch {
	case err != nil || result == nil:
	case result.Bug != bug:
		err = damaged("it is about %q", result.Bug)
	}
	return result, candidates, err
}

func (e *Entry) own(candidates []Candidate) []Candidate {
	if e.source == nil {
		return candidates
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return c.Model != *e.source })
}

// narrow makes a result of `validate` that of some of its patches, with their share of the time.
func (e *Entry) narrow(own []Candidate, all int) {
	if len(own) == all {
		return
	}
	e.Outcomes, e.Repaired, e.MatchesReference = map[string]int{}, false, nil
	if e.Resolved != nil {
		e.Resolved = new(slices.ContainsFunc(own, func(c Candidate) bool { return c.Verdict.Resolved != nil && *c.Verdict.Resolved }))
	}
	for _, c := range own {
		e.Outcomes[c.Outcome]++
		e.Repaired = e.Repaired || c.Plausible()
		if !e.Matches() {
			e.MatchesReference = cmp.Or(c.MatchesReference, e.MatchesReference)
		}
	}
	switch {
	case e.Status == runs.NotAdmitted:
	case len(own) == 0:
		e.Status, e.Detail = runs.NoPatch, ""
	case e.Outcomes[string(Failed)] == 0:
		e.Status, e.Detail = runs.Done, ""
	}
	share := float64(len(own)) / float64(all)
	e.Seconds, e.Timing = e.Seconds*share, maps.Clone(e.Timing)
	for step := range e.Timing {
		e.Timing[step] *= share
	}
}

// ReadSteps reads an entry's story.
func (r *Run) ReadSteps(e *Entry) (steps []agents.Step, err error) {
	if e.State == Pending || e.State == Damaged {
		return nil, nil
	}
	result, _, err := readResult(e.Slot, e.Bug, r.validates())
	if err != nil || result == nil || len(result.Story.Steps) == 0 {
		return nil, err
	}
	if err := json.Unmarshal(result.Story.Steps, &steps); err != nil {
		return nil, &runs.DamagedError{Path: e.Slot.ResultPath(), Cause: err}
	}
	return steps, nil
}

// StoredExchange is a prompt and its reply, as a run's folder has them.
type StoredExchange struct {
	Request struct {
		llm.Request
		// Earlier is set if the messages are only the last of a conversation.
		Earlier string `json:"earlier"`
	} `json:"request"`
	Response agents.Exchange `json:"response"`
}

// ReadCandidates reads an entry's candidates again, with their texts.
func (r *Run) ReadCandidates(e *Entry) ([]Candidate, error) {
	if len(e.Samples) == 0 {
		return nil, nil
	}
	_, candidates, err := readResult(e.Slot, e.Bug, r.validates())
	return e.own(candidates), err
}
