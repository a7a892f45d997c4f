// Package project loads a user's folder as a bug, with or without a bug.toml. The
// folder is only read.
package project

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/text"
	"drydock/internal/gitcache"
	"drydock/internal/tree"
)

// Load takes a snapshot of the project at path, which is its folder or its
// bug.toml, so that every mistake shows before any long work. repos serves a
// source that is a git URL.
func Load(ctx context.Context, path string, repos *gitcache.Cache) (*bench.Bug, error) {
	return LoadFailing(ctx, path, repos, nil)
}

// LoadFailing is Load with the tests that show the bug, if any, in place of those in bug.toml.
func LoadFailing(ctx context.Context, path string, repos *gitcache.Cache, failing []string) (*bench.Bug, error) {
	dir, err := folder(path)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, configName)
	content, err := text.Read(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	cfg, err := parseConfig(file, content)
	if err != nil {
		return nil, err
	}
	if len(failing) > 0 {
		cfg.Failing, cfg.failingIsFlag = failing, true
	}
	report, err := cfg.read(dir, "report", cfg.Report)
	if err != nil {
		return nil, err
	}
	r, err := cfg.recipe(ctx, dir, repos)
	if err != nil {
		return nil, err
	}
	bug := &bench.Bug{
		ID: "project:" + cmp.Or(cfg.Name, nameOf(dir)), Language: r.Language, Dir: dir,
		Report: strings.TrimSpace(text.Decode(report)),
		Recipe: func(context.Context, bench.Workshop) (*bench.Recipe, error) {
			own := *r
			return &own, nil
		},
	}
	if !gitURL.MatchString(cfg.Source) {
		bug.Root, _ = cfg.resolve(dir, "source", cfg.Source) // The recipe has resolved it once.
	}
	if r.Fix != nil {
		bug.Size = r.Size
	}
	if gitcache.IsHash(cfg.FixCommit) {
		// A mined benchmark has many bugs, and a commit can be read again when its turn comes.
		size, err := r.Size()
		bug.Size = func() (bench.Size, error) { return size, err }
		bug.Recipe = func(ctx context.Context, _ bench.Workshop) (*bench.Recipe, error) { return cfg.recipe(ctx, dir, repos) }
	}
	return bug, nil
}

// Folders returns the bug folders in dir, if dir holds such folders and is no project itself.
func Folders(dir string) []string {
	entries, _ := os.ReadDir(dir) // Load says what is wrong with a path that cannot be read.
	var folders []string
	for _, entry := range entries {
		name := entry.Name()
		_, err := os.Stat(filepath.Join(dir, name, configName))
		switch {
		case strings.HasPrefix(name, "."):
		case err == nil:
			folders = append(folders, filepath.Join(dir, name))
		case showsProject(name):
			return nil
		}
	}
	return folders
}

// showsProject reports whether a folder with an entry of that name is a project.
func showsProject(name string) bool {
	for _, l := range languages {
		if slices.Contains(l.markers, name) || strings.HasPrefix(name, "test") && filepath.Ext(name) == l.extension {
			return true
		}
	}
	return slices.Contains([]string{configName, "src", "test", "tests"}, name)
}

func folder(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		if filepath.Base(path) != configName {
			return "", fmt.Errorf("%s is a file; name a project's folder, or write @%[1]s for a list of bugs", path)
		}
		path = filepath.Dir(path)
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

var notInName = regexp.MustCompile(`[^\pL\pN._-]+`)

func nameOf(dir string) string {
	name := strings.Trim(notInName.ReplaceAllString(filepath.Base(dir), "-"), "._-")
	return cmp.Or(strings.ToValidUTF8(name[:min(len(name), 100)], ""), "unnamed")
}

// resolve returns the real path of a key's file or folder, which no link may lead out of dir.
func (c *config) resolve(dir, key, name string) (string, error) {
	path := filepath.Join(dir, name)
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		entries, _ := os.ReadDir(filepath.Dir(path))
		var names []string
		for _, e := range entries {
			names = append(names, filepath.Join(filepath.Dir(name), e.Name()))
		}
		return "", c.errorf(key, "%s %q is not in %s%s", key, name, dir, text.Suggest(name, names))
	}
	if err != nil {
		return "", c.errorf(key, "%s: %w", key, err)
	}
	if rel, _ := filepath.Rel(dir, target); !filepath.IsLocal(rel) {
		return "", c.errorf(key, "%s %q is a link that leads out of %s", key, name, dir)
	}
	return target, nil
}

