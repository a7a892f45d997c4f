package gitcache

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"drydock/internal/tree"
)

// maxTreeBytes bounds the files that one call reads.
const maxTreeBytes = 2 << 30

type blob struct {
	path, hash string
	mode       fs.FileMode
}

var modes = map[string]fs.FileMode{"100644": tree.Regular, "100755": tree.Executable, "120000": tree.Symlink}

// Tree returns the files of a commit exactly as they were committed: no attribute
// or filter applies. With paths, it returns only those files and folders, where
// they exist. Submodules are left out.
func (r *Repo) Tree(ctx context.Context, rev string, paths ...string) (tree.Tree, error) {
	t := tree.Tree{}
	err := r.walk(ctx, rev, paths, func(p string, f tree.File) error {
		t[p] = f
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Export writes the files of a commit to dir, which appears whole or not at all.
// A dir that already has files is left as it is.
func (r *Repo) Export(ctx context.Context, rev, dir string) error {
	return createOnce(ctx, dir, func(tmp string) error {
		if err := os.Mkdir(tmp, 0o755); err != nil {
			return err
		}
		root, err := os.OpenRoot(tmp)
		if err != nil {
			return err
		}
		defer root.Close()
		return r.walk(ctx, rev, nil, func(p string, f tree.File) error {
			if err := root.MkdirAll(path.Dir(p), 0o755); err != nil {
				return err
			}
			if f.IsLink() {
				return root.Symlink(string(f.Data), p)
			}
			return root.WriteFile(p, f.Data, f.Mode)
		})
	})
}

func (r *Repo) walk(ctx context.Context, rev string, paths []string, visit func(string, tree.File) error) error {
	blobs, err := r.list(ctx, rev, paths)
	if err == nil {
		err = r.read(ctx, blobs, visit)
	}
	if err != nil {
		return fmt.Errorf("read %s from %s: %w", rev, r.dir, err)
	}
	return nil
}

func (r *Repo) list(ctx context.Context, rev string, paths []string) ([]blob, error) {
	out, err := r.git(ctx, offline, append([]string{"ls-tree", "-r", "-z", "--full-tree", "--", rev}, paths...)...)
	if err != nil {
		return nil, err
	}
	var blobs []blob
	for _, line := range fields(out) {
		head, name, _ := strings.Cut(line, "\t")
		f := strings.Fields(head)
		if len(f) != 3 || f[1] != "blob" {
			continue
		}
		// ValidPath also wants UTF-8, which a file name need not be.
		if !fs.ValidPath(strings.ToValidUTF8(name, "_")) || strings.Contains(strings.ToLower("/"+name+"/"), "/.git/") {
			return nil, fmt.Errorf("the commit holds the unsafe path %q", name)
		}
		blobs = append(blobs, blob{path: name, hash: f[2], mode: modes[f[0]]})
	}
	return blobs, nil
}

func (r *Repo) read(ctx context.Context, blobs []blob, visit func(string, tree.File) error) error {
	var query strings.Builder
	for _, b := range blobs {
		query.WriteString(b.hash + "\n")
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd, stderr := command(running, offline, "--git-dir="+r.dir, "cat-file", "--batch=%(objectsize)", "--buffer")
	cmd.Stdin = strings.NewReader(query.String())
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return explain(ctx, err, stderr)
	}
	if err := readBatch(bufio.NewReaderSize(out, 64<<10), blobs, visit); err != nil {
		stop()
		if exit := cmd.Wait(); ctx.Err() != nil || exit != nil && stderr.Len() > 0 {
			return explain(ctx, err, stderr)
		}
		return err
	}
	return explain(ctx, cmd.Wait(), stderr)
}

func readBatch(in *bufio.Reader, blobs []blob, visit func(string, tree.File) error) error {
	total := 0
	for _, b := range blobs {
		header, err := in.ReadString('\n')
		if err != nil {
			return fmt.Errorf("%s: %w", b.path, err)
		}
		size, err := strconv.Atoi(strings.TrimSpace(header))
		if err != nil {
			return fmt.Errorf("the mirror lacks the content of %s; remove the mirror and run `drydock fetch`", b.path)
		}
		if size > maxTreeBytes-total {
			return fmt.Errorf("the tree is larger than %d GiB", maxTreeBytes>>30)
		}
		total += size
		data := make([]byte, size+1) // A newline follows each object.
		if _, err := io.ReadFull(in, data); err != nil {
			return fmt.Errorf("%s: %w", b.path, err)
		}
		if err := visit(b.path, tree.File{Data: data[:size:size], Mode: b.mode}); err != nil {
			return err
		}
	}
	return nil
}
