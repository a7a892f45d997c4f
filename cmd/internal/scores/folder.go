package scores

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"drydock/cmd/internal/shard"
	"drydock/internal/store"
	"drydock/internal/usage"
)

// An evaluation's folder holds its plan, a journal for each shard with one bug a
// line, and the results that are derived from them.
const (
	planName    = "plan.json"
	resultsName = "results.json"
	journalName = "shard-%d-of-%d.jsonl"
	journals    = "shard-*.jsonl"
)

var (
	// ErrNotEvaluation means that a path holds something else, or nothing.
	ErrNotEvaluation = errors.New("not the output of `drydock localize eval`")
	// ErrRefused means that a folder cannot take this evaluation.
	ErrRefused = usage.Errorf("cannot write there")
)

// Read returns the evaluation in a file or a folder, which may be unfinished.
// It takes no lock and writes nothing.
func Read(path string) (*Evaluation, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotEvaluation, err)
	}
	if !info.IsDir() {
		return readFile(path)
	}
	e, err := readFile(filepath.Join(path, planName))
	if err != nil {
		return nil, err
	}
	return e, e.readJournals(path)
}

func readFile(path string) (*Evaluation, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var head struct {
		Version int
		Kind    string
	}
	e := new(Evaluation)
	err = json.Unmarshal(data, &head)
	switch {
	case err != nil && bytes.Contains(data[:min(len(data), 100)], []byte(`"`+kind+`"`)):
	case head.Kind != kind:
		return nil, fmt.Errorf("%s is %w", path, ErrNotEvaluation)
	case head.Version != Version:
		return nil, fmt.Errorf("%s has format version %d and this Drydock reads %d; use the release that wrote it", path, head.Version, Version)
	default:
		err = json.Unmarshal(data, e)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return e, nil
}

func (e *Evaluation) readJournals(dir string) error {
	names, _ := fs.Glob(os.DirFS(dir), journals) // The pattern is well formed.
	found := map[string]Bug{}
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		// What follows the last newline is still being written, or was cut off by a crash.
		for i, line := range bytes.Split(data[:bytes.LastIndexByte(data, '\n')+1], []byte("\n")) {
			var bug Bug
			switch {
			case len(line) == 0:
			case json.Unmarshal(line, &bug) != nil || bug.ID == "":
				e.Damaged = append(e.Damaged, fmt.Sprintf("%s:%d", filepath.Join(dir, name), i+1))
			case found[bug.ID].ID == "" || found[bug.ID].Error != "":
				found[bug.ID] = bug
			}
		}
	}
	for _, id := range e.Selected {
		if bug, ok := found[id]; ok {
			e.Bugs = append(e.Bugs, bug)
		}
	}
	for _, name := range names {
		var index, count int
		if _, err := fmt.Sscanf(name, journalName, &index, &count); err == nil && count <= shard.Most {
			e.Shards = max(e.Shards, count)
		}
	}
	for i := 1; i <= e.Shards && len(e.Bugs) < len(e.Selected); i++ {
		if !slices.Contains(names, fmt.Sprintf(journalName, i, e.Shards)) {
			e.MissingShards = append(e.MissingShards, i)
		}
	}
	return nil
}

// Write saves the evaluation as one file, with its summaries.
func (e *Evaluation) Write(path string) error {
	stamped := *e
	stamped.Plan = e.stamped()
	return store.WriteJSON(path, struct {
		Evaluation
		Overall []Summary `json:"overall"`
	}{stamped, e.Summaries()})
}

func (p Plan) stamped() Plan {
	p.Version, p.Kind = Version, kind
	return p
}

// Journal adds one shard's results to an evaluation's folder. It is safe for concurrent use.
type Journal struct {
	dir    string
	unlock func()
	mu     sync.Mutex
	file   *os.File
}

// Open makes dir the folder of the plan, or checks that it is, and waits until no
// other process works on the same shard.
func Open(ctx context.Context, dir string, plan Plan, part shard.Shard) (*Journal, error) {
	if err := claim(ctx, dir, plan.stamped()); err != nil {
		return nil, err
	}
	name := fmt.Sprintf(journalName, max(part.Index, 1), max(part.Count, 1))
	unlock, err := store.Lock(ctx, filepath.Join(dir, "."+name+".lock"))
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: dir, unlock: unlock}
	if j.file, err = openWhole(filepath.Join(dir, name)); err != nil {
		unlock()
		return nil, store.Explain(err)
	}
	return j, nil
}

// openWhole opens a journal for appending, less a line that a crash cut off.
func openWhole(path string) (*os.File, error) {
	data, err := os.ReadFile(path)
	if whole := bytes.LastIndexByte(data, '\n') + 1; err == nil && whole < len(data) {
		err = os.Truncate(path, int64(whole))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
}

func claim(ctx context.Context, dir string, plan Plan) error {
	path := filepath.Join(dir, planName)
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%w: %s is a file; name a folder, or a file that ends in .json", ErrRefused, dir)
	}
	entries, _ := os.ReadDir(dir) // A folder that cannot be read fails below.
	if _, err := os.Stat(path); err != nil && slices.ContainsFunc(entries, isResult) {
		return fmt.Errorf("%w: %s holds other results; name another folder", ErrRefused, dir)
	}
	unlock, err := store.Lock(ctx, filepath.Join(dir, ".lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return store.WriteJSON(path, plan)
	}
	old, err := readFile(path)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if what := difference(old.Plan, plan); what != "" {
		return fmt.Errorf("%w: %s holds an evaluation that differs in %s; repeat its options, or name another folder", ErrRefused, dir, what)
	}
	return nil
}

func isResult(e fs.DirEntry) bool {
	return e.Name() == resultsName || e.Name() == "run.json" || strings.HasPrefix(e.Name(), "shard-") && strings.HasSuffix(e.Name(), ".jsonl")
}

func difference(old, now Plan) string {
	switch {
	case old.Dataset != now.Dataset:
		return "its dataset (" + old.Dataset + ")"
	case !slices.Equal(old.Rankers, now.Rankers):
		return "its rankers (" + strings.Join(old.Rankers, ", ") + ")"
	case !slices.Equal(old.Selected, now.Selected):
		return "the bugs selected"
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(old.Settings)), slices.Sorted(maps.Keys(now.Settings))) {
		if old.Settings[key] != now.Settings[key] {
			return fmt.Sprintf("%s (%q)", key, old.Settings[key])
		}
	}
	return ""
}

// Add records one bug.
func (j *Journal) Add(bug Bug) error {
	line, err := json.Marshal(bug)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	_, err = j.file.Write(append(line, '\n'))
	return store.Explain(err)
}

// Close ends the shard's work, brings the folder's results.json up to date, and
// returns what all shards have done so far.
func (j *Journal) Close(ctx context.Context) (*Evaluation, error) {
	defer j.unlock()
	if err := errors.Join(j.file.Sync(), j.file.Close()); err != nil {
		return nil, store.Explain(err)
	}
	unlock, err := store.Lock(context.WithoutCancel(ctx), filepath.Join(j.dir, ".lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	e, err := Read(j.dir)
	if err != nil {
		return nil, err
	}
	return e, e.Write(filepath.Join(j.dir, resultsName))
}
