// Package reports loads datasets of bug reports with the files that their fixes
// changed, and picks samples of them. docs/localize-eval.md describes the formats.
package reports

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/text"
	"drydock/internal/usage"
)

// Instance is one bug report.
type Instance struct {
	// ID is the dataset's name for the bug. Key is the same, unless that is unique
	// only within its repository.
	ID, Key string
	// Repo is "owner/name" on GitHub, or a Bench4BL project. Commit is the snapshot to
	// rank, and After the fixed one, if the dataset names it.
	Repo, Commit, After string
	// Dir is set if the dataset brings the code: a git repository that has Commit,
	// or, with Plain, a folder that is the snapshot.
	Dir   string
	Plain bool
	// Report is all that a ranker may be told.
	Report string
	// Suffixes choose the snapshot's candidate files. Every label has one of them.
	Suffixes []string
	Labels   []Label
}

// URL is where the repository can be cloned.
func (in Instance) URL() string { return "https://github.com/" + in.Repo }

// Label names a file that the fix changes.
type Label struct {
	Path string
	// Dotted says that Path is only the end of the path, with dots for its slashes.
	Dotted bool
	// InDiff says that the fix has a section for the file, which may add or delete it.
	InDiff, Added, Deleted bool
}

// Dataset is the usable rows of a dataset, in its order.
type Dataset struct {
	Name      string
	Instances []Instance
	// Skipped names each other row, with its fault.
	Skipped []string

	places map[string]string
}

// add takes a row that was read with the error err, if it is usable.
func (d *Dataset) add(place string, in Instance, err error) {
	in.Key = cmp.Or(in.Key, in.ID)
	in.Labels = usable(in.Labels, in.Suffixes)
	switch {
	case err != nil:
	case len(in.Labels) == 0:
		err = fmt.Errorf("the fix changes no %s file", strings.Join(in.Suffixes, " "))
	case d.places[in.Key] != "":
		err = fmt.Errorf("it repeats %s", filepath.Base(d.places[in.Key]))
	default:
		d.Instances, d.places[in.Key] = append(d.Instances, in), place
		return
	}
	if in.Key != "" {
		place += " (" + in.Key + ")"
	}
	d.Skipped = append(d.Skipped, fmt.Sprintf("%s: %v", place, err))
}

func usable(labels []Label, suffixes []string) (kept []Label) {
	seen := map[string]bool{}
	for _, l := range labels {
		if !seen[l.Path] && slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(l.Path, s) }) {
			kept, seen[l.Path] = append(kept, l), true
		}
	}
	return kept
}

// kind describes one dataset.
type kind struct {
	name    string
	aliases []string
	// variable may hold the path of a local copy.
	variable string
	// hub is its name on the hub, and split the one to take by default.
	hub, split string
	// schema reads its rows. Bench4BL has none, as it is no table.
	schema *schema
}

var kinds = []*kind{
	{name: "bench4bl", variable: "BENCH4BL_CACHE_DIR"},
	{name: "swebench", aliases: []string{"swebenchverified", "verified"}, variable: "SWEBENCH_LOCAL_PATH", hub: "SWE-bench/SWE-bench_Verified", split: "test", schema: sweBench},
	{name: "swebench-lite", aliases: []string{"lite"}, variable: "SWEBENCH_LOCAL_PATH", hub: "SWE-bench/SWE-bench_Lite", split: "test", schema: sweBench},
	{name: "swebench-pro", aliases: []string{"pro"}, variable: "SWEBENCH_LOCAL_PATH", hub: "ScaleAI/SWE-bench_Pro", split: "test", schema: sweBenchPro},
	{name: "beetlebox", variable: "BEETLEBOX_LOCAL_PATH", hub: "bug-localization/BeetleBox", split: "train", schema: beetleBox},
}

