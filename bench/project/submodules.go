package project

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/gitcache"
	"drydock/internal/tree"
)

// submodules says where a commit's submodules are looked for: checked out in a clone, or else
// in the mirrors.
type submodules struct {
	// clone is the folder of the repository, and url its address. Either may be empty.
	clone, url string
	repos      *gitcache.Cache
}

// mount adds the files of a commit's submodules to t. It returns a note on each that cannot be had.
func (s submodules) mount(ctx context.Context, t tree.Tree, repo *gitcache.Repo, revision string) (notes []string, err error) {
	commits, err := repo.Submodules(ctx, revision)
	if err != nil {
		return nil, err
	}
	urls := submoduleURLs(t)
	for _, dir := range slices.Sorted(maps.Keys(commits)) {
		module := s.find(ctx, dir, urls[dir], commits[dir])
		if module == nil {
			notes = append(notes, fmt.Sprintf("the submodule %s is left out, as no clone or mirror of it has the commit %.12s", dir, commits[dir]))
			continue
		}
		files, err := module.Tree(ctx, commits[dir])
		if err != nil {
			return nil, err
		}
		t.Mount(dir, files)
	}
	return notes, ctx.Err()
}

// find returns a repository that has the submodule's commit, or nil.
func (s submodules) find(ctx context.Context, dir, address, commit string) *gitcache.Repo {
	if s.clone != "" && filepath.IsLocal(dir) {
		if repo, prefix, ok := gitcache.Around(ctx, filepath.Join(s.clone, dir)); ok && prefix == "" {
			if _, err := repo.Resolve(ctx, commit); err == nil {
				return repo
			}
		}
	}
	if base, err := url.Parse(s.url + "/"); err == nil && strings.HasPrefix(address, ".") {
		address = base.JoinPath(address).String()
	}
	// The address is the project's word, so it may not start ssh or name a path of this machine.
	if !strings.HasPrefix(address, "https://") {
		ctx = gitcache.Offline(ctx)
	}
	repo, err := s.repos.Open(ctx, address, commit)
	if err != nil {
		return nil
	}
	return repo
}

var submoduleKey = regexp.MustCompile(`(?m)^\s*(path|url)\s*=\s*(.*?)\s*$`)

// submoduleURLs reads .gitmodules, and returns each submodule's address by its path.
func submoduleURLs(t tree.Tree) map[string]string {
	urls := map[string]string{}
	for section := range strings.SplitSeq(string(t[".gitmodules"].Data), "[submodule") {
		values := map[string]string{}
		for _, m := range submoduleKey.FindAllStringSubmatch(section, -1) {
			values[m[1]] = m[2]
		}
		urls[values["path"]] = values["url"]
	}
	return urls
}
