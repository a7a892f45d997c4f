package campaign

import (
	"encoding/json"
	"errors"
	"path/filepath"

	"drydock/agents"
	"drydock/bench"
	"drydock/images"
	"drydock/internal/store"
)

// setup gives a strategy its view of a bug, without a model or a Memory. The caller closes the
// session, which is nil for a bug without tests.
func (c *Campaign) setup(plan Plan, bug *bench.Bug, env *images.Environment) (agents.Setup, Session, error) {
	task, err := agents.NewTask(bug, env.Recipe, env.Admission.Failures)
	if err != nil {
		return agents.Setup{}, nil, err
	}
	s := agents.Setup{Task: task, Embedder: plan.Embedder, CacheDir: plan.CacheDir, Settings: plan.Settings, Log: c.Log.With("bug", bug.ID)}
	if plan.CacheDir != "" {
		s.Analyses = shelf(filepath.Join(plan.CacheDir, "analyses", bench.FileName(bug.ID)))
	}
	if env.Untested {
		return s, nil, nil
	}
	session := c.Open(env)
	return s.JudgedBy(session), session, nil
}

// shelf is a folder of the cache that holds one bug's analyses.
type shelf string

func (s shelf) path(key string) string { return filepath.Join(string(s), key+".json") }

// Load takes a file that cannot be read as missing: it will be made again.
func (s shelf) Load(key string, v any) (bool, error) {
	return store.ReadJSON(s.path(key), v) == nil, nil
}

func (s shelf) Save(key string, v any) error { return store.WriteJSON(s.path(key), v) }

// pinnedShelf keeps in a run what it first found on a shelf, or that it found nothing.
// The shelf changes under a run, and is not there at all in another lab.
type pinnedShelf struct {
	agents.Memory
	setup agents.Setup
}

func (p pinnedShelf) Load(key string, v any) (bool, error) {
	raw, err := agents.Remember(p.setup, "shelved-"+key, key, func() (raw json.RawMessage, err error) {
		if p.Memory != nil && !p.setup.Replay {
			_, err = p.Memory.Load(key, &raw)
		}
		return raw, err
	})
	if err != nil || len(raw) == 0 || string(raw) == "null" {
		return false, err
	}
	err = json.Unmarshal(raw, v)
	if _, otherShape := errors.AsType[*json.UnmarshalTypeError](err); otherShape {
		return false, nil
	}
	return err == nil, err
}

// Save keeps nothing from a replay, whose replies are another lab's word.
func (p pinnedShelf) Save(key string, v any) error {
	if p.Memory == nil || p.setup.Replay {
		return nil
	}
	return p.Memory.Save(key, v)
}
