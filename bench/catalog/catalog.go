// Package catalog turns selectors into bugs, from datasets and project folders.
// docs/bugs.md describes the selectors.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"drydock/bench"
	"drydock/bench/swebench"
	"drydock/internal/gitcache"
	"drydock/internal/usage"
)

// Options say where the datasets are and which of their bugs are wanted.
type Options struct {
	// Data maps a dataset's name to its folder or bare repository. The key "" is
	// for whichever dataset its path holds. One without a path is looked for under
	// CacheDir, where Fetch puts it.
	Data map[string]string
	// Repos is the folder of mirrors; by default "repos" in CacheDir.
	Repos    string
	CacheDir string
	// Overrides are keyed by selector. Where several cover a bug, the narrowest is applied last.
	Overrides map[string]Override
	Filter    Filter
	// Failing names the tests that show the bug. The selectors must then name one project folder.
	Failing []string
	// CaseTimeout limits one ConDefects case; 0 is the dataset's default.
	CaseTimeout time.Duration
	// Tolerance is the absolute or relative error allowed in a ConDefects program's numbers.
	Tolerance float64
	// Packed loads bugs that need no dataset, such as those that were imported. They stand in
	// where the dataset, or a bug's source, is not at hand.
	Packed func(context.Context) ([]*bench.Bug, error)
	// Bundle names where they are from, if they replace the datasets. No selectors then mean all of them.
	Bundle string
	// Progress is told of downloads.
	Progress func(string)
	// Note is told, once, what the user should know of a selection, such as the
	// deprecated bugs in it. Without it, notes go to Progress.
	Note func(string)
}

// UsageError is a mistake in what the user asked for, such as an unknown bug.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// Is makes the error one of Drydock's usage errors.
func (e *UsageError) Is(target error) bool { return target == usage.Err }

func usagef(format string, args ...any) error {
	return &UsageError{fmt.Errorf(format, args...)}
}

func isUsage(err error) bool { return errors.Is(err, usage.Err) }

// Catalog reads each dataset once, when it is first named, and a project's folder each time.
// It is safe for concurrent use.
type Catalog struct {
	opts  Options
	repos *gitcache.Cache
	noted sync.Map
	// revisions has the commit of each folder that was copied out of a bare repository.
	revisions sync.Map

	mu       sync.Mutex
	shelves  map[string]*shelf
	projects map[string]*item // by lower-case ID
	packed   []*bench.Bug     // nil until they are loaded
}

// New returns a catalog. It reads nothing yet.
func New(opts Options) *Catalog {
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	if opts.Note == nil {
		opts.Note = opts.Progress
	}
	if opts.Repos == "" {
		opts.Repos = filepath.Join(opts.CacheDir, "repos")
	}
	data := map[string]string{}
	for name, path := range opts.Data {
		if path != "" {
			data[strings.ToLower(name)] = absolute(path)
		}
	}
	opts.Data = data
	return &Catalog{
		opts: opts, repos: gitcache.New(absolute(opts.Repos), opts.Progress),
		shelves: map[string]*shelf{}, projects: map[string]*item{},
	}
}

// Datasets returns the names of the datasets.
func Datasets() []string {
	var names []string
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

func (c *Catalog) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, told := c.noted.LoadOrStore(text, true); !told {
		c.opts.Note(text)
	}
}

// Select returns the bugs that the selectors name and the filter keeps, each once,
// in the order named. A *UsageError comes with no bugs. Any other error names the
// datasets that could not be read, and comes with the bugs of the rest.
func (c *Catalog) Select(ctx context.Context, selectors []string) ([]*bench.Bug, error) {
	selectors, err := c.orAllPacked(ctx, selectors)
	if err != nil {
		return nil, err
	}
	parsed, err := c.prepare(selectors)
	if err != nil {
		return nil, err
	}
	items, err := c.resolve(ctx, parsed)
	var bugs []*bench.Bug
	for _, it := range items {
		bugs = append(bugs, it.Bug)
	}
	return bugs, err
}

// prepare checks the options and parses the selectors, before any dataset is read.
func (c *Catalog) prepare(selectors []string) ([]selector, error) {
	for _, check := range []func() error{c.checkData, c.opts.Filter.check, c.checkOverrides} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	parsed, err := expand(selectors, "", nil)
	if err == nil && len(parsed) == 0 {
		err = usagef("no bugs are named; give a project folder or a dataset (%s)", strings.Join(Datasets(), ", "))
	}
	if err == nil && len(c.opts.Failing) > 0 && (len(parsed) > 1 || parsed[0].path == "") {
		err = usagef("--failing is for one project folder; for other bugs, set failing in their bug.toml or under [overrides] in drydock.toml")
	}
	return parsed, err
}

