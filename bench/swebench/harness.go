package swebench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"drydock/bench"
	"drydock/internal/gitcache"
	"drydock/internal/tree"
)

const (
	// HarnessKey names, among the paths of datasets, a checkout to take in place of the pinned harness.
	HarnessKey = "swebench-harness"

	harnessURL = "https://github.com/SWE-bench/SWE-bench"
	// harnessRevision is release 4.1.0, the last that holds the specs.
	harnessRevision = "726c5461e2ef52d83cf1ea2107870a8bb3328d57"

	specsFolder = "swebench/harness/constants"
	locksFolder = "swebench/resources/swebench-og"
)

// harnessDate is when that release was made. What it does not pin is resolved as of then.
var harnessDate = time.Date(2025, time.September, 11, 0, 0, 0, 0, time.UTC)

// harness is the user's copy of the official one.
type harness struct {
	// dir is "" for the pinned revision in repos.
	dir   string
	repos *gitcache.Cache
}

// FetchHarness mirrors the harness's repository, unless it is at hand.
func FetchHarness(ctx context.Context, repos *gitcache.Cache) error {
	_, err := (&harness{repos: repos}).files(ctx, specsFolder)
	return err
}

// files returns those in one of its folders, by their whole paths.
func (h *harness) files(ctx context.Context, folder string) (tree.Tree, error) {
	if h.dir == "" {
		repo, err := h.repos.Open(ctx, harnessURL, harnessRevision)
		if err != nil {
			return nil, fmt.Errorf("SWE-bench's harness says how to install each project: %w", err)
		}
		return repo.Tree(ctx, harnessRevision, folder)
	}
	files, checkout := tree.Tree{}, os.DirFS(h.dir)
	err := fs.WalkDir(checkout, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, ".pyc") {
			return err
		}
		data, err := fs.ReadFile(checkout, name)
		files[name] = tree.Text(string(data))
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, err
}

// specsScript prints the harness's tables. They are computed, so they must be run to be read.
// The packages above theirs are left out, which would import the whole harness.
const specsScript = `python - >/out/specs.json <<'END'
import json
from swebench.harness import constants

print(json.dumps({
    "Specs": {repo: specs for repo, specs in constants.MAP_REPO_VERSION_TO_SPECS.items() if any("python" in s for s in specs.values())},
    "Requirements": constants.MAP_REPO_TO_REQS_PATHS,
    "Environments": constants.MAP_REPO_TO_ENV_YML_PATHS,
}))
END`

// spec returns how the harness installs and tests a version of a project.
func (h *harness) spec(ctx context.Context, shop bench.Workshop, repo, version string) (*spec, error) {
	files, err := h.files(ctx, specsFolder)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no %s; give --data %s= a checkout of release 4 of the harness, or leave that out", h.dir, specsFolder, HarnessKey)
	}
	output, err := shop.Run(ctx, bench.Job{
		Name: "the harness's specs", Language: bench.Python, Runtime: "3.9", Script: specsScript, Key: files.Digest(),
		Inputs: func(context.Context) (tree.Tree, error) { return files, nil },
	})
	if err != nil {
		return nil, err
	}
	var tables struct {
		Specs                      map[string]map[string]*spec
		Requirements, Environments map[string][]string
	}
	if err := json.Unmarshal(output["specs.json"].Data, &tables); err != nil {
		return nil, fmt.Errorf("read the harness's specs: %w", err)
	}
	s := tables.Specs[repo][version]
	if s == nil {
		return nil, fmt.Errorf("the harness has no Python spec for version %s of %s; give the row an install_config, or name another harness with --data %s=PATH",
			version, repo, HarnessKey)
	}
	s.RequirementsFiles, s.EnvironmentFiles = tables.Requirements[repo], tables.Environments[repo]
	return s, nil
}

// lock returns the conda environment that the harness has locked for an instance, or nil.
func (h *harness) lock(ctx context.Context, id string) ([]byte, error) {
	cut := strings.LastIndexByte(id, '-')
	if cut < 0 {
		return nil, nil
	}
	folder := locksFolder + "/" + id[:cut] + "/" + id[cut+1:]
	files, err := h.files(ctx, folder)
	return files[folder+"/environment.yml"].Data, err
}
