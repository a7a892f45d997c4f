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
	"drydock/internal/patch"
	"drydock/internal/tree"
)

// Load takes a snapshot of the project at path, which is its folder or its
// bug.toml, so that every mistake shows before any long work. repos serves a
// source that is a git URL.
func Load(ctx context.Context, path string, repos *gitcache.Cache) (*bench.Bug, error) {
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
	return bug, nil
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
	fix, err := c.read(dir, "fix", c.Fix)
	if err != nil {
		return nil, err
	}
	t, origin, err := c.source(ctx, dir, repos)
	if err != nil {
		return nil, err
	}
	// The fix and the report stay out under any name.
	for key, name := range map[string]string{"fix": c.Fix, "report": c.Report} {
		if data, _ := c.read(dir, key, name); len(data) > 0 {
			maps.DeleteFunc(t, func(_ string, f tree.File) bool { return bytes.Equal(f.Data, data) })
		}
	}
	name := c.Language
	if name == "" {
		if name, err = detect(t); err != nil {
			return nil, fmt.Errorf("cannot tell the language of %s: %w", dir, err)
		}
	}
	if runners := languages[name].runners; c.Runner != "" && !slices.Contains(runners, c.Runner) {
		return nil, c.errorf("runner", "runner %q is none of those for %s (%s)%s", c.Runner, name, strings.Join(runners, ", "), text.Suggest(c.Runner, runners))
	}
	if err := errors.Join(c.checkLocations(t), c.checkFix(t, fix)); err != nil {
		return nil, err
	}
	r, err := languages[name].recipe(t, c)
	if err != nil {
		return nil, err
	}
	r.Language, r.Tree, r.Fix, r.Locations, r.Origin = name, t, fix, c.Locations, origin
	if r.Setup == nil {
		r.Setup = c.Setup
	}
	if r.Env == nil {
		r.Env = c.Env
	}
	maps.Copy(r.Env, c.Env)
	return r, nil
}

// source returns the tree, and its origin if that is the same on every host.
func (c *config) source(ctx context.Context, dir string, repos *gitcache.Cache) (tree.Tree, map[string]string, error) {
	if gitURL.MatchString(c.Source) {
		repo, err := repos.Open(ctx, c.Source, c.Commit)
		if err != nil {
			return nil, nil, c.errorf("source", "%w", err)
		}
		return c.committed(ctx, repo, map[string]string{"source": gitcache.Redact(c.Source)})
	}
	root, err := c.resolve(dir, "source", c.Source)
	if err != nil {
		return nil, nil, err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return nil, nil, c.errorf("source", "source %q must be a folder or a git URL", c.Source)
	}
	if c.Commit == "" {
		t, err := snapshot(ctx, root, defaultLimits)
		return t, nil, err
	}
	repo, ok := gitcache.At(root)
	if !ok {
		return nil, nil, c.errorf("commit", "commit needs a source that is a git URL or the top of a clone, and %s is neither", root)
	}
	return c.committed(ctx, repo, map[string]string{})
}

func (c *config) committed(ctx context.Context, repo *gitcache.Repo, origin map[string]string) (tree.Tree, map[string]string, error) {
	hash, err := repo.Resolve(ctx, c.Commit)
	if err != nil {
		return nil, nil, c.errorf("commit", "%s has no commit %q", repo.Dir(), c.Commit)
	}
	origin["revision"] = hash
	t, err := repo.Tree(ctx, hash)
	if err != nil {
		return nil, nil, err
	}
	return t, origin, prune(t, defaultLimits)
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

func (c *config) checkFix(t tree.Tree, fix []byte) error {
	if c.Fix == "" {
		return nil
	}
	p, err := patch.Parse(fix)
	if err != nil {
		return c.errorf("fix", "fix %q: %w", c.Fix, err)
	}
	if _, _, err := p.Apply(t); err != nil {
		return c.errorf("fix", "fix %q does not apply to the source, which must still have the bug: %w", c.Fix, err)
	}
	return nil
}
