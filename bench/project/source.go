package project

import (
	"context"
	"maps"
	"os"
	"strings"
	"time"

	"drydock/bench/internal/pyproj"
	"drydock/internal/gitcache"
	"drydock/internal/tree"
)

// source is a project's files, with what its history says of them.
type source struct {
	tree tree.Tree
	// former is the tree as image edition 2 read it, which did not know of submodules.
	former tree.Tree
	// origin is where the files are from, if that is the same on every host.
	origin map[string]string
	// repo holds revision, the commit that the files are from or were checked out at. It is
	// nil for a folder that git does not know.
	repo     *gitcache.Repo
	revision string
	// checkout is set if the files may have changed since. prefix is then their folder in the
	// repository, which is empty or ends in a slash.
	checkout bool
	prefix   string
	date     time.Time
	notes    []string
}

// readSource reads the folder, or the commit, that bug.toml names.
func (c *config) readSource(ctx context.Context, dir string, repos *gitcache.Cache) (*source, error) {
	if gitURL.MatchString(c.Source) {
		return c.readRemote(ctx, repos)
	}
	root, err := c.resolve(dir, "source", c.Source)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return nil, c.errorf("source", "source %q must be a folder or a git URL", c.Source)
	}
	key, revision := c.revision()
	if revision == "" {
		return readFolder(ctx, root)
	}
	repo, ok := gitcache.At(root)
	if !ok {
		return nil, c.errorf(key, "%s needs a source that is a git URL or the top of a clone, and %s is neither", key, root)
	}
	return c.readCommit(ctx, repo, submodules{clone: root, repos: repos})
}

func (c *config) readRemote(ctx context.Context, repos *gitcache.Cache) (*source, error) {
	_, revision := c.revision()
	// A repository on this machine is read where it is, and its path is no origin.
	if clone, isLocal := strings.CutPrefix(c.Source, "file://"); isLocal && c.FixCommit != "" {
		repo, ok := gitcache.At(clone)
		if !ok {
			var err error
			if repo, err = repos.Find(ctx, c.Source, revision); err != nil {
				return nil, c.errorf("source", "there is no repository at %s, and %w; put a clone of it in --repos", clone, err)
			}
		}
		return c.readCommit(ctx, repo, submodules{clone: clone, repos: repos})
	}
	repo, err := repos.Open(ctx, c.Source, revision)
	if err != nil {
		return nil, c.errorf("source", "%w", err)
	}
	s, err := c.readCommit(ctx, repo, submodules{url: c.Source, repos: repos})
	if err == nil {
		s.origin["source"] = gitcache.Redact(c.Source)
	}
	return s, err
}

// readCommit reads the commit, or the parent of fix_commit.
func (c *config) readCommit(ctx context.Context, repo *gitcache.Repo, modules submodules) (*source, error) {
	key, revision := c.revision()
	hash, err := repo.Resolve(ctx, revision)
	if err != nil {
		return nil, c.errorf(key, "%s has no commit %q", repo.Dir(), revision)
	}
	s := &source{repo: repo, revision: hash}
	if s.date, err = repo.Date(ctx, hash); err != nil {
		return nil, err
	}
	if c.FixCommit != "" {
		if s.revision, err = repo.Resolve(ctx, hash+"^"); err != nil {
			return nil, c.errorf(key, "%s has no parent of %q to find the bug in; if it is a shallow clone, deepen it", repo.Dir(), revision)
		}
	}
	s.origin = map[string]string{"revision": s.revision}
	if s.former, err = commitTree(ctx, repo, s.revision); err != nil {
		return nil, err
	}
	// The submodules are those of the fix, as its tests may need newer data.
	s.tree = maps.Clone(s.former)
	if s.notes, err = modules.mount(ctx, s.tree, repo, hash); err != nil {
		return nil, err
	}
	return s, prune(s.tree, defaultLimits)
}

func commitTree(ctx context.Context, repo *gitcache.Repo, revision string) (tree.Tree, error) {
	t, err := repo.Tree(ctx, revision)
	if err != nil {
		return nil, err
	}
	return t, prune(t, defaultLimits)
}

func readFolder(ctx context.Context, root string) (*source, error) {
	t, onlyBySubmodule, err := snapshot(ctx, root, defaultLimits)
	if err != nil {
		return nil, err
	}
	s := &source{tree: t, former: maps.Clone(t)}
	for _, file := range onlyBySubmodule {
		delete(s.former, file)
	}
	dropStrayLinks(s.former)
	repo, prefix, ok := gitcache.Around(ctx, root)
	if !ok || len(gitcache.Tracked(ctx, root)) == 0 {
		return s, nil
	}
	// A repository with no commit yet says nothing.
	if head, err := repo.Resolve(ctx, "HEAD"); err == nil {
		s.repo, s.revision, s.checkout, s.prefix = repo, head, true, prefix
		s.date, _ = repo.Date(ctx, head)
	}
	return s, nil
}

// version returns the one in the nearest tag, or "".
func (s *source) version(ctx context.Context) string {
	if s.repo == nil {
		return ""
	}
	tag, _ := s.repo.NearestTag(ctx, s.revision) // Without one, the build makes up a version.
	return pyproj.VersionOf(tag)
}
