package bugsinpy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
	"drydock/internal/tree"
)

var (
	drivers = map[string]string{"pytest": pyproj.Pytest, "py.test": pyproj.Pytest, "tox": pyproj.Pytest, "unittest": pyproj.Unittest}
	// testValueOptions take the next word as their value.
	testValueOptions = []string{"-k", "-m", "-p", "-c", "-e", "-n", "-o", "-W", "--tb", "--rootdir", "--timeout"}
)

// parseTests reads run_test.sh, whose commands name the triggers, and widens them to their suite.
func parseTests(t tree.Tree, script string) (bench.Tests, error) {
	var tests bench.Tests
	var files []string
	for _, command := range pyproj.Commands(script) {
		tool, args := pyproj.Invocation(command)
		if drivers[tool] == "" {
			return tests, fmt.Errorf("run_test.sh has %q, which runs neither pytest, tox nor unittest", command)
		}
		if tests.Driver != pyproj.Pytest { // pytest can run the other's tests too.
			tests.Driver = drivers[tool]
		}
		for i, arg := range args {
			if strings.HasPrefix(arg, "-") || i > 0 && slices.Contains(testValueOptions, args[i-1]) {
				continue
			}
			id, ok := pyproj.TestID(t, arg)
			if !ok {
				return tests, fmt.Errorf("run_test.sh names %s, which is not in the tree", arg)
			}
			if !slices.Contains(tests.Triggers, id) {
				file, _, _ := strings.Cut(id, "::")
				tests.Triggers, files = append(tests.Triggers, id), append(files, file)
				tests.Targets = append(tests.Targets, cmp.Or(pyproj.SuiteRoot(file), path.Dir(file)))
			}
		}
	}
	if len(tests.Triggers) == 0 {
		return tests, errors.New("run_test.sh names no test")
	}
	slices.Sort(tests.Targets)
	tests.Targets = slices.Compact(tests.Targets)
	if patterns := pyproj.Patterns(tests.Driver, files); len(patterns) > 0 {
		tests.Options = map[string]any{"patterns": patterns}
	}
	return tests, nil
}

// compiles reports whether a command builds the project's extensions.
func compiles(command string) bool {
	tool, args := pyproj.Invocation(command)
	return tool == "setup.py" && slices.Contains(args, "build_ext")
}