func (c *Catalog) resolve(ctx context.Context, selectors []selector) ([]*item, error) {
	var (
		items  []*item
		failed []error
		seen   = map[string]bool{}
	)
	for _, s := range selectors {
		found, err := c.find(ctx, s)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case isUsage(err):
			return nil, s.locate(err)
		case err != nil && !slices.ContainsFunc(failed, func(e error) bool { return e.Error() == err.Error() }):
			failed = append(failed, err)
		}
		for _, it := range found {
			if !seen[it.Bug.ID] {
				seen[it.Bug.ID] = true
				items = append(items, it)
			}
		}
	}
	items = c.filter(ctx, items)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return items, errors.Join(failed...)
}

func (c *Catalog) find(ctx context.Context, s selector) ([]*item, error) {
	if s.kind == nil {
		it, err := c.project(ctx, s)
		if err != nil {
			return nil, err
		}
		return []*item{it}, nil
	}
	sh, err := c.shelf(ctx, s.kind)
	if err != nil {
		return nil, err
	}
	found, err := sh.match(s)
	if err != nil && sh.partial != "" {
		return nil, usagef("%w (%s)", err, sh.partial)
	}
	if err != nil {
		return found, err
	}
	for _, note := range sh.notes {
		c.note("%s", note)
	}
	var active []*item
	for _, it := range found {
		switch {
		case it.Retired == "":
			active = append(active, it)
		case len(found) == 1:
			return nil, usagef("%s is no longer in %s: %s", it.Bug.ID, s.kind.title, it.Retired)
		case len(s.numbers) > 0 || sh.setOf(s) != "":
			c.note("%s is left out: %s", it.Bug.ID, it.Retired)
		}
	}
	return active, nil
}

// Fetch downloads the datasets that the selectors name and the repositories of
// their bugs. It goes on after a failure, and returns all of them.
func (c *Catalog) Fetch(ctx context.Context, selectors []string) error {
	parsed, err := c.prepare(selectors)
	if err != nil {
		return err
	}
	var failed []error
	named := map[*kind]bool{}
	for _, s := range parsed {
		if s.kind != nil {
			named[s.kind] = true
		}
	}
	for i := range kinds {
		k := &kinds[i]
		// A table is downloaded as it is read.
		if !named[k] || k.isTable {
			continue
		}
		if err := c.download(ctx, k, len(named) == 1); err != nil {
			failed = append(failed, err)
			parsed = slices.DeleteFunc(parsed, func(s selector) bool { return s.kind == k })
		}
	}
	items, err := c.resolve(ctx, parsed)
	if isUsage(err) || ctx.Err() != nil {
		return err
	}
	return errors.Join(append(failed, err, fetchAll(ctx, items))...)
}

// fetchAll gives one error for each run of failures in a project, as they share a cause.
func fetchAll(ctx context.Context, items []*item) error {
	var groups []string
	first, others := map[string]error{}, map[string][]string{}
	for _, it := range items {
		if it.Fetch == nil || it.Bug.Problem != "" {
			continue
		}
		err := it.Fetch(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		switch group := parent(it.Bug.ID); {
		case err == nil:
		case first[group] == nil:
			groups = append(groups, group)
			first[group] = fmt.Errorf("%s: %w", it.Bug.ID, err)
		default:
			others[group] = append(others[group], strings.TrimPrefix(it.Bug.ID, group+":"))
		}
	}
	var failed []error
	for _, group := range groups {
		err := first[group]
		if rest := others[group]; len(rest) > 0 {
			err = fmt.Errorf("%w (also not fetched: %s:%s)", err, group, compact(rest))
		}
		failed = append(failed, err)
	}
	return errors.Join(failed...)
}

// Normalize returns the full ID of the one bug that name spells, as in "black-1",
// "Lang_1" or "bugsinpy_tqdm_1". A project folder is known once it has been selected.
func (c *Catalog) Normalize(name string) (id string, ok bool) {
	if it := c.knownProject(name); it != nil {
		return it.Bug.ID, true
	}
	s, err := parseName(name)
	if swebench.IsInstance(name) && (err != nil || s.kind.isTable) {
		id = c.knownInstance(name)
		return id, id != ""
	}
	if err != nil {
		return "", false
	}
	sh, err := c.shelf(context.Background(), s.kind)
	if err != nil {
		return "", false
	}
	if it := sh.exact(s); it != nil && it.Retired == "" {
		return it.Bug.ID, true
	}
	return "", false
}

// Complete returns the selectors that go on from prefix by one segment, for a shell.
func (c *Catalog) Complete(prefix string) []string {
	names := Datasets()
	name, _, deeper := strings.Cut(strings.ToLower(prefix), ":")
	if i := slices.Index(names, name); deeper && i >= 0 {
		sh, err := c.shelf(context.Background(), &kinds[i])
		if err != nil {
			return nil
		}
		names = sh.names(strings.Count(prefix, ":") + 1)
	}
	return slices.DeleteFunc(names, func(n string) bool {
		return !strings.HasPrefix(strings.ToLower(n), strings.ToLower(prefix))
	})
}
