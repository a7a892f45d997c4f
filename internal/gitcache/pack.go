package gitcache

import (
	"context"
	"fmt"
	"strings"
)

// Pack returns a git pack of the commits and their files, without their history.
// A repository that is given it must list the commits in its file "shallow".
func (r *Repo) Pack(ctx context.Context, commits ...string) ([]byte, error) {
	args := append([]string{"rev-list", "--objects", "--no-walk", "--end-of-options"}, commits...)
	objects, err := r.git(ctx, offline, append(args, "--")...)
	var pack []byte
	if err == nil {
		cmd, stderr := command(ctx, offline, "--git-dir="+r.dir, "pack-objects", "--quiet", "--stdout", "--window=0")
		cmd.Stdin = strings.NewReader(objects)
		pack, err = cmd.Output()
		err = explain(ctx, err, stderr)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s from %s: %w", strings.Join(commits, ", "), r.dir, err)
	}
	return pack, nil
}
