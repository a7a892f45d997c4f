package project

import (
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
	"drydock/internal/text"
	"drydock/internal/tree"
)

// formerPythonRecipe is the recipe for image edition 2, which read neither CI jobs nor lock files.
func formerPythonRecipe(t tree.Tree, cfg *config) (*bench.Recipe, error) {
	p := pyproj.Read(t)
	runtime, err := formerPythonVersion(t, cfg, p)
	if err != nil {
		return nil, err
	}
	tests, err := pythonTests(t, cfg)
	if err != nil {
		return nil, err
	}
	build := &bench.PythonBuild{Name: p.Name, Version: p.Version, Paths: p.Paths}
	if cfg.Requirements != nil {
		l := pyproj.ParseList(t, "requirements", strings.Join(cfg.Requirements, "\n"))
		p.Run, p.Test, p.Tox, p.Local = pyproj.Merge(l.Lines, p.Extras(l.Extras...)), nil, nil, l.Local
	}
	build.Requirements = p.Run
	setup := addLocalPackages(t, build, p.Local)
	extra := pyproj.Merge(p.Test, p.Tox)
	if tests.Driver == pyproj.Pytest {
		extra = pyproj.Merge(extra, []string{"pytest"})
	}
	build.Extra = pyproj.Without(extra, build.Requirements...)
	return &bench.Recipe{Runtimes: []string{runtime}, Python: build, Tests: tests, Setup: slices.Concat(setup, cfg.Setup)}, nil
}

func formerPythonVersion(t tree.Tree, cfg *config, p *pyproj.Project) (string, error) {
	if cfg.Runtime != "" {
		return namedPython(cfg)
	}
	for line := range strings.Lines(text.Decode(t[".python-version"].Data)) {
		if v := pyproj.Minor(text.Uncomment(line)); strings.HasPrefix(v, "3.") {
			return v, nil
		}
	}
	for _, v := range []string{"3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.8", "3.7", "3.6"} {
		if pyproj.Allows(p.RequiresPython, v) {
			return v, nil
		}
	}
	return "", noPython(cfg, p)
}