// Names lists the datasets. The first is the default.
func Names() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]+`)

func kindOf(name string) *kind {
	plain := func(s string) string {
		return strings.ToLower(notAlphanumeric.ReplaceAllString(s[strings.LastIndexByte(s, '/')+1:], ""))
	}
	for _, k := range kinds {
		if plain(name) == plain(k.name) || slices.Contains(k.aliases, plain(name)) {
			return k
		}
	}
	return nil
}

// Selects reports whether a selector, NAME or NAME:REPO,REPO, is one of these datasets'.
func Selects(selector string) bool {
	name, _, _ := strings.Cut(selector, ":")
	return kindOf(name) != nil
}

// ErrUsage marks the errors that are the user's to mend, as opposed to a server's faults.
var ErrUsage = usage.Err

// Source says which dataset to load, and from where.
type Source struct {
	// Selector is NAME, or NAME:REPO,REPO for some of its repositories. If it is empty,
	// the data tells which dataset it is.
	Selector string
	// Split is the hub's name for a part of the dataset; by default its usual one.
	Split string
	// Data maps the name of a dataset, or "" for any, to a local copy.
	Data     map[string]string
	CacheDir string
	// Archives allows Bench4BL to be downloaded. The others are small, and always may be.
	Archives bool
	// Progress, if set, is told of each slow step.
	Progress func(string)

	// only, if set, stands in for the repositories of Selector, but they need not exist.
	only []string
}

func (s Source) progress(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

func (s Source) repos() []string {
	_, list, _ := strings.Cut(s.Selector, ":")
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// wants reports whether the selector takes in a repository, by its whole name or its last part.
func (s Source) wants(repo string) bool {
	repos := append(s.repos(), s.only...)
	return len(repos) == 0 || slices.ContainsFunc(repos, func(r string) bool { return sameRepo(r, repo) })
}

func sameRepo(word, repo string) bool {
	return strings.EqualFold(word, repo) || strings.EqualFold(word, filepath.Base(repo))
}

// Locate returns the dataset's name and the file or folder that holds it, which it
// downloads into the cache if no local copy is named.
func Locate(ctx context.Context, s Source) (name, path string, err error) {
	name, _, _ = strings.Cut(s.Selector, ":")
	if name == "" {
		name = detect(s.Data[""], s.Split)
	}
	k := kindOf(name)
	if k == nil {
		return "", "", usage.Errorf("%q is not a dataset of reports; use one of %s%s", name, strings.Join(Names(), ", "), text.Suggest(name, Names()))
	}
	for given, p := range s.Data {
		if kindOf(given) == k {
			path = p
		}
	}
	if path = cmp.Or(path, s.Data[""], os.Getenv(k.variable)); path != "" {
		if _, err := os.Stat(path); err != nil {
			return "", "", usage.Errorf("cannot read %s: %w; check --data and %s", k.name, err, k.variable)
		}
		return k.name, path, nil
	}
	path = filepath.Join(s.CacheDir, "datasets", k.name)
	if k.schema == nil {
		return k.name, path, s.downloadArchives(ctx, path)
	}
	path = filepath.Join(path, cmp.Or(s.Split, k.split))
	return k.name, path, s.downloadSplit(ctx, k, path)
}

// Load reads a dataset. Bad rows are no error unless there is no other.
func Load(ctx context.Context, s Source) (*Dataset, error) {
	if s.Split != "" && notAlphanumeric.MatchString(strings.ReplaceAll(s.Split, "_", "")) {
		return nil, usage.Errorf("%q is not the name of a split; write one such as test or train", s.Split)
	}
	name, path, err := Locate(ctx, s)
	if err != nil {
		return nil, err
	}
	d := &Dataset{Name: name, places: map[string]string{}}
	if k := kindOf(name); k.schema != nil {
		err = d.readTable(k, path, s.Split)
	} else {
		err = d.readBench4BL(ctx, s, path)
	}
	if err == nil {
		err = d.narrow(s, path)
	}
	if err != nil && ctx.Err() == nil {
		err = usage.Mark(err)
	}
	return d, err
}

func (d *Dataset) narrow(s Source, path string) error {
	var have []string
	for _, in := range d.Instances {
		if !slices.Contains(have, in.Repo) {
			have = append(have, in.Repo)
		}
	}
	switch {
	case len(have) == 0 && len(d.Skipped) > 0:
		return fmt.Errorf("no row of %s is usable as %s; the first of %d is %s", path, d.Name, len(d.Skipped), d.Skipped[0])
	case len(have) == 0:
		return fmt.Errorf("%s holds no bug report of %s", path, cmp.Or(s.Selector, d.Name))
	}
	for _, word := range s.repos() {
		if !slices.ContainsFunc(have, func(repo string) bool { return sameRepo(word, repo) }) {
			return fmt.Errorf("%s has no repository %q; it has %s", d.Name, word, strings.Join(have, ", "))
		}
	}
	d.Instances = slices.DeleteFunc(d.Instances, func(in Instance) bool { return !s.wants(in.Repo) })
	return nil
}
