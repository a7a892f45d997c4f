package apptainer

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// unpack writes a layer's files under dir, and checks the layer against its digest.
// Nothing is written outside dir, whatever the names and links. Owners, set-user-ID
// bits and devices are dropped, as no sandboxed program could use them.
func unpack(ctx context.Context, l Layer, dir string) error {
	stream, err := l.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	verifier := l.DiffID.Verifier()
	checked := io.TeeReader(stream, verifier)
	for archive := tar.NewReader(checked); ctx.Err() == nil; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("the layer %s is damaged (%w); copy the bundle again", l.DiffID, err)
		}
		if err := extract(root, header, archive); err != nil {
			return fmt.Errorf("the layer %s: %q: %w", l.DiffID, header.Name, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, checked); err != nil || !verifier.Verified() {
		return fmt.Errorf("the layer %s is damaged: its content has another digest; copy the bundle again", l.DiffID)
	}
	return nil
}

func relative(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

func extract(root *os.Root, h *tar.Header, content io.Reader) error {
	name, mode := relative(h.Name), fs.FileMode(h.Mode).Perm()
	var create func() error
	switch h.Typeflag {
	case tar.TypeDir:
		if err := root.MkdirAll(name, 0o755); err != nil || name == "." {
			return err
		}
		return root.Chmod(name, mode|0o700)
	case tar.TypeReg:
		create = func() error {
			f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			// Compiled bytecode is only valid with its source's time.
			return errors.Join(fill(f, content, mode), root.Chtimes(name, time.Time{}, h.ModTime))
		}
	case tar.TypeSymlink:
		create = func() error { return root.Symlink(h.Linkname, name) }
	case tar.TypeLink:
		create = func() error { return root.Link(relative(h.Linkname), name) }
	default:
		return nil
	}
	err := create()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = root.MkdirAll(path.Dir(name), 0o755)
	case errors.Is(err, fs.ErrExist):
		err = root.RemoveAll(name)
	default:
		return err
	}
	if err != nil {
		return err
	}
	return create()
}

// fill writes and closes a new file, which its owner can always read.
func fill(f *os.File, content io.Reader, mode fs.FileMode) error {
	_, err := io.Copy(f, content)
	return errors.Join(err, f.Chmod(mode.Perm()|0o400), f.Close())
}
