package project

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
	"drydock/bench/internal/text"
	"drydock/internal/tree"
)

var python = language{
	markers:   []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "tox.ini", "pytest.ini"},
	extension: ".py",
	runners:   []string{pyproj.Pytest, pyproj.Unittest},
	recipe:    pythonRecipe,
}

// pythons are in order of preference. The first is the datasets', so that images share layers.
var pythons = []string{"3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.8", "3.7", "3.6"}

func pythonRecipe(t tree.Tree, cfg *config) (*bench.Recipe, error) {
	p := pyproj.Read(t)
	runtime, err := pythonVersion(t, cfg, p)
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
		p.Run, p.Test, p.Tox, p.Local, p.Problems = pyproj.Merge(l.Lines, p.Extras(l.Extras...)), nil, nil, l.Local, l.Problems
	}
	if len(p.Problems) > 0 {
		return nil, fmt.Errorf("dependencies of %s: %s; correct it, or list what to install as requirements = [...] in %s",
			path.Dir(cfg.file), p.Problems[0], configName)
	}
	// A package kept inside the tree is imported from there, so that patches reach it.
	var setup []string
	for _, local := range p.Local {
		if t.Has(local) {
			setup = append(setup, "pip install ./"+local)
			continue
		}
		sub := pyproj.Read(t.Sub(local))
		p.Run = pyproj.Without(pyproj.Merge(p.Run, sub.Run), sub.Name)
		for _, dir := range sub.Paths {
			build.Paths = append(build.Paths, path.Join(local, dir))
		}
	}
	extra := pyproj.Merge(p.Test, p.Tox)
	if tests.Driver == pyproj.Pytest {
		extra = pyproj.Merge(extra, []string{"pytest"})
	}
	build.Requirements, build.Extra = p.Run, pyproj.Without(extra, p.Run...)
	return &bench.Recipe{Runtimes: []string{runtime}, Python: build, Tests: tests, Setup: append(setup, cfg.Setup...)}, nil
}

var pythonRuntime = regexp.MustCompile(`^(?i:python ?)?(3\.\d+(\.\d+)?)$`)

func pythonVersion(t tree.Tree, cfg *config, p *pyproj.Project) (string, error) {
	if cfg.Runtime != "" {
		m := pythonRuntime.FindStringSubmatch(cfg.Runtime)
		if m == nil {
			return "", cfg.errorf("runtime", `runtime %q is no version of Python 3; write one such as "3.11"`, cfg.Runtime)
		}
		return m[1], nil
	}
	for line := range strings.Lines(text.Decode(t[".python-version"].Data)) {
		if v := pyproj.Minor(text.Uncomment(line)); strings.HasPrefix(v, "3.") {
			return v, nil
		}
	}
	for _, v := range pythons {
		if pyproj.Allows(p.RequiresPython, v) {
			return v, nil
		}
	}
	return "", fmt.Errorf(`%s requires Python %s, which is none of 3.6 to 3.14; choose one with runtime = "3.X" in %s`,
		path.Dir(cfg.file), p.RequiresPython, configName)
}

func pythonTests(t tree.Tree, cfg *config) (bench.Tests, error) {
	tests := bench.Tests{Driver: cmp.Or(cfg.Runner, pyproj.Pytest), Targets: cfg.Tests}
	var named, modules []string
	for _, target := range cfg.Tests {
		if target != "." && !t.Has(target) && len(t.Sub(target)) == 0 {
			return tests, cfg.absent(t, "tests", target)
		}
	}
	for _, name := range cfg.Failing {
		id, ok := pyproj.TestID(t, name)
		file, _, _ := strings.Cut(id, "::")
		if !ok {
			return tests, cfg.absent(t, "failing", file)
		}
		tests.Triggers, named = append(tests.Triggers, id), append(named, file)
	}
	roots := map[string]bool{}
	for _, file := range t.Paths() {
		root := pyproj.TestRoot(file)
		if !pyproj.IsTestFile(file) {
			continue
		}
		modules = append(modules, file)
		// A folder deeper down may be a source package that is merely called "test".
		if root != "" && (!strings.Contains(root, "/") || path.Base(root) == "tests") {
			roots[root] = true
		}
	}
	if len(modules)+len(named)+len(cfg.Tests) == 0 && !slices.ContainsFunc([]string{"pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"},
		func(name string) bool { return strings.Contains(string(t[name].Data), "python_files") }) {
		return tests, fmt.Errorf("%s has no tests (test_*.py or *_test.py); write one that shows the bug, or name the files with tests = [...] in %s",
			path.Dir(cfg.file), configName)
	}
	tests.Roots = slices.Sorted(maps.Keys(roots))
	// Outside the test folders, run_tests.py and the like are scripts.
	modules = slices.DeleteFunc(modules, func(file string) bool {
		return strings.HasPrefix(path.Base(file), "run") || pyproj.TestRoot(file) == "" && path.Base(file) != "tests.py"
	})
	if patterns := pyproj.Patterns(tests.Driver, slices.Concat(modules, named, cfg.Tests)); len(patterns) > 0 {
		tests.Options = map[string]any{"patterns": patterns}
	}
	return tests, nil
}
