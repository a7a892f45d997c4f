package judge

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"

	"drydock/internal/store"
)

// storedPasses keeps the test runs of one suite's admissions, so that one that was stopped, or
// one with other triggers, need not make them again.
type storedPasses struct {
	// dir is "" if there is no cache.
	dir string
	log *slog.Logger
}

// storedPass is what an admission uses of a run.
type storedPass struct {
	CompileSeconds   float64
	Results          []storedResult
	Running          string
	Planned          int
	Seconds          map[string]float64
	Preload, Touched []string
	Finished, OK     bool
	Stopped          bool
	Exit             int
	Limit, Output    string
	Elapsed          float64
}

type storedResult struct {
	Failure
	Status, Limit string   `json:",omitempty"`
	Aliases       []string `json:",omitempty"`
}

// storedPassesOf returns those of a subject whose image, less its triggers, has the given name.
func (j *Judge) storedPassesOf(s Subject, image string) storedPasses {
	if j.opts.CacheDir == "" {
		return storedPasses{}
	}
	suite := s.key
	if image != "" {
		suite = store.Key(version, runnerProgram().digest, image, s.recipe.Tree.Digest(), s.cases)
	}
	return storedPasses{dir: filepath.Join(j.opts.CacheDir, "passes", store.Key(suite, j.opts.Limits, j.opts.Runtime)), log: j.opts.Log}
}

func (s storedPasses) has(p pass) bool {
	_, found := s.load(p)
	return found
}

// load returns what came of a pass, or of the same one under any other deadline if it would have met this one.
func (s storedPasses) load(p pass) (runResult, bool) {
	if result, found := s.read(p.key()); found {
		return result, true
	}
	result, found := s.read(p.withoutDeadline().key())
	return result, found && p.deadline.isMetBy(result.tested)
}

func (p pass) withoutDeadline() pass {
	p.deadline = deadline{}
	return p
}

// read treats a damaged entry as a missing one.
func (s storedPasses) read(key string) (runResult, bool) {
	var p storedPass
	if s.dir == "" || json.Unmarshal(store.ReadCached(filepath.Join(s.dir, key)), &p) != nil {
		return runResult{}, false
	}
	rep := &report{
		index: map[string]int{}, running: p.Running, planned: p.Planned, seconds: p.Seconds, preload: p.Preload, touched: p.Touched,
		finished: p.Finished, ok: p.OK, stopped: p.Stopped, exit: p.Exit, limit: p.Limit, output: p.Output, elapsed: p.Elapsed,
	}
	for i, res := range p.Results {
		rep.index[res.Test] = i
		rep.results = append(rep.results, result{res.Failure, res.Status, res.Limit, res.Aliases})
	}
	return runResult{compiled: &report{finished: true, ok: true, elapsed: p.CompileSeconds}, tested: rep}, true
}

// save only logs a failure, since the admission can go on all the same.
func (s storedPasses) save(p pass, r runResult) {
	if s.dir == "" {
		return
	}
	rep := r.tested
	if p.deadline.isMetBy(rep) {
		p = p.withoutDeadline()
	}
	stored := storedPass{
		CompileSeconds: r.compiled.elapsed, Running: rep.running, Planned: rep.planned, Seconds: rep.seconds, Preload: rep.preload, Touched: rep.touched,
		Finished: rep.finished, OK: rep.ok, Stopped: rep.stopped, Exit: rep.exit, Limit: rep.limit, Output: rep.output, Elapsed: rep.elapsed,
	}
	for _, res := range rep.results {
		stored.Results = append(stored.Results, storedResult{res.Failure, res.status, res.limit, res.aliases})
	}
	data, err := json.Marshal(stored)
	if err == nil {
		err = store.WriteCached(filepath.Join(s.dir, p.key()), data)
	}
	if err != nil {
		s.log.Warn("a test run was not cached", "error", err)
	}
}

// forget removes them all.
func (s storedPasses) forget() error { return os.RemoveAll(s.dir) }
