package bundle

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/images/lock"
	"drydock/internal/store"
	"drydock/internal/tree"
)

const layoutMarker = `{"imageLayoutVersion":"` + oci.ImageLayoutVersion + `"}`

// Create starts a bundle at path. That is a folder if it is one already or ends with a
// slash, and bugs are then added to those that it has. Otherwise it is a tar archive,
// which appears only when it is whole.
func Create(ctx context.Context, path, cacheDir string) (*Writer, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() || strings.HasSuffix(path, "/") {
		f, err := openFolder(ctx, path)
		if err != nil {
			return nil, err
		}
		return newWriter(f, cacheDir), nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is neither a file nor a folder; to write to a pipe, give -", path)
	}
	file, err := newFile(path)
	if err != nil {
		return nil, err
	}
	return newWriter(newArchive(file, func(keep bool) error { return finishFile(file, path, keep) }), cacheDir), nil
}

// Stream starts a bundle that is written to w as a tar archive.
func Stream(w io.Writer, cacheDir string) *Writer {
	return newWriter(newArchive(w, func(bool) error { return nil }), cacheDir)
}

// newFile returns a temporary file that finishFile will give the name path.
func newFile(path string) (file *os.File, err error) {
	if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
		file, err = os.CreateTemp(filepath.Dir(path), store.TempPrefix+"*")
	}
	if err != nil {
		return nil, store.Explain(fmt.Errorf("write %s: %w", path, err))
	}
	return file, nil
}

func finishFile(file *os.File, path string, keep bool) error {
	defer os.Remove(file.Name()) // Gone after a successful rename.
	if !keep {
		return file.Close()
	}
	if err := errors.Join(file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func writeFile(path string, content io.Reader) error {
	file, err := newFile(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, finishFile(file, path, err == nil))
}

// indexText lists the images before the records, as some tools take a layout's first manifest.
func indexText(manifests []oci.Descriptor) ([]byte, error) {
	manifests = append([]oci.Descriptor{}, manifests...)
	slices.SortStableFunc(manifests, func(a, b oci.Descriptor) int {
		return cmp.Or(cmp.Compare(a.ArtifactType, b.ArtifactType), lock.CompareIDs(a.Annotations[annotationBug], b.Annotations[annotationBug]))
	})
	return json.MarshalIndent(oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex, Manifests: manifests}, "", "  ")
}

// archive writes a layout as a stream, with its index last.
type archive struct {
	mu      sync.Mutex
	buffer  *bufio.Writer
	tar     *tar.Writer
	written map[digest.Digest]bool
	listed  []oci.Descriptor
	finish  func(keep bool) error
}

func newArchive(w io.Writer, finish func(keep bool) error) *archive {
	buffer := bufio.NewWriterSize(w, 1<<20)
	return &archive{buffer: buffer, tar: tar.NewWriter(buffer), written: map[digest.Digest]bool{}, finish: finish}
}

func (a *archive) has(_ context.Context, d oci.Descriptor) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.written[d.Digest], nil
}

func (a *archive) add(name string, content *io.SectionReader) error {
	if err := a.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: content.Size(), ModTime: tree.Epoch}); err != nil {
		return err
	}
	_, err := io.Copy(a.tar, content)
	return err
}

func (a *archive) put(_ context.Context, d oci.Descriptor, content *io.SectionReader) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.written[d.Digest] {
		return nil
	}
	if len(a.written) == 0 {
		for _, dir := range []string{oci.ImageBlobsDir + "/", oci.ImageBlobsDir + "/sha256/"} {
			if err := a.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755, ModTime: tree.Epoch}); err != nil {
				return err
			}
		}
	}
	a.written[d.Digest] = true
	return a.add(blobPath(d), content)
}

func (a *archive) name(ctx context.Context, d oci.Descriptor, manifest []byte, _ string) error {
	a.listed = append(a.listed, d)
	return a.put(ctx, d, section(manifest))
}

