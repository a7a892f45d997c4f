package reports

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"drydock/internal/text"
	"drydock/internal/usage"
)

const manifestVersion = 1

// Manifest pins a sample of a dataset by naming its bugs. Its keys are those of the
// manifests that github.com/epayaslii/bug-localization publishes, which have no version.
type Manifest struct {
	Version          int     `json:"version"`
	ID               string  `json:"manifest_id"`
	Dataset          string  `json:"dataset"`
	Split            string  `json:"split,omitempty"`
	Size             int     `json:"size"`
	RequestedSize    int     `json:"requested_size"`
	Seed             uint64  `json:"seed"`
	MaxPerRepo       int     `json:"max_per_repo"`
	MinDistinctRepos int     `json:"min_distinct_repos"`
	PoolSize         int     `json:"pool_size"`
	DistinctRepos    int     `json:"distinct_repos"`
	GeneratedAt      string  `json:"generated_at"`
	Instances        []Entry `json:"instances"`
}

// Entry names one bug of a manifest.
type Entry struct {
	ID     string `json:"instance_id"`
	Repo   string `json:"repo"`
	Commit string `json:"base_commit"`
}

// UnmarshalJSON also takes an ID that is a number, and an entry that is only its ID.
func (e *Entry) UnmarshalJSON(data []byte) error {
	var fields struct {
		ID     json.RawMessage `json:"instance_id"`
		Repo   string
		Commit string `json:"base_commit"`
	}
	if data[0] != '{' {
		fields.ID = data
	} else if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*e = Entry{Repo: fields.Repo, Commit: fields.Commit}
	if json.Unmarshal(fields.ID, &e.ID) != nil {
		e.ID = string(fields.ID)
	}
	return nil
}

// Draw says how to pick a manifest's bugs.
type Draw struct {
	// Size bugs are taken from a random pool of PoolSize, at most MaxPerRepo of a repository.
	Size, PoolSize, MaxPerRepo int
	Seed                       uint64
}

// Manifest draws a sample, which is smaller than asked for if the pool runs out.
func (d *Dataset) Manifest(draw Draw, now time.Time) *Manifest {
	m := &Manifest{
		Version: manifestVersion, Dataset: d.Name, RequestedSize: draw.Size, Seed: draw.Seed, MaxPerRepo: draw.MaxPerRepo,
		MinDistinctRepos: 1, PoolSize: draw.PoolSize, GeneratedAt: now.UTC().Format(time.RFC3339),
	}
	taken := map[string]int{}
	for _, in := range shuffled(Sample(d.Instances, draw.PoolSize, draw.Seed), draw.Seed) {
		if len(m.Instances) < draw.Size && taken[in.Repo] < draw.MaxPerRepo {
			m.Instances = append(m.Instances, Entry{in.ID, in.Repo, in.Commit})
			taken[in.Repo]++
		}
	}
	m.Size, m.DistinctRepos, m.ID = len(m.Instances), len(taken), m.ContentID()
	return m
}

// ContentID is the ID that the manifest's content gives it.
func (m *Manifest) ContentID() string {
	var ids []string
	for _, e := range m.Instances {
		ids = append(ids, e.ID)
	}
	slices.Sort(ids)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s|%d|%d|%d|%s", m.Dataset, m.RequestedSize, m.Seed, m.MaxPerRepo, strings.Join(ids, ",")))
	return fmt.Sprintf("%s-multi-n%d-s%d-%x", m.Dataset, m.RequestedSize, m.Seed, sum[:6])
}

// ReadManifest reads a manifest's file. Every error is an ErrUsage.
func ReadManifest(path string) (*Manifest, error) {
	content, err := text.Read(path)
	if err != nil {
		return nil, usage.Errorf("cannot read the manifest: %w", err)
	}
	m := new(Manifest)
	err = json.Unmarshal([]byte(content), m)
	switch nameless := slices.IndexFunc(m.Instances, func(e Entry) bool { return e.ID == "" }); {
	case m.Version > manifestVersion:
		err = fmt.Errorf("%s has format version %d and this Drydock reads %d; use a newer Drydock", path, m.Version, manifestVersion)
	case err != nil:
		err = fmt.Errorf("%s is not a manifest: %w; make one with `drydock localize manifest`", path, err)
	case len(m.Instances) == 0:
		err = fmt.Errorf("%s lists no instances; make a manifest with `drydock localize manifest`", path)
	case nameless >= 0:
		err = fmt.Errorf("%s: instance %d has no instance_id", path, nameless+1)
	default:
		return m, nil
	}
	return nil, usage.Mark(err)
}

// Source completes s with what the manifest says of its dataset. Of Bench4BL, it
// selects only the manifest's projects, so that no other is downloaded or unpacked.
func (m *Manifest) Source(s Source) Source {
	s.Selector, s.Split = cmp.Or(s.Selector, m.Dataset), cmp.Or(s.Split, m.Split)
	if k := kindOf(s.Selector); k != nil && k.schema == nil {
		for _, e := range m.Instances {
			s.only = append(s.only, cmp.Or(e.Repo, e.ID[:max(strings.LastIndexByte(e.ID, '-'), 0)]))
		}
	}
	return s
}

// Pick returns the manifest's bugs, each once, and the entries that match none of the dataset.
func (d *Dataset) Pick(m *Manifest) (picked []Instance, absent []Entry) {
	byID := map[string][]Instance{}
	for _, in := range d.Instances {
		byID[in.ID] = append(byID[in.ID], in)
	}
	seen := map[string]bool{}
	for _, e := range m.Instances {
		same := byID[e.ID]
		switch i := slices.IndexFunc(same, func(in Instance) bool {
			return in.Key == in.ID || strings.EqualFold(in.Repo, e.Repo) || e.Repo == "" && len(same) == 1
		}); {
		case i < 0 && !slices.Contains(absent, e):
			absent = append(absent, e)
		case i >= 0 && !seen[same[i].Key]:
			picked, seen[same[i].Key] = append(picked, same[i]), true
		}
	}
	return picked, absent
}
