package bundle

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// maxLayer bounds a layer once it is unpacked.
const maxLayer = 32 << 30

// Image is a bug's image in a bundle.
type Image struct {
	// ID is the digest of RawConfig, which is the text of Config.
	ID        digest.Digest
	RawConfig []byte
	Config    oci.Image
	// Layers are the compressed archives, in the order of Config.RootFS.DiffIDs.
	Layers []oci.Descriptor
	bundle *Bundle
}

// Image reads the manifest and configuration of the bug's image, which must be the locked one.
func (e *Entry) Image(ctx context.Context) (*Image, error) {
	b := e.bundle
	if e.Manifest == nil {
		return nil, fmt.Errorf("%s has no image in %s", e.ID, b.Name)
	}
	_, locked, err := e.Lock(ctx)
	if err != nil {
		return nil, err
	}
	var manifest oci.Manifest
	if err := b.readJSON(ctx, *e.Manifest, maxManifest, &manifest); err != nil {
		return nil, err
	}
	i := &Image{ID: manifest.Config.Digest, Layers: manifest.Layers, bundle: b}
	if i.RawConfig, err = b.read(ctx, manifest.Config, maxManifest); err != nil {
		return nil, err
	}
	if json.Unmarshal(i.RawConfig, &i.Config) != nil || i.ID != locked.Image || len(i.Layers) != len(locked.Layers) ||
		!slices.Equal(i.Config.RootFS.DiffIDs, locked.Layers) || i.Config.OS+"/"+i.Config.Architecture != locked.Platform {
		return nil, b.damaged("the image of %s is not the one in its lock", e.ID)
	}
	return i, nil
}

// Compressed returns layer n as it is stored. The last read fails if it is damaged.
func (i *Image) Compressed(ctx context.Context, n int) (io.ReadCloser, error) {
	return i.bundle.open(ctx, i.Layers[n])
}

// Layer returns layer n as a tar archive. Read it to its end, where damage shows as an error.
func (i *Image) Layer(ctx context.Context, n int) (io.ReadCloser, error) {
	blob, err := i.Compressed(ctx, n)
	if err != nil {
		return nil, err
	}
	unpacked, err := gzip.NewReader(bufio.NewReaderSize(blob, 1<<20))
	if err != nil {
		_ = blob.Close()
		return nil, i.explain(ctx, n, err)
	}
	diffID := i.Config.RootFS.DiffIDs[n]
	return &checked{
		ReadCloser: struct {
			io.Reader
			io.Closer
		}{unpacked, blob},
		ctx: ctx, left: maxLayer, atMost: true, sum: diffID.Verifier(),
		mismatch: i.bundle.damaged("%s does not unpack to the layer %s", i.Layers[n].Digest, diffID),
	}, nil
}

// Verify reads layer n to its end, and returns its size unpacked. It refuses a layer
// whose digests are wrong, or that names a path outside the image.
func (i *Image) Verify(ctx context.Context, n int) (size int64, err error) {
	layer, err := i.Layer(ctx, n)
	if err != nil {
		return 0, err
	}
	defer layer.Close()
	for archive := tar.NewReader(layer); err == nil; {
		var h *tar.Header
		if h, err = archive.Next(); err != nil {
			break
		}
		if size += h.Size; leaves(h.Name) || h.Typeflag == tar.TypeLink && leaves(h.Linkname) {
			err = fmt.Errorf("its entry %.100q leaves the image", h.Name)
		} else if size > maxLayer {
			err = fmt.Errorf("its files have more than %d GiB", maxLayer>>30)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, layer)
	}
	return size, i.explain(ctx, n, err)
}

func leaves(name string) bool {
	return !fs.ValidPath(strings.ToValidUTF8(path.Clean(strings.TrimLeft(name, "/")), "?"))
}

// explain words the error of a decoder, and leaves those of the bundle as they are.
func (i *Image) explain(ctx context.Context, n int, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, errDamaged) {
		return err
	}
	return i.bundle.damaged("the layer %s: %w", i.Layers[n].Digest, err)
}
