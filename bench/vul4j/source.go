package vul4j

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/gitcache"
	"drydock/internal/patch"
	"drydock/internal/text"
	"drydock/internal/tree"
)

// versions says where the vulnerable and the fixed source are.
type versions struct {
	repo *gitcache.Repo
	url  string
	// vulnerable is the dataset's branch if onBranch is set, and else the fix's first parent.
	vulnerable, fixed string
	onBranch          bool
}

// opener returns a repository that holds the revisions.
type opener func(ctx context.Context, url string, revs ...string) (*gitcache.Repo, error)

func holds(ctx context.Context, repo *gitcache.Repo, revs ...string) bool {
	return !slices.ContainsFunc(revs, func(rev string) bool {
		_, err := repo.Resolve(ctx, rev)
		return err != nil
	})
}

// locate prefers the dataset's branch, which has tests and build repairs of its own,
// but downloads nothing while either source is at hand.
func (e *entry) locate(ctx context.Context, open opener) (*versions, error) {
	if clone, ok := gitcache.At(e.src.Dir); ok {
		for _, branch := range []string{"refs/heads/" + e.id, "refs/remotes/origin/" + e.id} {
			if holds(ctx, clone, branch, e.fixed+"^") {
				return &versions{repo: clone, url: URL, vulnerable: branch, fixed: e.fixed, onBranch: true}, nil
			}
		}
	}
	places := []versions{{url: URL, vulnerable: "refs/heads/" + e.id, onBranch: true}}
	for _, url := range slices.Compact([]string{e.fixURL, e.upstream}) {
		places = append(places, versions{url: url, vulnerable: e.fixed + "^"})
	}
	var err error
	for _, ctx := range []context.Context{gitcache.Offline(ctx), ctx} {
		for _, v := range places {
			if v.repo, err = open(ctx, v.url, v.vulnerable, e.fixed); err == nil {
				v.fixed = e.fixed
				return &v, nil
			}
			if !errors.Is(err, gitcache.ErrMissing) {
				return nil, err
			}
		}
	}
	return nil, fmt.Errorf("the dataset's branch %s is not at hand, and %w", e.id, err)
}

var inTests = regexp.MustCompile(`tests?/`)

// isSource is the dataset's rule for the files that a fix is made of.
func isSource(path string) bool {
	return strings.HasSuffix(path, ".java") && !inTests.MatchString(path)
}

// humanPatch is the difference between the two versions.
type humanPatch struct {
	// before and after hold the sources that the fix changes, deletes or adds.
	before, after tree.Tree
	// logs are the change logs that may tell of it.
	logs []string
}

var changeLog = regexp.MustCompile(`(?i)(^|/)(changes|changelog|release[-_]?notes|news|history)([./-]|$)`)

func (v *versions) humanPatch(ctx context.Context) (*humanPatch, error) {
	changes, err := v.repo.Changed(ctx, v.fixed+"^", v.fixed)
	if err != nil {
		return nil, err
	}
	if v.onBranch {
		// Of the files that only one version has, the branch may have added or removed some for its own ends.
		others, err := v.repo.Changed(ctx, v.vulnerable, v.fixed)
		if err != nil {
			return nil, err
		}
		changes = append(slices.DeleteFunc(changes, func(c gitcache.Change) bool { return !c.Added }),
			slices.DeleteFunc(others, func(c gitcache.Change) bool { return c.Added || c.Deleted })...)
	}
	h := &humanPatch{}
	var old, all []string
	for _, c := range changes {
		switch {
		case isSource(c.Path):
			if all = append(all, c.Path); !c.Added {
				old = append(old, c.Path)
			}
		case changeLog.MatchString(c.Path) && !inTests.MatchString(c.Path) && !strings.Contains(c.Path, "src/main/"):
			h.logs = append(h.logs, c.Path)
		}
	}
	if len(old) == 0 {
		return nil, fmt.Errorf("the commit %s changes no Java source outside the tests, so there is no fix", v.fixed)
	}
	if h.before, err = v.repo.Tree(ctx, v.vulnerable, old...); err != nil {
		return nil, err
	}
	h.after, err = v.repo.Tree(ctx, v.fixed, all...)
	return h, err
}