// read returns the file that a key names, or nil if the key is not set.
func (c *config) read(dir, key, name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	path, err := c.resolve(dir, key, name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, c.errorf(key, "%s %q must be a file", key, name)
	}
	data, err := text.ReadBytes(path)
	if err != nil {
		return nil, c.errorf(key, "%s: %w", key, err)
	}
	return data, nil
}

func (c *config) recipe(ctx context.Context, dir string, repos *gitcache.Cache) (*bench.Recipe, error) {
	diff, err := c.read(dir, "fix", c.Fix)
	if err != nil {
		return nil, err
	}
	s, err := c.readSource(ctx, dir, repos)
	if err != nil {
		return nil, err
	}
	// The fix and the report stay out under any name.
	for key, name := range map[string]string{"fix": c.Fix, "report": c.Report} {
		if data, _ := c.read(dir, key, name); len(data) > 0 {
			isCopy := func(_ string, f tree.File) bool { return bytes.Equal(f.Data, data) }
			maps.DeleteFunc(s.tree, isCopy)
			maps.DeleteFunc(s.former, isCopy)
		}
	}
	name := c.Language
	if name == "" {
		if name, err = detect(s.tree); err != nil {
			return nil, fmt.Errorf("cannot use %s: %w", dir, err)
		}
	}
	if err := c.checkKeysFor(name); err != nil {
		return nil, err
	}
	l := languages[name]
	fix, fixErr := c.takeFix(ctx, s, l, diff)
	if err := errors.Join(c.checkLocations(s.tree), fixErr); err != nil {
		return nil, err
	}
	r, err := l.recipe(ctx, s, c)
	if err != nil {
		return nil, err
	}
	c.complete(r, name, s.tree, fix, s.origin)
	r.Notes = s.notes
	if c.AptPackages != nil {
		r.System = c.AptPackages
	}
	if fix == nil && len(c.Failing) == 0 {
		r.Committed = s.uncommitted(ctx)
	}
	// A project that has no former recipe cannot be in an old lock either.
	if former, err := l.former(s.former, c); err == nil && !c.hasKeysSinceEdition2() {
		c.complete(former, name, s.former, diff, s.origin)
		r.Former = former
	}
	return r, nil
}

// hasKeysSinceEdition2 reports whether bug.toml says something that a former recipe would lose.
func (c *config) hasKeysSinceEdition2() bool {
	return c.FixCommit+c.Date+c.Rebuild != "" || len(c.AddRequirements)+len(c.Extras)+len(c.AptPackages) > 0
}

// complete fills in the parts of a recipe that are alike in all languages.
func (c *config) complete(r *bench.Recipe, language string, t tree.Tree, fix []byte, origin map[string]string) {
	r.Language, r.Tree, r.Fix, r.Locations, r.Origin = language, t, fix, c.Locations, origin
	if r.Setup == nil {
		r.Setup = c.Setup
	}
	if len(r.Env) == 0 {
		r.Env = c.Env
	}
	maps.Copy(r.Env, c.Env)
}

// absent makes the error for a path of bug.toml that is not in the snapshot.
func (c *config) absent(t tree.Tree, key, name string) error {
	hint := text.Suggest(name, t.Paths())
	if rest, ok := strings.CutPrefix(name, c.Source+"/"); ok && (t.Has(rest) || len(t.Sub(rest)) > 0) {
		hint = fmt.Sprintf("; paths are relative to the source, so write %q", rest)
	}
	return c.errorf(key, "%s: %q is not in the project, or .gitignore leaves it out%s", key, name, hint)
}

func (c *config) checkLocations(t tree.Tree) error {
	for _, loc := range c.Locations {
		if !t.Has(loc.File) {
			return c.absent(t, "location", loc.File)
		}
		if n := len(slices.Collect(bytes.Lines(t[loc.File].Data))); loc.End > n {
			return c.errorf("location", "location: line %d is past the end of %s, which has %d", loc.End, loc.File, n)
		}
	}
	return nil
}
