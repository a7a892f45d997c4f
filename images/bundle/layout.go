package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/internal/store"
)

// maxEntries bounds the files of an archive.
const maxEntries = 1 << 20

// layout is the files of an OCI image layout, in an archive or a folder.
type layout struct {
	file func(name string) (io.ReadCloser, error)
	io.Closer
}

func blobPath(d oci.Descriptor) string {
	return path.Join(oci.ImageBlobsDir, d.Digest.Algorithm().String(), d.Digest.Encoded())
}

func (l layout) open(_ context.Context, d oci.Descriptor) (io.ReadCloser, error) {
	r, err := l.file(blobPath(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNoBlob
	}
	return r, err
}

// Open reads the list of a bundle's bugs. path is a tar archive or a folder, which is
// read in place.
func Open(ctx context.Context, path string) (*Bundle, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	b := &Bundle{Name: path}
	if info.IsDir() {
		root, err := os.OpenRoot(path)
		if err != nil {
			return nil, err
		}
		return b.list(ctx, layout{Closer: root, file: func(name string) (io.ReadCloser, error) {
			if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
				return nil, b.damaged("%s is not a file", name)
			}
			return root.Open(name)
		}})
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is neither a file nor a folder; to import from a pipe, give - and send it to standard input", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return b.scan(ctx, file)
}

// Receive is Open for an archive that comes as a stream. It is kept in dir until Close.
func Receive(ctx context.Context, name string, r io.Reader, dir string) (*Bundle, error) {
	file, err := store.Spool(dir)
	if err != nil {
		return nil, err
	}
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(file, r)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, store.Explain(fmt.Errorf("read %s: %w", name, err))
	}
	return (&Bundle{Name: name}).scan(ctx, file)
}

// scan finds where each file of an archive lies. Nothing is unpacked.
func (b *Bundle) scan(ctx context.Context, file *os.File) (_ *Bundle, err error) {
	spans, err := b.spans(file)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return b.list(ctx, layout{Closer: file, file: func(name string) (io.ReadCloser, error) {
		span, ok := spans[name]
		if !ok {
			return nil, fs.ErrNotExist
		}
		return io.NopCloser(io.NewSectionReader(file, span[0], span[1])), nil
	}})
}

func (b *Bundle) spans(file *os.File) (map[string][2]int64, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	const block = 512
	spans, end := map[string][2]int64{}, int64(0)
	for archive := tar.NewReader(file); ; {
		h, err := archive.Next()
		switch {
		case err != nil && end == 0:
			return nil, b.foreign(file)
		case errors.Is(err, io.EOF) && info.Size() >= end+2*block:
			return spans, nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil, b.damaged("it is cut short after %d bytes", info.Size())
		case err != nil:
			return nil, b.damaged("%w, after byte %d", err, end)
		}
		start, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		name := path.Clean(h.Name)
		end = start + (h.Size+block-1)/block*block
		_, twice := spans[name]
		switch {
		case !fs.ValidPath(name):
			return nil, b.damaged("its entry %.100q leaves the archive", h.Name)
		case h.Typeflag == tar.TypeDir:
		case h.Typeflag != tar.TypeReg:
			return nil, b.damaged("its entry %.100q is not a plain file", h.Name)
		case twice || len(spans) == maxEntries:
			return nil, b.damaged("its entry %.100q is one too many", h.Name)
		default:
			spans[name] = [2]int64{start, h.Size}
		}
	}
}

// foreign makes the error for a file that is no tar archive.
func (b *Bundle) foreign(file *os.File) error {
	start, _ := bufio.NewReader(io.NewSectionReader(file, 0, 16)).Peek(2)
	switch {
	case bytes.Equal(start, []byte{0x1f, 0x8b}):
		return fmt.Errorf("%s is compressed; unpack it with gunzip first", b.Name)
	case bytes.HasPrefix(start, []byte("{")):
		return fmt.Errorf("%s is not a bundle; if it is a lock, give it to --lock", b.Name)
	}
	return b.noBundle()
}

func (b *Bundle) noBundle() error {
	return fmt.Errorf("%s is not a bundle; `drydock images export` writes one", b.Name)
}

func (l layout) readJSON(name string, v any) error {
	r, err := l.file(name)
	if err != nil {
		return err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, maxDocument))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// list reads the records that a layout's index names. It closes the layout if that fails.
func (b *Bundle) list(ctx context.Context, l layout) (_ *Bundle, err error) {
	b.source = l
	defer func() {
		if err != nil {
			_ = l.Close()
		}
	}()
	var marker oci.ImageLayout
	if err := l.readJSON(oci.ImageLayoutFile, &marker); errors.Is(err, fs.ErrNotExist) {
		return nil, b.noBundle()
	} else if err != nil || marker.Version != oci.ImageLayoutVersion {
		return nil, b.damaged("%s does not give the version %s", oci.ImageLayoutFile, oci.ImageLayoutVersion)
	}
	var index oci.Index
	if err := l.readJSON(oci.ImageIndexFile, &index); err != nil {
		return nil, b.damaged("%s: %w", oci.ImageIndexFile, err)
	}
	records, names := map[string]*Entry{}, map[string]bool{}
	for _, d := range index.Manifests {
		if !strings.HasPrefix(d.ArtifactType, recordPrefix) {
			continue
		}
		e, err := b.readEntry(ctx, d)
		if err != nil {
			return nil, err
		}
		name := strings.ToLower(Tag(e.ID))
		if names[name] || d.Annotations[annotationBug] != e.ID {
			return nil, b.damaged("%s is listed twice, or under another name", e.ID)
		}
		records[e.ID], names[name], b.Entries = e, true, append(b.Entries, e)
	}
	if len(records) == 0 && len(index.Manifests) > 0 {
		return nil, fmt.Errorf("%s holds images, but no bugs; `drydock images export` writes a bundle that has both", b.Name)
	}
	for _, d := range index.Manifests {
		e := records[d.Annotations[annotationBug]]
		if !strings.HasPrefix(d.ArtifactType, recordPrefix) && (e == nil || e.Manifest == nil || e.Manifest.Digest != d.Digest || e.Manifest.Size != d.Size) {
			return nil, b.damaged("it lists the image %.80q, which is no bug's", d.Digest)
		}
	}
	return b, nil
}

// Exists reports whether dir holds a layout.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, oci.ImageIndexFile))
	return err == nil
}
