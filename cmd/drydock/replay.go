package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/cmd/internal/campaign"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/runs"
	"drydock/images"
	"drydock/internal/clean"
	"drydock/internal/store"
)

func viewReplayed(dir string) (*runs.Run, error) {
	original, err := runs.View(dir)
	if err == nil && original.Manifest.Command != "repair" {
		return nil, usagef("%s is a run of %s, which has no replies to replay; run it again with --no-cache", dir, original.Manifest.Command)
	}
	return original, err
}

// beginReplay has the settings come from the run in dir, and returns the bugs to select:
// those that the user names, or else all of the run's.
func (a *app) beginReplay(dir string, f runFlags, selectors []string) ([]string, error) {
	if f.resume != "" {
		return nil, usagef("give --replay or --resume, not both; a replay that was stopped is resumed like any run")
	}
	original, err := viewReplayed(dir)
	if err != nil {
		return nil, err
	}
	if f.out != "" && config.Inside(f.out, []string{original.Dir}) {
		return nil, usagef("a replay never writes to the run that it checks; choose an --out outside %s", dir)
	}
	m := original.Manifest
	_, own := a.ownRun(original, selectors)
	a.flags.Replay(config.Replayed{Dir: original.Dir, Settings: m.Settings, Own: own})
	if len(selectors) > 0 {
		return selectors, nil
	}
	var stored struct{ Overrides map[string]any }
	_ = json.Unmarshal(m.Settings, &stored) // Loading the settings reports damage.
	for _, id := range m.Bugs {
		// Another machine may have the project from a bundle, under its ID.
		if _, err := os.Stat(m.Projects[id]); err == nil {
			id = m.Projects[id]
		}
		// A build has the network, so a stranger must not choose both its steps and its files.
		if _, err := os.Stat(id); !own && len(stored.Overrides) > 0 && (err == nil || strings.ContainsAny(id, "/@~")) {
			return nil, usagef("the run in %s overrides build steps, and would take them to your folder %q; read its run.json, then name the bugs after --replay RUN", dir, id)
		}
		selectors = append(selectors, id)
	}
	return selectors, nil
}

// planReplay gives the plan the run's stored models, which answer nothing.
func planReplay(r *run, plan *campaign.Plan) ([]runs.Model, error) {
	original, err := viewReplayed(r.Replay)
	if err != nil {
		return nil, err
	}
	for _, bug := range r.bugs {
		if !slices.Contains(original.Manifest.Bugs, bug.ID) {
			return nil, usagef("%s is not one of the bugs of the run in %s; name some of those, or none for all", bug.ID, r.Replay)
		}
	}
	r.edition, r.runDir = images.RecordedEdition(original.Manifest.Edition), original.Dir
	plan.Replay, plan.Others = original, map[string]agents.Peer{}
	if plan.Strategy.NeedsEmbeddings {
		plan.Embedder = campaign.Absent{}
	}
	for _, m := range original.Manifest.Models {
		var peer agents.Peer
		if plan.Strategy.NeedsModel {
			record, err := recordOf(m)
			if err != nil {
				return nil, err
			}
			peer = agents.Peer{Model: campaign.Absent{}, Info: record.Info}
			for name, info := range record.Others {
				plan.Others[name] = agents.Peer{Model: campaign.Absent{}, Info: info}
			}
		}
		plan.Models = append(plan.Models, peer)
	}
	return slices.Clone(original.Manifest.Models), nil
}

// mark is kept in the cache for each run that the user began. A run's folder may be
// anyone's, so it cannot vouch for itself.
type mark struct {
	Version int `json:"version"`
	// Dir is the working directory that the run began in.
	Dir string `json:"dir"`
}

func markPath(cacheDir string, m runs.Manifest) string {
	return filepath.Join(cacheDir, "runs", store.Key(m.Started, m.Settings)[:32]+".json")
}

func markOwn(r *run) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	return store.WriteJSON(markPath(r.CacheDir, r.Manifest), mark{Version: 1, Dir: dir})
}

// ownSettings are the user's, with nothing from the run: neither its run.json nor a file
// in its folder or in its projects.
func (a *app) ownSettings(r *runs.Run, selectors []string) (*config.Config, error) {
	return config.LoadHere(&a.flags, slices.Concat([]string{r.Dir}, slices.Collect(maps.Values(r.Manifest.Projects)), config.Trees(selectors)), nil)
}

// ownRun reports whether the user began the run, and in which working directory.
func (a *app) ownRun(r *runs.Run, selectors []string) (dir string, own bool) {
	cfg, err := a.ownSettings(r, selectors)
	var m mark
	if err != nil || store.ReadJSON(markPath(cfg.CacheDir, r.Manifest), &m) != nil {
		return "", false
	}
	return m.Dir, m.Version == 1
}

// programDir returns where a run's exec: program is to run, if the user has named it:
// now, or when they began the run.
func (a *app) programDir(r *run) (string, error) {
	if !r.resumed {
		return "", nil
	}
	dir, own := a.ownRun(r.Run, r.selectors)
	if _, err := os.Stat(dir); own && !errors.Is(err, fs.ErrNotExist) {
		return dir, nil
	}
	if cfg, err := a.ownSettings(r.Run, r.selectors); err != nil || cfg.Strategy == r.Strategy {
		return "", err
	}
	return "", usagef("to go on, %s would run a program on this machine, and nothing shows that you began it; if you trust the program, add\n  --strategy %s\n"+
		"To check the run without running anything of its own, use --replay", r.Dir, clean.ShellWord(r.Strategy))
}
