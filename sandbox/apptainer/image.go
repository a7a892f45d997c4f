package apptainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"drydock/internal/store"
)

// Image is an OCI image.
type Image struct {
	// Env holds NAME=VALUE pairs.
	Env    []string
	Layers []Layer
}

// Layer is one layer of an image, from the bottom up.
type Layer struct {
	// DiffID is the digest of the tar stream that Open gives.
	DiffID digest.Digest
	Open   func() (io.ReadCloser, error)
}

// layout names the folder for this way of unpacking. Another way takes another name.
const layout = "v1"

// mountPoints are made in every image. A scratch folder must be one, or be in the image.
var mountPoints = []string{"dev", "proc", "tmp", "work"}

// unpacked is an image as Apptainer runs it: a folder.
type unpacked struct {
	dir string
	env []string
	// files are those of the image that Apptainer covers with the host's.
	files map[string]string
}

// Unpack converts an image, unless that has been done. Start does so on demand.
//
// Each layer is unpacked once, and an image is a tree of hard links to its layers. So
// images share their layers' space as they do on an engine, with no overlay mount.
func (r *Runtime) Unpack(ctx context.Context, name string) error {
	_, err := r.image(ctx, name)
	return err
}

func (r *Runtime) image(ctx context.Context, name string) (*unpacked, error) {
	r.mu.Lock()
	u := r.images[name]
	r.mu.Unlock()
	if u != nil {
		return u, nil
	}
	image, err := r.opts.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	u = &unpacked{env: image.Env, files: map[string]string{"/etc/hostname": hostname + "\n"}}
	if u.dir, err = r.assemble(ctx, image.Layers); err != nil {
		return nil, store.Explain(fmt.Errorf("unpack the image %s for Apptainer: %w", name, err))
	}
	root, err := os.OpenRoot(u.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, path := range []string{"etc/passwd", "etc/group"} {
		data, _ := root.ReadFile(path) // What the image lacks is empty.
		u.files["/"+path] = string(data)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.images[name] = u
	return u, nil
}

// hostname is fixed, as on an engine.
const hostname = "drydock"

func (r *Runtime) assemble(ctx context.Context, layers []Layer) (string, error) {
	var ids []digest.Digest
	for _, l := range layers {
		if err := l.DiffID.Validate(); err != nil {
			return "", fmt.Errorf("the layer %q: %w", l.DiffID, err)
		}
		ids = append(ids, l.DiffID)
	}
	return r.once(ctx, "images", store.Key(ids)[:32], func(dir string) error {
		for _, l := range layers {
			from, err := r.once(ctx, "layers", l.DiffID.Encoded(), func(dir string) error { return unpack(ctx, l, dir) })
			if err == nil {
				err = stack(ctx, from, dir)
			}
			if err != nil {
				return err
			}
		}
		for _, name := range mountPoints {
			if err := errors.Join(os.RemoveAll(filepath.Join(dir, name)), os.Mkdir(filepath.Join(dir, name), 0o755)); err != nil {
				return err
			}
		}
		// Apptainer would run the scripts in this one.
		return os.RemoveAll(filepath.Join(dir, ".singularity.d"))
	})
}

// abandonedAge is when a folder that is being filled counts as left by a dead process.
const abandonedAge = 6 * time.Hour

// once returns a folder of the cache, and has it filled if it is not there. It appears
// whole or not at all. The lock only spares work, so a file system may be without any.
func (r *Runtime) once(ctx context.Context, kind, name string, fill func(dir string) error) (string, error) {
	parent, err := filepath.Abs(filepath.Join(r.opts.Dir, layout, kind))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, name)
	if isDir(dir) {
		return dir, nil
	}
	// The images' own modes could let other users of the machine write to them.
	if err := errors.Join(os.MkdirAll(filepath.Dir(parent), 0o755), os.MkdirAll(parent, 0o700)); err != nil {
		return "", err
	}
	unlock, err := store.Lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if isDir(dir) {
		return dir, nil
	}
	left, _ := fs.Glob(os.DirFS(parent), store.TempPrefix+"*")
	for _, name := range left {
		if info, err := os.Lstat(filepath.Join(parent, name)); err == nil && time.Since(info.ModTime()) > abandonedAge {
			_ = os.RemoveAll(filepath.Join(parent, name))
		}
	}
	temp, err := os.MkdirTemp(parent, store.TempPrefix+"*")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temp) // Gone after a successful rename.
	if err := fill(temp); err != nil {
		return "", err
	}
	if err := errors.Join(os.Chmod(temp, 0o755), flush(temp)); err != nil {
		return "", err
	}
	if err := os.Rename(temp, dir); err != nil && !isDir(dir) {
		return "", err
	}
	return dir, nil
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// The marks by which a layer deletes a lower one's file, or all that a folder held.
const (
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
)

// stack lays a folder of a layer over the same folder of an image. Whatever is in the
// way of a folder is removed first, so no link is ever followed.
func stack(ctx context.Context, from, to string) error {
	entries, err := os.ReadDir(from)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if err := applyWhiteouts(entries, to); err != nil {
		return err
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), whiteout):
		case entry.IsDir():
			err = stackFolder(ctx, source, target)
		default:
			if err = place(source, target, entry); errors.Is(err, fs.ErrExist) {
				err = errors.Join(os.RemoveAll(target), place(source, target, entry))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func applyWhiteouts(entries []fs.DirEntry, dir string) (err error) {
	for _, entry := range entries {
		switch name, found := strings.CutPrefix(entry.Name(), whiteout); {
		case entry.Name() == opaque:
			err = errors.Join(err, os.RemoveAll(dir), os.Mkdir(dir, 0o755))
		case found && name != "" && name != "." && name != "..":
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

func stackFolder(ctx context.Context, source, target string) error {
	info, err := os.Lstat(source)
	if err == nil && !isDir(target) {
		err = errors.Join(os.RemoveAll(target), os.Mkdir(target, 0o700))
	}
	if err == nil {
		err = stack(ctx, source, target)
	}
	if err != nil {
		return err
	}
	return os.Chmod(target, info.Mode().Perm())
}

// place links a file, or copies it where the file system has no hard links.
func place(source, target string, entry fs.DirEntry) error {
	if entry.Type() == fs.ModeSymlink {
		to, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(to, target)
	}
	if err := os.Link(source, target); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(out, in, info.Mode()), os.Chtimes(target, time.Time{}, info.ModTime()))
}
