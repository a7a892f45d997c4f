package evaluation

import (
	"context"
	"maps"
	"path/filepath"
	"sync"

	"drydock/bench/reports"
	"drydock/cmd/internal/scores"
	"drydock/internal/store"
)

// Coverage says how much of a sample's ground truth a ranker could find at all.
type Coverage struct {
	Version    int                  `json:"version"`
	Dataset    string               `json:"dataset"`
	ManifestID string               `json:"manifest_id,omitempty"`
	SampleSize int                  `json:"sample_size"`
	Counts     map[scores.Class]int `json:"classification_counts"`
	// The means are over bugs.
	Raw         float64                `json:"mean_raw_coverage"`
	Available   float64                `json:"mean_available_corpus_coverage"`
	Localizable float64                `json:"mean_localizable_coverage"`
	Bugs        map[string]BugCoverage `json:"per_bug"`
}

// BugCoverage is one bug's part of a Coverage.
type BugCoverage struct {
	Repo string `json:"repo"`
	// Classes are by the dataset's names for the files.
	Classes  map[string]scores.Class `json:"classifications"`
	Coverage scores.Coverage         `json:"coverage"`
	// Error says why the snapshot could not be listed.
	Error string `json:"error,omitempty"`
}

// classCache keeps each class under "<repo>@<commit>:<path>", but never an APIError.
type classCache struct {
	path    string
	mu      sync.Mutex
	classes map[string]scores.Class
	changed bool
}

func (k *classCache) read() map[string]scores.Class {
	var classes map[string]scores.Class
	if store.ReadJSON(k.path, &classes) != nil || classes == nil {
		return map[string]scores.Class{}
	}
	return classes
}

// save adds to what other processes have saved meanwhile.
func (k *classCache) save(ctx context.Context) error {
	if !k.changed {
		return nil
	}
	unlock, err := store.Lock(context.WithoutCancel(ctx), k.path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	all := k.read()
	maps.Copy(all, k.classes)
	return store.WriteJSON(k.path, all)
}

// Coverage classifies the labels of the instances. The classes are cached under
// cacheDir, and done is called after each bug.
func (c *Corpus) Coverage(ctx context.Context, instances []reports.Instance, cacheDir string, jobs int, done func()) (*Coverage, error) {
	cache := &classCache{path: filepath.Join(cacheDir, "localizability-1.json")}
	cache.classes = cache.read()
	bugs := make([]BugCoverage, len(instances))
	err := Each(ctx, instances, jobs, func(ctx context.Context, i int) error {
		bugs[i] = c.cover(ctx, instances[i], cache)
		done()
		return nil
	})
	if unsaved := cache.save(ctx); unsaved != nil {
		c.Note("the classes are not cached: " + unsaved.Error())
	}
	total := &Coverage{Version: scores.Version, SampleSize: len(bugs), Counts: map[scores.Class]int{}, Bugs: map[string]BugCoverage{}}
	for _, class := range scores.Classes {
		total.Counts[class] = 0
	}
	for i, bug := range bugs {
		bug.Coverage = scores.CoverageOf(bug.Classes)
		total.Bugs[instances[i].Key] = bug
		total.Raw += bug.Coverage.Raw
		total.Available += bug.Coverage.Available
		total.Localizable += bug.Coverage.Localizable
		for _, class := range bug.Classes {
			total.Counts[class]++
		}
	}
	n := float64(max(len(bugs), 1))
	total.Raw, total.Available, total.Localizable = total.Raw/n, total.Available/n, total.Localizable/n
	return total, err
}

func (c *Corpus) cover(ctx context.Context, in reports.Instance, cache *classCache) BugCoverage {
	bug := BugCoverage{Repo: in.Repo, Classes: map[string]scores.Class{}}
	key := func(l reports.Label) string { return in.Repo + "@" + in.Commit + ":" + l.Path }
	// A folder can change.
	cached := !in.Plain
	cache.mu.Lock()
	for _, l := range in.Labels {
		class := cache.classes[key(l)]
		// Another fix of the same commit may do otherwise with the file.
		switch {
		case class.Localizable() && l.Deleted:
			class = scores.Deleted
		case class.Localizable():
			class = scores.Exists
		case class != "" && l.Added:
			class = scores.Added
		}
		bug.Classes[l.Path], cached = class, cached && class != ""
	}
	cache.mu.Unlock()
	if cached {
		return bug
	}
	s, err := c.candidates(ctx, in)
	if err != nil {
		bug.Error = err.Error()
		for _, l := range in.Labels {
			bug.Classes[l.Path] = scores.APIError
		}
		return bug
	}
	verdicts := c.classify(ctx, in, s.Paths())
	cache.mu.Lock()
	defer cache.mu.Unlock()
	for i, v := range verdicts {
		if bug.Classes[in.Labels[i].Path] = v.class; v.class != scores.APIError && !in.Plain {
			cache.classes[key(in.Labels[i])], cache.changed = v.class, true
		}
	}
	return bug
}
