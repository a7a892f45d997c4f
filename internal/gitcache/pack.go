package gitcache

import (
	"context"
	"fmt"
	"strings"
)

// objects lists what the commits consist of, without their history: the objects
// that the repository has, one a line, and the hashes of those that it lacks.
func (r *Repo) objects(ctx context.Context, commits []string) (present string, absent []string, err error) {
	args := append([]string{"rev-list", "--objects", "--no-walk", "--missing=print", "--end-of-options"}, commits...)
	out, err := r.git(ctx, offline, append(args, "--")...)
	var list strings.Builder
	for line := range strings.Lines(out) {
		if hash, ok := strings.CutPrefix(line, "?"); ok {
			absent = append(absent, strings.TrimSpace(hash))
		} else {
			list.WriteString(line)
		}
	}
	return list.String(), absent, err
}

// Whole reports whether the repository has the content of every file of the
// commits, as a clone that was made with a limit on size may not.
func (r *Repo) Whole(ctx context.Context, commits ...string) bool {
	_, absent, err := r.objects(ctx, commits)
	return err == nil && len(absent) == 0
}

// Pack returns a git pack of the commits and those of their files that the
// repository has. It holds no parent commit.
func (r *Repo) Pack(ctx context.Context, commits ...string) ([]byte, error) {
	objects, _, err := r.objects(ctx, commits)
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
