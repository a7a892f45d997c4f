// Package testpath tells tests from source by their paths. Its callers ask three
// questions, in which a wrong answer has different costs:
//
//   - Should a file be shown or searched as a test? Likely errs towards yes, and Certain
//     towards no.
//   - Where does a project keep the tests to run? IsModule, Root and InJavaFolder go into
//     recipes, so a change to them changes locks.
//   - What may a patch not touch? The functions named Guarded decide verdicts.
package testpath

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	pythonFolder = regexp.MustCompile(`^(?i:tests?|unit_?tests?)$`)
	javaFolder   = regexp.MustCompile(`(^|/)src/(test|it|\w+Test|testFixtures)/|^tests?/`)
)

// ModulePatterns are the usual names of Python's test modules.
var ModulePatterns = []string{"test_*.py", "*_test.py", "tests_*.py", "*_tests.py", "tests.py"}

// Match returns the first of the globs that the last part of a path matches, or "".
func Match(file string, globs ...string) string {
	for _, glob := range globs {
		if ok, _ := path.Match(glob, path.Base(file)); ok {
			return glob
		}
	}
	return ""
}

func named(file string, globs ...string) bool { return Match(file, globs...) != "" }

func folders(file string) []string { return strings.Split(path.Dir(file), "/") }

func isTestOrTests(folder string) bool { return folder == "test" || folder == "tests" }

// Likely reports whether a Python or Java file is a test or supports tests, by the
// customs of its language.
func Likely(file string) bool {
	switch strings.ToLower(path.Ext(file)) {
	case ".java":
		return InJavaFolder(file)
	case ".py":
		return IsModule(file) || named(file, "test.py", "conftest.py", "setup.py") || slices.ContainsFunc(folders(file), isTestOrTests)
	}
	return false
}

// Certain reports whether a file can hardly be anything but a test. A Python folder
// named test, or a tests.py, may be part of the product, as in Django and Jinja.
func Certain(file string) bool {
	return strings.Contains("/"+file, "/src/test/") || named(file, "conftest.py") || IsModule(file) && !named(file, "tests.py")
}

// IsModule reports whether a file is named as Python's test modules usually are.
func IsModule(file string) bool { return named(file, ModulePatterns...) }

// Root returns the outermost folder of Python tests that holds a file, or "".
func Root(file string) string {
	dirs := folders(file)
	return path.Join(dirs[:slices.IndexFunc(dirs, pythonFolder.MatchString)+1]...)
}

// InJavaFolder reports whether a file is in a folder where Java projects keep tests.
func InJavaFolder(file string) bool { return javaFolder.MatchString(file) }

// GuardedPythonName reports whether a test runner would collect a file of this name,
// by default or by the project's own patterns.
func GuardedPythonName(file string, patterns []string) bool {
	return named(file, "test_*.py", "*_test.py", "tests.py") || named(file, patterns...)
}

// GuardedPythonFolder reports whether a file is in a folder that counts as one of tests
// even if no test was found in it.
func GuardedPythonFolder(file string) bool { return slices.Contains(folders(file), "tests") }

// GuardedPythonRoot returns the folder of tests that holds a known test, or "". It
// prefers the outermost "test" or "tests". Other names count only for the test's own
// folder, since a source package may be called "testing".
func GuardedPythonRoot(test string) string {
	dirs := folders(test)
	if i := slices.IndexFunc(dirs, isTestOrTests); i >= 0 {
		return path.Join(dirs[:i+1]...)
	}
	if named(strings.ToLower(path.Dir(test)), "testing", "testsuite", "unittests", "*_tests", "test", "tests") {
		return path.Dir(test)
	}
	return ""
}

// GuardedJavaRoot returns the folder of tests that holds a file, or "". It knows Maven's
// and Gradle's source sets, and a folder "test" outside any source folder.
func GuardedJavaRoot(file string) string {
	dirs := folders(file)
	i := slices.IndexFunc(dirs, func(dir string) bool { return named(dir, "src", "source", "java", "test", "tests") })
	switch {
	case i < 0:
	case isTestOrTests(dirs[i]) && !slices.Contains(dirs[i:], "src"):
		return path.Join(dirs[:i+1]...)
	case i+1 < len(dirs) && dirs[i] == "src" && named(dirs[i+1], "test", "tests", "it", "testFixtures", "*Test", "*-test"):
		return path.Join(dirs[:i+2]...)
	}
	return ""
}
