package judge

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"drydock/bench"
	"drydock/internal/clean"
	"drydock/internal/code/syntax"
	"drydock/internal/patch"
)

// language is what differs between languages when a patch is judged.
type language struct {
	// isHook reports whether a path configures the build or the test runner, or is loaded by them unasked.
	isHook func(p *policy, path string) bool
	// isTestName reports whether a path is named as a test framework expects its tests.
	isTestName func(p *policy, path string) bool
	// inTestFolder reports whether a path is in a folder that holds tests by convention.
	inTestFolder func(path string) bool
	// testRoot returns the folder of tests that holds a test file, or "" if it lies among the source.
	testRoot func(p *policy, file string) string
	// isHelper reports whether a file of code outside the tests' folders is there only for the tests.
	isHelper func(p *policy, path string) bool
	// shadows returns what a changed file would be loaded in place of, or "".
	shadows func(p *policy, c patch.Change) string
	// isCompiled reports whether the driver's compile step is sure to read a changed file.
	isCompiled func(p *policy, path string) bool
}

var languages = map[string]language{
	bench.Python: python,
	bench.Java:   java,
}

// ownFiles are never part of a bug's tree.
var ownFiles = []string{"bug.toml", "drydock.toml", ".env"}

// policy says which paths of one subject a patch may touch.
type policy struct {
	Subject
	// roots and files hold the tests.
	roots, files set
	libraries    set
	// fix is what the reference fix changes, or nil.
	fix       func() []patch.Change
	testWords func() syntax.Words
	// support holds the answers of supportsTests.
	support sync.Map
}

func newPolicy(s Subject, testFiles, libraries []string) *policy {
	p := &policy{Subject: s, roots: setOf(s.recipe.Tests.Roots), files: setOf(testFiles), libraries: setOf(libraries)}
	if s.hidden != nil {
		maps.Copy(p.files, s.hidden.paths())
	}
	p.testWords = sync.OnceValue(p.wordsOfTests)
	p.fix = sync.OnceValue(func() []patch.Change {
		c, _ := p.readFix()
		return c.files
	})
	byFolder := map[string]string{}
	for _, file := range testFiles {
		byFolder[path.Dir(file)] = file
	}
	for _, file := range byFolder {
		if root := s.language.testRoot(p, file); root != "" {
			p.roots[root] = true
		}
	}
	delete(p.roots, ".")
	return p
}

func (p *policy) inRoot(file string) bool {
	for ; file != "." && file != "/"; file = path.Dir(file) {
		if p.roots[file] {
			return true
		}
	}
	return false
}

// isTest reports whether a path is a test or test data. A file that is named like a
// test, but that exists and gave no tests, is source.
func (p *policy) isTest(file string) bool {
	return p.files[file] || p.inRoot(file) || p.language.inTestFolder(file) ||
		!p.recipe.Tree.Has(file) && p.language.isTestName(p, file)
}

func (p *policy) isHook(file string) bool {
	return slices.Contains(ownFiles, path.Base(file)) || p.language.isHook(p, file)
}

// protected lists the folders and files that must be the same after a test run as before.
func (p *policy) protected() []string {
	paths := slices.Collect(maps.Keys(p.roots))
	for file := range p.recipe.Tree {
		if !p.inRoot(file) && (p.files[file] || p.isHook(file)) {
			paths = append(paths, file)
		}
	}
	slices.Sort(paths)
	return paths
}

// stringsOption returns a driver option that is a list of strings. A recipe that was
// read from JSON, as a bundle's is, holds it as a []any.
func (s Subject) stringsOption(name string) []string {
	option := s.recipe.Tests.Options[name]
	list, _ := option.([]string)
	decoded, _ := option.([]any)
	for _, item := range decoded {
		list = append(list, fmt.Sprint(item))
	}
	return list
}

// listed names the first few of a list.
func listed(names []string) string { return clean.Line(clean.Some(names, 3), 400) }

// matchesAny reports whether a name matches one of the globs.
func matchesAny(name string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, name)
		return ok
	})
}
