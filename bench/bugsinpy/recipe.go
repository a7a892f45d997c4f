package bugsinpy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
	"drydock/internal/gitcache"
	"drydock/internal/patch"
	"drydock/internal/testpath"
	"drydock/internal/tree"
)

// sharedPython is tried before a bug's own version, so that most bugs share a toolchain.
const sharedPython = "3.9"

func (e *entry) recipe(ctx context.Context) (*bench.Recipe, error) {
	files := map[string]string{}
	for _, name := range []string{"requirements.txt", "setup.sh", "run_test.sh"} {
		content, err := e.read(name)
		if err != nil {
			return nil, err
		}
		files[name] = content
	}
	repo, err := e.repos.Open(ctx, e.url, e.buggy, e.fixed)
	if err != nil {
		return nil, err
	}
	revision, err := repo.Resolve(ctx, e.buggy)
	if err != nil {
		return nil, err
	}
	r := &bench.Recipe{
		Language: bench.Python,
		Runtimes: slices.Compact([]string{sharedPython, cmp.Or(e.python, sharedPython)}),
		Origin:   map[string]string{"source": gitcache.Redact(e.url), "revision": revision},
	}
	// The tests are the fixed commit's, so what they need is as of then.
	if r.Date, err = repo.Date(ctx, e.fixed); err != nil {
		return nil, err
	}
	tag, err := repo.NearestTag(ctx, revision)
	if err != nil {
		return nil, err
	}
	if r.Tree, r.Fix, err = e.source(ctx, repo); err != nil {
		return nil, err
	}
	if r.Tests, err = parseTests(r.Tree, files["run_test.sh"]); err != nil {
		return nil, fmt.Errorf("%s: %w", e.dir, err)
	}
	r.Tests.Roots = e.testRoots(r.Tree)

	project := pyproj.Read(r.Tree)
	name := cmp.Or(project.Name, e.project)
	steps := pyproj.ReadSetup(r.Tree, project, files["setup.sh"])
	pinned := cleanRequirements(files["requirements.txt"], name, e.project)
	extra := pyproj.Merge(steps.Installs, pyproj.Without(pyproj.Merge(project.Test, project.Tox), giants...), project.Run)
	if r.Tests.Driver == pyproj.Pytest {
		extra = pyproj.Merge(extra, []string{"pytest"})
	}
	r.Setup = steps.Commands
	r.Python = &bench.PythonBuild{
		Requirements: pinned,
		Extra:        pyproj.Without(installable(extra, name, e.project), pinned...),
		Lenient:      true,
		Name:         name,
		Version:      cmp.Or(pyproj.VersionOf(tag), pyproj.VersionOf(project.Version)),
		Paths:        project.Paths,
	}
	return e.presentRecipe(r), nil
}

// presentRecipe returns what the recipe of image edition 2 has become.
func (e *entry) presentRecipe(former *bench.Recipe) *bench.Recipe {
	r, build := *former, *former.Python
	r.Former, r.Python = former, &build
	if common := e.common(build.Requirements); len(common) < len(build.Requirements) {
		build.Common = common
	}
	// Installing the project compiles it, in a way that a patch and the next bug can reuse.
	r.Setup = slices.DeleteFunc(slices.Clone(r.Setup), compiles)
	return &r
}

// testRoots returns the test folders: those of the bug's test files, and those at the top of the tree.
func (e *entry) testRoots(t tree.Tree) []string {
	roots := map[string]bool{}
	for _, file := range e.testFiles {
		roots[testpath.Root(file)] = true
	}
	for file := range t {
		if root := testpath.Root(file); !strings.Contains(root, "/") {
			roots[root] = true
		}
	}
	delete(roots, "")
	return slices.Sorted(maps.Keys(roots))
}

// source returns the buggy commit with the fixed commit's tests, and the fix for it.
func (e *entry) source(ctx context.Context, repo *gitcache.Repo) (tree.Tree, []byte, error) {
	diff, err := e.patch()
	if err != nil {
		return nil, nil, err
	}
	fix, err := patch.Parse(diff)
	if err != nil {
		return nil, nil, fmt.Errorf("%s/bug_patch.txt: %w", e.dir, err)
	}
	t, err := repo.Tree(ctx, e.buggy)
	if err != nil {
		return nil, nil, err
	}
	changed, err := repo.Changed(ctx, e.buggy, e.fixed)
	if err != nil {
		return nil, nil, err
	}
	roots, patched := e.testRoots(t), fix.Paths(t)
	inTests := func(file string) bool {
		return slices.Contains(roots, testpath.Root(file)) || path.Base(file) == "conftest.py"
	}
	// What the patch changes among the tests belongs to the tree, for no candidate
	// may change it; but not if the fault itself is there.
	if slices.ContainsFunc(patched, inTests) && slices.ContainsFunc(patched, func(p string) bool { return !inTests(p) }) {
		changes, _, err := fix.Without(t, inTests).Apply(t)
		if err != nil {
			return nil, nil, fmt.Errorf("%s/bug_patch.txt does not apply to the buggy commit: %w", e.dir, err)
		}
		diff, patched = patch.Format(changes), slices.DeleteFunc(patched, inTests)
	}
	var wanted []string
	for _, c := range changed {
		if (inTests(c.Path) || slices.Contains(e.testFiles, c.Path)) && !slices.Contains(patched, c.Path) {
			wanted = append(wanted, c.Path)
			delete(t, c.Path)
		}
	}
	if len(wanted) > 0 {
		tests, err := repo.Tree(ctx, e.fixed, wanted...)
		if err != nil {
			return nil, nil, err
		}
		maps.Copy(t, tests)
	}
	return t, diff, nil
}