func (a *archive) end(_ context.Context, keep bool) (err error) {
	if a.finish == nil {
		return nil
	}
	defer func() { a.finish = nil }()
	if keep {
		index, indexErr := indexText(a.listed)
		err = cmp.Or(indexErr, a.add(oci.ImageLayoutFile, section([]byte(layoutMarker))), a.add(oci.ImageIndexFile, section(index)), a.tar.Close(), a.buffer.Flush())
	}
	return cmp.Or(err, a.finish(keep && err == nil))
}

// folder writes a layout as files. One process at a time does, and readers see the
// old index or the new.
type folder struct {
	dir    string
	listed []oci.Descriptor
	// dropped are bugs to take out, beside those that are replaced.
	dropped []string
	unlock  func()
}

const folderGuard = ".guard"

func openFolder(ctx context.Context, dir string) (*folder, error) {
	entries, _ := os.ReadDir(dir)
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == folderGuard }) {
		// Only a bundle may be added to, as blobs that it does not list will be removed.
		b, err := Open(ctx, dir)
		if err != nil {
			return nil, fmt.Errorf("%s holds other files; name a new or empty folder", dir)
		}
		_ = b.Close()
	}
	unlock, err := store.Lock(ctx, filepath.Join(dir, folderGuard))
	return &folder{dir: dir, unlock: unlock}, err
}

func (f *folder) has(_ context.Context, d oci.Descriptor) (bool, error) {
	file, err := os.Open(filepath.Join(f.dir, blobPath(d)))
	if err != nil {
		return false, nil
	}
	defer file.Close()
	// One that is damaged is written again.
	sum, err := digest.FromReader(file)
	return err == nil && sum == d.Digest, nil
}

func (f *folder) put(_ context.Context, d oci.Descriptor, content *io.SectionReader) error {
	return writeFile(filepath.Join(f.dir, blobPath(d)), content)
}

func (f *folder) name(ctx context.Context, d oci.Descriptor, manifest []byte, _ string) error {
	f.listed, f.dropped = append(f.listed, d), append(f.dropped, d.Annotations[annotationBug])
	return f.put(ctx, d, section(manifest))
}

func (f *folder) end(_ context.Context, keep bool) error {
	if f.unlock == nil {
		return nil
	}
	defer func() { f.unlock(); f.unlock = nil }()
	var index oci.Index
	path := filepath.Join(f.dir, oci.ImageIndexFile)
	if err := store.ReadJSON(path, &index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if keep {
		index.Manifests = append(slices.DeleteFunc(index.Manifests, func(d oci.Descriptor) bool {
			return slices.ContainsFunc(f.dropped, func(id string) bool { return strings.EqualFold(id, d.Annotations[annotationBug]) })
		}), f.listed...)
		text, err := indexText(index.Manifests)
		if err == nil {
			err = store.Write(filepath.Join(f.dir, oci.ImageLayoutFile), []byte(layoutMarker))
		}
		if err == nil {
			err = store.Write(path, text)
		}
		if err != nil {
			return err
		}
	}
	f.sweep(index.Manifests)
	return nil
}

// sweep removes the blobs that no listed manifest refers to, unless one cannot be read.
func (f *folder) sweep(listed []oci.Descriptor) {
	used := map[string]bool{}
	for _, d := range listed {
		var m oci.Manifest
		if d.Digest.Validate() != nil || store.ReadJSON(filepath.Join(f.dir, blobPath(d)), &m) != nil {
			return
		}
		for _, blob := range append(m.Layers, m.Config, d) {
			used[strings.TrimPrefix(blob.Digest.String(), "sha256:")] = true
		}
	}
	dir := filepath.Join(f.dir, oci.ImageBlobsDir, "sha256")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !used[entry.Name()] {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // It only takes space.
		}
	}
}

// Drop takes bugs out of the bundle in a folder.
func Drop(ctx context.Context, dir string, ids []string) error {
	f, err := openFolder(ctx, dir)
	if err != nil {
		return err
	}
	f.dropped = ids
	return f.end(ctx, true)
}
