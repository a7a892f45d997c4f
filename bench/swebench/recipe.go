package swebench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
	"drydock/internal/gitcache"
	"drydock/internal/tree"
)

// oldestPython is the first that the runner works on.
const oldestPython = "3.6"

func (in *instance) recipe(ctx context.Context, shop bench.Workshop) (*bench.Recipe, error) {
	commit := in.cells["base_commit"]
	repo, err := in.repos.Open(ctx, in.url(), commit)
	if err != nil {
		return nil, fmt.Errorf("its base commit: %w", err)
	}
	r := &bench.Recipe{
		Language: bench.Python, Date: harnessDate, Fix: []byte(in.cells["patch"]),
		Origin: map[string]string{"source": in.url(), "revision": commit},
	}
	if r.Tree, err = repo.Tree(ctx, commit); err != nil {
		return nil, err
	}
	s, err := in.spec(ctx, shop)
	if err != nil {
		return nil, err
	}
	if r.Tests, err = s.tests(); err != nil {
		return nil, err
	}
	r.Tests.Hidden, r.Env = &in.hidden, s.variables()
	if in.cells["install_config"] != "" {
		if r.Date, err = repo.Date(ctx, commit); err != nil {
			return nil, err
		}
	}
	installed, err := in.packages(ctx, repo, s)
	if err != nil {
		return nil, err
	}
	python := cmp.Or(installed.python, pyproj.Minor(s.Python), "3.9")
	if pyproj.Allows("<"+oldestPython, python) {
		r.Notes = append(r.Notes, fmt.Sprintf("its spec asks for Python %s; %s is the oldest that can judge", python, oldestPython))
		python = oldestPython
	}
	r.Runtimes = []string{python}
	addInstallation(r, s, installed)
	tag, err := repo.NearestTag(ctx, commit)
	r.Python.Version = cmp.Or(pyproj.VersionOf(tag), pyproj.VersionOf(in.cells["version"]))
	return r, err
}

// spec returns the row's own, or else the harness's.
func (in *instance) spec(ctx context.Context, shop bench.Workshop) (*spec, error) {
	own := in.cells["install_config"]
	if own == "" {
		return in.harness.spec(ctx, shop, in.cells["repo"], in.cells["version"])
	}
	s := &spec{}
	if err := json.Unmarshal([]byte(own), s); err != nil {
		return nil, fmt.Errorf("its install_config cannot be read: %w", err)
	}
	return s, nil
}

// packages returns the locked ones where there is a lock, and otherwise those that the spec asks for.
func (in *instance) packages(ctx context.Context, repo *gitcache.Repo, s *spec) (p packages, err error) {
	if frozen := in.cells["requirements"]; frozen != "" {
		return packages{lines: pyproj.ParseList(nil, "requirements", frozen).Lines}, nil
	}
	commit := in.cells["base_commit"]
	if in.cells["install_config"] == "" {
		lock, err := in.harness.lock(ctx, in.cells["instance_id"])
		if err != nil {
			return p, err
		}
		if lock != nil {
			return readEnvironment(lock)
		}
		commit = cmp.Or(in.cells["environment_setup_commit"], commit)
	}
	switch s.Packages {
	case "requirements.txt":
		t, file, err := firstFile(ctx, repo, commit, s.RequirementsFiles, s.Packages)
		if err != nil {
			return p, err
		}
		p.lines = pyproj.ReadList(t, file).Lines
	case "environment.yml":
		t, file, err := firstFile(ctx, repo, commit, s.EnvironmentFiles, s.Packages)
		if err != nil {
			return p, err
		}
		if p, err = readEnvironment(t[file].Data); err != nil {
			return p, err
		}
	default:
		p = readCondaSpecs(pyproj.Words(s.Packages))
	}
	p.install(pyproj.ParseList(nil, "pip_packages", strings.Join(s.PipPackages, "\n")).Lines)
	return p, nil
}

// firstFile returns a commit's tree, and the first of the files that it has.
func firstFile(ctx context.Context, repo *gitcache.Repo, commit string, files []string, usual string) (tree.Tree, string, error) {
	t, err := repo.Tree(ctx, commit)
	if err != nil {
		return nil, "", fmt.Errorf("the commit with its requirements: %w", err)
	}
	files = append(slices.Clone(files), usual)
	if i := slices.IndexFunc(files, t.Has); i >= 0 {
		return t, files[i], nil
	}
	return nil, "", fmt.Errorf("its spec asks for one of %s, and commit %s has none", strings.Join(files, ", "), commit)
}

// addInstallation completes a recipe with all that the spec installs and runs.
func addInstallation(r *bench.Recipe, s *spec, installed packages) {
	project := pyproj.Read(r.Tree)
	system, installs, commands := s.preparation()
	setup := pyproj.ReadSetup(r.Tree, project, strings.Join(slices.Concat(installs, s.Install), "\n"))
	r.System = system
	if commands = append(commands, setup.Commands...); len(commands) > 0 {
		// They share their variables, and the harness too goes on after one that fails.
		r.Setup = []string{inOurTree(strings.Join(commands, "\n")) + "\ntrue"}
	}
	// The project is built beside its packages, so that a patch can be compiled there too.
	extra := pyproj.Merge(setup.Installs, pyproj.BuildRequirements(r.Tree))
	if r.Tests.Driver == pyproj.Pytest {
		extra = pyproj.Merge(extra, []string{"pytest"})
	}
	r.Python = &bench.PythonBuild{
		Requirements: pyproj.Without(installed.lines, project.Name), Prebuilt: pyproj.Without(installed.prebuilt, project.Name),
		Extra:   pyproj.Without(extra, slices.Concat(installed.lines, installed.prebuilt, []string{project.Name})...),
		Lenient: true, Name: project.Name, Paths: project.Paths,
	}
}
