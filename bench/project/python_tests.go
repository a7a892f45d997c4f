package project

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
	"drydock/internal/testpath"
	"drydock/internal/tree"
)

var errNoTests = errors.New("no tests")

// pythonSuite says how the project's own CI would run the tests.
func pythonSuite(t tree.Tree, cfg *config, env *pyproj.Environment) (bench.Tests, error) {
	tests, err := pythonTests(t, cfg)
	if errors.Is(err, errNoTests) || err == nil && !hasTestModule(t, cfg, tests) {
		if files, options := env.Doctests(); len(files) > 0 && tests.Driver == pyproj.Pytest {
			if len(cfg.Tests) == 0 {
				tests.Targets = files
			}
			tests.Options = map[string]any{"arguments": options}
			return tests, nil
		}
	}
	if err != nil {
		return tests, err
	}
	usesDjango := env.UsesDjango()
	if cfg.Runner == pyproj.Django || cfg.Runner == "" && usesDjango && !env.UsesPytest() {
		if command := env.DjangoCommand(); command != nil {
			tests.Driver, tests.Options = pyproj.Django, map[string]any{"command": command}
			return tests, nil
		}
		if cfg.Runner != "" {
			return tests, cfg.errorf("runner", `runner is "django", but there is no manage.py, runtests.py or module of settings; `+
				`name one with env = { DJANGO_SETTINGS_MODULE = "tests.settings" }`)
		}
	}
	if tests.Driver != pyproj.Pytest {
		return tests, nil
	}
	if usesDjango {
		env.SetUpDjangoForPytest()
	}
	targets, options := env.PytestRun()
	if len(cfg.Tests) == 0 && len(targets) > 0 {
		tests.Targets = withFilesOf(targets, tests.Triggers)
	}
	if len(options) > 0 {
		if tests.Options == nil {
			tests.Options = map[string]any{}
		}
		tests.Options["arguments"] = options
	}
	return tests, nil
}

// hasTestModule reports whether there is more to run than doctests.
func hasTestModule(t tree.Tree, cfg *config, tests bench.Tests) bool {
	named := slices.Concat(tests.Triggers, cfg.Tests)
	for file, f := range t {
		isNamed := slices.ContainsFunc(named, func(name string) bool { return strings.HasPrefix(name+"::", file+"::") })
		if testpath.IsModule(file) || isNamed && definesTest.Match(f.Data) {
			return true
		}
	}
	return len(named) == 0
}

// withFilesOf adds the files of those tests that none of the targets holds.
func withFilesOf(targets, tests []string) []string {
	for _, test := range tests {
		file, _, _ := strings.Cut(test, "::")
		if !slices.ContainsFunc(targets, func(target string) bool { return target == "." || strings.HasPrefix(file+"/", target+"/") }) {
			targets = append(targets, file)
		}
	}
	return targets
}

var (
	definesTest = regexp.MustCompile(`(?m)^\s*(async )?def test|TestCase\b`)
	// suiteFolder matches a path up to its outermost folder that is named for tests.
	suiteFolder = regexp.MustCompile(`^(?:.*?/)??(?i:tests?|testing|testsuite|unit_?tests?|\w+_tests)/`)
)

// pythonTestFiles takes a folder for one of tests only if it holds some, or is called "tests",
// since a source package may be called "test" or "testing".
func pythonTestFiles(t tree.Tree) func(string) bool {
	isModule := func(file string) bool {
		return testpath.IsModule(file) && (!t.Has(file) || definesTest.Match(t[file].Data))
	}
	suites := map[string]bool{}
	for file := range t {
		if folder := suiteFolder.FindString(file); folder != "" && (path.Base(folder) == "tests" || isModule(file)) {
			suites[folder] = true
		}
	}
	return func(file string) bool {
		return suites[suiteFolder.FindString(file)] || isModule(file) || path.Base(file) == "conftest.py"
	}
}

// pythonTests finds the tests by their names, and checks those that bug.toml gives.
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
		root := testpath.Root(file)
		if !testpath.IsModule(file) {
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
		return tests, fmt.Errorf("%s has %w (test_*.py, *_test.py or doctests); write one that shows the bug, or name the files with tests = [...] in %s",
			path.Dir(cfg.file), errNoTests, configName)
	}
	tests.Roots = slices.Sorted(maps.Keys(roots))
	// Outside the test folders, run_tests.py and the like are scripts.
	modules = slices.DeleteFunc(modules, func(file string) bool {
		return strings.HasPrefix(path.Base(file), "run") || testpath.Root(file) == "" && path.Base(file) != "tests.py"
	})
	if patterns := pyproj.Patterns(tests.Driver, slices.Concat(modules, named, cfg.Tests)); len(patterns) > 0 {
		tests.Options = map[string]any{"patterns": patterns}
	}
	return tests, nil
}
