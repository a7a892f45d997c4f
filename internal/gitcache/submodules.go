package gitcache

import (
	"context"
	"fmt"
	"strings"
)

// Submodules returns the commit that each submodule is at in rev, by its path.
func (r *Repo) Submodules(ctx context.Context, rev string) (map[string]string, error) {
	out, err := r.git(ctx, offline, "ls-tree", "-r", "-z", "--full-tree", "--", rev)
	if err != nil {
		return nil, fmt.Errorf("submodules of %s: %w", rev, err)
	}
	commits := map[string]string{}
	for _, line := range fields(out) {
		head, path, _ := strings.Cut(line, "\t")
		if commit, ok := strings.CutPrefix(head, "160000 commit "); ok {
			commits[path] = commit
		}
	}
	return commits, nil
}
