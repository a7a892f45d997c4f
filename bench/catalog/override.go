package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/pyproj"
)

// Override changes the recipe of the bugs that it is given for. What is left out
// stays as the dataset has it; an empty list clears.
type Override struct {
	// Runtime is the one Python or JDK version to use.
	Runtime string `toml:"runtime" json:"runtime,omitzero"`
	// Requirements are added, in place of those for the same packages. Python only.
	Requirements []string `toml:"requirements" json:"requirements,omitzero"`
	// Without names packages not to install. Python only.
	Without []string `toml:"without" json:"without,omitzero"`
	// AptPackages are Debian packages that are added.
	AptPackages []string `toml:"apt_packages" json:"apt_packages,omitzero"`
	// Setup replaces the commands that are run when the image is built.
	Setup []string `toml:"setup" json:"setup,omitzero"`
	// Env is added to the environment.
	Env map[string]string `toml:"env" json:"env,omitzero"`
	// Failing replaces the trigger tests.
	Failing []string `toml:"failing" json:"failing,omitzero"`
	// Tests replaces the files and folders that hold the suite.
	Tests []string `toml:"tests" json:"tests,omitzero"`
}

func (c *Catalog) checkOverrides() error {
	for _, key := range slices.Sorted(maps.Keys(c.opts.Overrides)) {
		if err := bench.CheckDebianPackages(c.opts.Overrides[key].AptPackages); err != nil {
			return usagef("overrides for %s: %w", key, err)
		}
		if strings.HasPrefix(strings.ToLower(key), projectPrefix) {
			continue
		}
		if _, err := parseName(key); err != nil {
			return usagef("overrides: %w", err)
		}
	}
	return nil
}

// overrideShelf applies the overrides for sh's dataset, those that cover the most bugs first.
func (c *Catalog) overrideShelf(sh *shelf) error {
	var keys []string
	covered := map[string][]*item{}
	for _, key := range slices.Sorted(maps.Keys(c.opts.Overrides)) {
		s, err := parseName(key)
		if err != nil || s.kind != sh.kind {
			continue
		}
		if covered[key], err = sh.match(s); err != nil && sh.partial == "" {
			return usagef("overrides: %w", err)
		}
		keys = append(keys, key)
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(len(covered[b]), len(covered[a])) })
	for _, key := range keys {
		for _, it := range covered[key] {
			c.opts.Overrides[key].wrap(it.Bug)
		}
	}
	return nil
}

func (o Override) wrap(bug *bench.Bug) {
	recipe := bug.Recipe
	if recipe == nil {
		return
	}
	bug.Recipe = func(ctx context.Context, shop bench.Workshop) (*bench.Recipe, error) {
		r, err := recipe(ctx, shop)
		if err != nil {
			return nil, err
		}
		return o.apply(*r), nil
	}
}

// apply works on a copy, as a loader may keep its recipe.
func (o Override) apply(r bench.Recipe) *bench.Recipe {
	if r.Former != nil {
		r.Former = o.apply(*r.Former)
	}
	if o.Runtime != "" {
		r.Runtimes = []string{o.Runtime}
	}
	r.System = slices.Concat(r.System, o.AptPackages)
	if o.Setup != nil {
		r.Setup = o.Setup
	}
	if o.Tests != nil {
		r.Tests.Targets = o.Tests
	}
	if o.Failing != nil {
		r.Tests.Triggers = o.Failing
	}
	if len(o.Env) > 0 {
		env := map[string]string{}
		maps.Copy(env, r.Env)
		maps.Copy(env, o.Env)
		r.Env = env
	}
	if r.Python == nil {
		return &r
	}
	build, replaced := *r.Python, slices.Concat(o.Without, o.Requirements)
	build.Requirements = append(pyproj.Without(build.Requirements, replaced...), o.Requirements...)
	build.Extra = pyproj.Without(build.Extra, replaced...)
	build.Optional = pyproj.DeclaredWithout(build.Optional, replaced...)
	build.Lock = pyproj.Unlock(build.Lock, o.Requirements...)
	r.Python = &build
	if o.Failing != nil {
		r.Tests.Triggers = nil
		for _, name := range o.Failing {
			id, _ := pyproj.TestID(r.Tree, name) // Admission reports a trigger that does not exist.
			r.Tests.Triggers = append(r.Tests.Triggers, id)
		}
	}
	return &r
}
