package runs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"drydock/cmd/internal/shard"
	"drydock/internal/store"
)

// ShardRecord is shards/I-of-N.json, which only that shard writes.
type ShardRecord struct {
	Version int `json:"version"`
	// Plan identifies the run.json that the shard worked from. Shards that ran in
	// separate folders can be copied into one, and must then agree in it.
	Plan string `json:"plan"`
	// Sittings has an entry for each time that the shard was started.
	Sittings []Resume `json:"sittings"`
	Warnings []string `json:"warnings"`
	// Finished is set once a sitting has come to the end of the shard's bugs.
	Finished bool `json:"finished"`
}

// Join takes one shard of the run in dir, and reads run.json if it is there. Any number of
// processes, on any machines, may each join as another shard at the same time.
func Join(dir string, s shard.Shard) (*Run, error) {
	dir, err := folderOf(dir)
	if err != nil {
		return nil, err
	}
	r := &Run{Dir: dir, Shard: s}
	// In this order, as other shards make their folder before any of these files.
	if err := r.checkFree(inputsDir, summaryFile, logFile); err != nil && !exists(r.path(shardsDir)) && !exists(r.path(manifestFile)) {
		return nil, err
	}
	if r.begun = exists(r.path(manifestFile)); r.begun {
		if err := r.load(); err != nil {
			return nil, err
		}
		if err := r.checkCount(); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(r.path(shardsDir), 0o755); err != nil {
		return nil, unwritable(dir, err)
	}
	if err := r.hold(r.shardFile(s, ".lock"), fmt.Sprintf("on shard %s of", s)); err != nil {
		return nil, err
	}
	r.removeUnfinished()
	return r, nil
}

// Begun reports whether dir has a run.json.
func Begun(dir string) bool { return exists(filepath.Join(dir, manifestFile)) }

func (r *Run) checkCount() error {
	switch n := len(r.Manifest.Shards); {
	case n == 0:
		return refuse("%s holds a run that has no shards; go on with it by --resume %[1]s without --shard, or choose another --out", r.Dir)
	case n != r.Shard.Count:
		return refuse("the run in %s has %d shards, not %d; give --shard I/%[2]d, or choose another --out", r.Dir, n, r.Shard.Count)
	}
	return nil
}

// publish writes run.json, unless another shard has been quicker. Then it takes that
// one, which must be for the same work.
func (r *Run) publish(m Manifest) error {
	created, err := store.CreateJSON(r.path(manifestFile), m)
	if err == nil {
		err = r.load()
	}
	if err != nil || created {
		return err
	}
	if err := r.checkCount(); err != nil {
		return err
	}
	if r.Manifest.plan() != m.plan() {
		return refuse("another shard has begun %s with other bugs, models, seed or costs; give every shard the same command, or choose another --out", r.Dir)
	}
	return nil
}

// plan identifies what all shards must agree in.
func (m *Manifest) plan() string {
	var models []string
	for _, model := range m.Models {
		models = append(models, model.Name, model.Digest)
	}
	return store.Key(m.Command, m.Strategy, m.Bugs, m.Shards, m.Seed, models)
}

// Bugs returns the IDs that this process works on: its shard's, or all.
func (r *Run) Bugs() []string {
	if r.Shard.Whole() {
		return r.Manifest.Bugs
	}
	return r.Manifest.Shards[r.Shard.Index-1]
}

// shards returns those that this process works on.
func (r *Run) shards() []shard.Shard {
	if !r.Shard.Whole() {
		return []shard.Shard{r.Shard}
	}
	all := make([]shard.Shard, len(r.Manifest.Shards))
	for i := range all {
		all[i] = shard.Shard{Index: i + 1, Count: len(all)}
	}
	return all
}

func (r *Run) shardFile(s shard.Shard, extension string) string {
	return r.path(shardsDir, fmt.Sprintf("%d-of-%d%s", s.Index, s.Count, extension))
}

// Sit records that work begins, and what its engine cannot enforce. Shards record that
// in their own files, so run.json of a sharded run is never written twice.
func (r *Run) Sit(at Resume, warnings []string) error {
	if len(r.Manifest.Shards) == 0 {
		r.Manifest.Resumed = append(r.Manifest.Resumed, at)
		r.Manifest.Warnings = union(r.Manifest.Warnings, warnings)
		return r.Save()
	}
	return r.updateShards(func(record *ShardRecord) {
		record.Sittings, record.Warnings, record.Finished = append(record.Sittings, at), union(record.Warnings, warnings), false
	})
}

// Finish records that each of this process's bugs has had its turn.
func (r *Run) Finish() error {
	return r.updateShards(func(record *ShardRecord) { record.Finished = true })
}

func (r *Run) updateShards(change func(*ShardRecord)) error {
	for _, s := range r.shards() {
		record := ShardRecord{Version: Version, Plan: r.Manifest.plan(), Warnings: []string{}}
		if _, err := readFile(r.shardFile(s, ".json"), &record); err != nil {
			return err
		}
		change(&record)
		if err := store.WriteJSON(r.shardFile(s, ".json"), record); err != nil {
			return err
		}
	}
	return nil
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// View reads the run in dir without taking it. It writes nothing, so the folder may be
// read-only or in use. Its manifest has the warnings of every shard.
func View(dir string) (*Run, error) {
	dir, err := folderOf(dir)
	if err != nil {
		return nil, err
	}
	r := &Run{Dir: dir, begun: true}
	switch {
	case !exists(dir):
		return nil, refuse("%s does not exist; name a run's folder", dir)
	case !exists(r.path(manifestFile)) && exists(r.path(shardsDir)):
		return nil, refuse("no shard of the run in %s has begun; see what they printed, and start them again", dir)
	case !exists(r.path(manifestFile)):
		return nil, refuse("%s has no %s; name a run's folder", dir, manifestFile)
	}
	if err := r.load(); err != nil {
		return nil, err
	}
	for _, s := range r.shards() {
		var record ShardRecord
		if found, err := readFile(r.shardFile(s, ".json"), &record); found && err == nil {
			r.Manifest.Warnings = union(r.Manifest.Warnings, record.Warnings)
		}
	}
	return r, nil
}

// Gaps are the shards, by number, whose results are not all there.
type Gaps struct {
	// Count is the number of shards, or 0.
	Count int `json:"count"`
	// Missing have never begun, and Unfinished are running or were stopped.
	Missing    []int `json:"missing"`
	Unfinished []int `json:"unfinished"`
	// Foreign were copied in from a run with another split, seed or model.
	Foreign []int `json:"foreign"`
}

// Gaps looks at the records of all shards. A damaged one counts as unfinished.
func (r *Run) Gaps() Gaps {
	g := Gaps{Count: len(r.Manifest.Shards), Missing: []int{}, Unfinished: []int{}, Foreign: []int{}}
	plan := r.Manifest.plan()
	for i := 1; i <= g.Count; i++ {
		var record ShardRecord
		switch found, err := readFile(r.shardFile(shard.Shard{Index: i, Count: g.Count}, ".json"), &record); {
		case err == nil && !found:
			g.Missing = append(g.Missing, i)
		case err == nil && record.Plan != plan:
			g.Foreign = append(g.Foreign, i)
		case err != nil || !record.Finished:
			g.Unfinished = append(g.Unfinished, i)
		}
	}
	return g
}

// Notes says each kind of gap in a sentence.
func (g Gaps) Notes() []string {
	var notes []string
	for _, kind := range []struct {
		numbers []int
		state   string
	}{{g.Missing, "missing"}, {g.Unfinished, "unfinished"}, {g.Foreign, "from a run with another split, seed or model"}} {
		switch len(kind.numbers) {
		case 0:
		case 1:
			notes = append(notes, fmt.Sprintf("shard %d of %d is %s", kind.numbers[0], g.Count, kind.state))
		default:
			notes = append(notes, fmt.Sprintf("shards %s of %d are %s", shard.Ranges(kind.numbers), g.Count, kind.state))
		}
	}
	return notes
}

// abandonedAge is when a file that is being written counts as left by a dead shard.
const abandonedAge = time.Hour

// removeUnfinished removes the files that a killed process was writing. A shard cannot
// tell those from the files of shards that are at work, but by their age.
func (r *Run) removeUnfinished() {
	dirs := []string{"."}
	for _, m := range r.Manifest.Models {
		dirs = append(dirs, m.Folder, m.Folder+"/*"+stepsSuffix)
	}
	for _, dir := range dirs {
		names, _ := fs.Glob(os.DirFS(r.Dir), filepath.Join(dir, store.TempPrefix+"*"))
		for _, name := range names {
			if info, err := os.Lstat(r.path(name)); r.Shard.Whole() || err == nil && time.Since(info.ModTime()) > abandonedAge {
				_ = os.Remove(r.path(name))
			}
		}
	}
}