func (h *humanPatch) excerpt() *bench.Recipe {
	return &bench.Recipe{Tree: h.before, Fix: diff(h.before, h.after)}
}

// trees returns the vulnerable tree and the fixed one.
func (v *versions) trees(ctx context.Context) (vulnerable, fixed tree.Tree, err error) {
	h, err := v.humanPatch(ctx)
	if err != nil {
		return nil, nil, err
	}
	base, err := v.base(ctx, h.logs)
	if err != nil {
		return nil, nil, err
	}
	// The dataset's tool keeps both versions of the changed files there.
	maps.DeleteFunc(base, func(name string, _ tree.File) bool { return strings.HasPrefix(name, "VUL4J/") })
	vulnerable, fixed = maps.Clone(base), maps.Clone(base)
	replace(vulnerable, h.after.Paths(), h.before)
	replace(fixed, h.before.Paths(), h.after)

	// A class that the fix adds stays only if the tree would not compile without it.
	for more := true; more; {
		more = false
		for name := range h.after {
			if base.Has(name) && !vulnerable.Has(name) && uses(vulnerable, name) {
				vulnerable[name], more = base[name], true
			}
		}
	}
	return vulnerable, fixed, nil
}

// uses reports whether a Java file of t names the class of this file.
func uses(t tree.Tree, file string) bool {
	class := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.TrimSuffix(path.Base(file), ".java")) + `\b`)
	for name, f := range t {
		if strings.HasSuffix(name, ".java") && class.Match(f.Data) {
			return true
		}
	}
	return false
}

// base returns the tree that has the tests: the branch, or the fix commit with its earlier change logs.
func (v *versions) base(ctx context.Context, logs []string) (tree.Tree, error) {
	if v.onBranch {
		return v.repo.Tree(ctx, v.vulnerable)
	}
	t, err := v.repo.Tree(ctx, v.fixed)
	if err != nil || len(logs) == 0 {
		return t, err
	}
	earlier, err := v.repo.Tree(ctx, v.vulnerable, logs...)
	replace(t, logs, earlier)
	return t, err
}

func replace(t tree.Tree, old []string, with tree.Tree) {
	for _, name := range old {
		delete(t, name)
	}
	maps.Copy(t, with)
}

// diff returns the patch from one tree to another.
func diff(from, to tree.Tree) []byte {
	all := maps.Clone(from)
	maps.Copy(all, to)
	var changes []patch.Change
	for _, name := range all.Paths() {
		before, had := from[name]
		after, has := to[name]
		if had && has && string(before.Data) == string(after.Data) {
			continue
		}
		c := patch.Change{Path: name}
		if had {
			c.Old = &before
		}
		if has {
			c.New = &after
		}
		changes = append(changes, c)
	}
	return patch.Format(changes)
}

// repair applies the dataset's patches for one version to t. One that is in already is skipped.
func (e *entry) repair(t tree.Tree, version string) error {
	for _, name := range []string{"all.patch", version + ".patch"} {
		file := filepath.Join(e.src.Dir, "benchmark_patches", e.id, name)
		data, err := text.ReadBytes(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = applyOnce(t, data)
		}
		if err != nil {
			return fmt.Errorf("%s cannot be applied to the version %s: %w", file, version, err)
		}
	}
	return nil
}

func applyOnce(t tree.Tree, diff []byte) error {
	p, err := patch.Parse(diff)
	if err != nil {
		return err
	}
	changes, _, err := p.Apply(t)
	if err != nil {
		if _, _, absent := p.Reverse().Apply(t); absent == nil {
			return nil
		}
		return err
	}
	for _, c := range changes {
		if delete(t, c.Path); c.New != nil {
			t[c.Path] = *c.New
		}
	}
	return nil
}
