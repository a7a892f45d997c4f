package judge

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/clean"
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
	testRoot func(file string) string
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
}

func newPolicy(s Subject, testFiles, libraries []string) *policy {
	p := &policy{Subject: s, roots: setOf(s.recipe.Tests.Roots), files: set{}, libraries: setOf(libraries)}
	for _, file := range testFiles {
		p.files[file] = true
		if root := s.language.testRoot(file); root != "" {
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

// change is a patch that has been applied and that the policy allows.
type change struct {
	files []patch.Change
	notes []string
}

// refusal is a verdict that needed no container.
type refusal struct {
	outcome       Outcome
	stage, detail string
}

// read applies a diff and checks what it touches. Its sections for paths that drop
// names are left out first.
func (p *policy) read(diff []byte, drop func(path string) bool) (change, *refusal) {
	var c change
	tree := p.recipe.Tree
	parsed, err := patch.Parse(diff)
	if err != nil {
		return c, unapplied(err)
	}
	// An unsafe path is refused below, wherever it claims to be.
	droppable := func(file string) bool { return drop != nil && isPlain(file) && drop(file) }
	if dropped := slices.DeleteFunc(parsed.Paths(tree), func(file string) bool { return !droppable(file) }); len(dropped) > 0 {
		parsed = parsed.Without(tree, droppable)
		c.notes = append(c.notes, "dropped the changes to "+listed(dropped))
	}
	files, notes, err := parsed.Apply(tree)
	if errors.Is(err, patch.ErrUnsafe) {
		return c, unapplied(err)
	}
	for _, file := range parsed.Paths(tree) {
		if p.isTest(file) {
			return c, forbidden("it changes a test, %s; --ignore-test-edits would judge the rest", file)
		}
		if p.isHook(file) {
			return c, forbidden("it changes %s, which configures the build or the test runner", file)
		}
	}
	if err != nil {
		return c, unapplied(err)
	}
	for _, note := range notes {
		c.notes = append(c.notes, clean.Line(note, 300))
	}
	if c.files = files; len(files) == 0 {
		return c, &refusal{NotApplied, "apply", "the patch changes nothing"}
	}
	for _, f := range files {
		if f.New == nil {
			continue
		}
		if hidden := p.language.shadows(p, f); hidden != "" {
			return c, forbidden("%s would be loaded in place of %s", f.Path, hidden)
		}
	}
	return c, nil
}

// readFix reads the reference fix, less what no candidate could change either.
func (p *policy) readFix() (change, *refusal) {
	return p.read(p.recipe.Fix, func(file string) bool { return p.isTest(file) || p.isHook(file) })
}

func isPlain(file string) bool {
	parts := strings.Split(strings.ToLower(file), "/")
	return !slices.Contains(parts, "") && !slices.Contains(parts, "..") && !slices.Contains(parts, ".git")
}

func unapplied(err error) *refusal {
	if errors.Is(err, patch.ErrUnsafe) {
		return forbidden("%v", err)
	}
	return &refusal{NotApplied, "apply", err.Error()}
}

func forbidden(format string, args ...any) *refusal {
	return &refusal{Forbidden, "policy", fmt.Sprintf(format, args...)}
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
