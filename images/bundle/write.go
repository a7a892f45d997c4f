package bundle

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/bench"
	"drydock/images/lock"
	"drydock/internal/store"
)

// sink is where a bundle is written to.
type sink interface {
	has(ctx context.Context, d oci.Descriptor) (bool, error)
	put(ctx context.Context, d oci.Descriptor, content *io.SectionReader) error
	// name stores a manifest under a tag, after all that it refers to.
	name(ctx context.Context, d oci.Descriptor, manifest []byte, tag string) error
	// end makes the bundle whole if keep is set, and otherwise removes what it can.
	end(ctx context.Context, keep bool) error
}

// Traffic counts an image's layers by whether they had to be moved.
type Traffic struct {
	Moved, Present int
	// Bytes is the compressed size of those that were moved.
	Bytes int64
}

// Writer adds bugs to a bundle. Layers can be added from several goroutines.
type Writer struct {
	sink     sink
	cacheDir string

	mu      sync.Mutex
	layers  map[digest.Digest]oci.Descriptor
	traffic Traffic
}

func newWriter(s sink, cacheDir string) *Writer {
	return &Writer{sink: s, cacheDir: cacheDir, layers: map[digest.Digest]oci.Descriptor{}}
}

// Close makes the bundle whole, and says how many layers were written.
func (w *Writer) Close(ctx context.Context) (Traffic, error) {
	return w.traffic, store.Explain(w.sink.end(ctx, true))
}

// Discard gives up a bundle that has not been closed. A file that it would have replaced stays.
func (w *Writer) Discard() { _ = w.sink.end(context.Background(), false) }

// packedPath is where the cache remembers what a layer compresses to.
func (w *Writer) packedPath(diffID digest.Digest) string {
	return filepath.Join(w.cacheDir, "layers", diffID.Encoded()+".packed.json")
}

func (w *Writer) note(diffID digest.Digest, d oci.Descriptor, moved bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.layers[diffID] = d
	if moved {
		w.traffic.Moved++
		w.traffic.Bytes += d.Size
	} else {
		w.traffic.Present++
	}
}

// Lacks reports whether a layer must be given to AddLayer.
func (w *Writer) Lacks(ctx context.Context, diffID digest.Digest) (bool, error) {
	w.mu.Lock()
	d, ok := w.layers[diffID]
	w.mu.Unlock()
	if ok {
		return false, nil
	}
	if store.ReadJSON(w.packedPath(diffID), &d) != nil || d.Digest.Validate() != nil {
		return true, nil
	}
	ok, err := w.sink.has(ctx, d)
	if ok {
		w.note(diffID, d, false)
	}
	return !ok, err
}

// AddLayer compresses an image's layer into the bundle.
func (w *Writer) AddLayer(ctx context.Context, diffID digest.Digest, archive io.Reader) error {
	file, err := store.Spool(w.cacheDir)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := digest.Canonical.Digester()
	err = pack(io.MultiWriter(file, sum.Hash()), func(w io.Writer) error {
		_, err := io.Copy(w, archive)
		return err
	})
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, seekErr); err != nil {
		return store.Explain(fmt.Errorf("compress a layer: %w", err))
	}
	d := oci.Descriptor{MediaType: oci.MediaTypeImageLayerGzip, Digest: sum.Digest(), Size: size}
	moved, err := w.put(ctx, d, io.NewSectionReader(file, 0, size))
	if err != nil {
		return err
	}
	w.note(diffID, d, moved)
	return store.WriteJSON(w.packedPath(diffID), d)
}

// pack compresses what write gives it, to the same bytes each time.
func pack(to io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(to, 1<<20)
	zip := gzip.NewWriter(buffer)
	if err := write(zip); err != nil {
		return err
	}
	return errors.Join(zip.Close(), buffer.Flush())
}

func (w *Writer) put(ctx context.Context, d oci.Descriptor, content *io.SectionReader) (moved bool, err error) {
	if ok, err := w.sink.has(ctx, d); ok || err != nil {
		return false, err
	}
	return true, store.Explain(w.sink.put(ctx, d, content))
}

func describe(mediaType string, data []byte) oci.Descriptor {
	return oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func (w *Writer) putBytes(ctx context.Context, mediaType string, data []byte) (oci.Descriptor, error) {
	d := describe(mediaType, data)
	_, err := w.put(ctx, d, section(data))
	return d, err
}

// Record is all of a bug that travels beside its image.
type Record struct {
	Description
	// blobs are the record's parts, by media type.
	blobs map[string][]byte
}

// NewRecord packs a bug, its recipe, which is nil if it has a Problem, and its lock.
func NewRecord(bug *bench.Bug, r *bench.Recipe, f *lock.File) (*Record, error) {
	locked, _ := f.Bug(bug.ID)
	text, err := f.Bytes()
	rec := &Record{blobs: map[string][]byte{typeLock: text}, Description: Description{
		ID: bug.ID, Language: bug.Language, Problem: bug.Problem, Report: bug.Report, Facts: bug.Facts, Revision: locked.Dataset,
		ImageID: locked.Image, Platform: locked.Platform,
	}}
	if r == nil || err != nil {
		return rec, err
	}
	if size, err := r.Size(); err == nil {
		rec.Size = &size
	}
	stored := storedRecipe{Recipe: *r, Notes: r.Notes}
	if stored.Fix = nil; len(r.Fix) > 0 {
		rec.blobs[typeFix] = r.Fix
	}
	if rec.blobs[typeRecipe], err = json.Marshal(stored); err != nil {
		return nil, err
	}
	packed := map[string]func(io.Writer) error{typeTree: r.Tree.WriteTar}
	if r.Tests.Cases != nil {
		packed[typeCases] = func(w io.Writer) error {
			cases, err := r.Tests.Cases()
			if err != nil {
				return err
			}
			return json.NewEncoder(w).Encode(cases)
		}
	}
	for mediaType, write := range packed {
		var data bytes.Buffer
		if err := pack(&data, write); err != nil {
			return nil, err
		}
		rec.blobs[mediaType] = data.Bytes()
	}
	return rec, nil
}

// recordFiles names the parts of a record, in their order, for tools that unpack artifacts.
var recordFiles = [][2]string{
	{typeLock, lock.Name}, {typeRecipe, "recipe.json"}, {typeTree, "tree.tar.gz"}, {typeFix, "fix.diff"}, {typeCases, "cases.json.gz"},
}

// Add writes a bug whose layers have been added. config is its image's, if it has one.
func (w *Writer) Add(ctx context.Context, rec *Record, config []byte) (err error) {
	description := rec.Description
	if config != nil {
		if description.Manifest, err = w.addImage(ctx, rec.ID, config); err != nil {
			return err
		}
	}
	manifest := oci.Manifest{ArtifactType: typeRecord, Annotations: map[string]string{annotationBug: rec.ID}}
	for _, part := range recordFiles {
		if data, ok := rec.blobs[part[0]]; ok {
			d, err := w.putBytes(ctx, part[0], data)
			if err != nil {
				return err
			}
			d.Annotations = map[string]string{oci.AnnotationTitle: part[1]}
			manifest.Layers = append(manifest.Layers, d)
		}
	}
	text, err := json.Marshal(description)
	if err == nil {
		manifest.Config, err = w.putBytes(ctx, typeRecord, text)
	}
	if err == nil {
		_, err = w.addManifest(ctx, manifest, oci.Descriptor{ArtifactType: typeRecord, Annotations: manifest.Annotations}, Tag(rec.ID)+recordSuffix)
	}
	return err
}

func (w *Writer) addImage(ctx context.Context, id string, config []byte) (_ *oci.Descriptor, err error) {
	var image oci.Image
	if err := json.Unmarshal(config, &image); err != nil {
		return nil, err
	}
	manifest := oci.Manifest{Annotations: map[string]string{}}
	for _, key := range []string{oci.AnnotationSource, oci.AnnotationRevision, oci.AnnotationBaseImageName} {
		if value := image.Config.Labels[key]; value != "" {
			manifest.Annotations[key] = value
		}
	}
	for _, diffID := range image.RootFS.DiffIDs {
		d, ok := w.layers[diffID]
		if !ok {
			return nil, fmt.Errorf("the layer %s of %s is missing", diffID, id)
		}
		manifest.Layers = append(manifest.Layers, d)
	}
	if manifest.Config, err = w.putBytes(ctx, oci.MediaTypeImageConfig, config); err != nil {
		return nil, err
	}
	listed := oci.Descriptor{Platform: &image.Platform, Annotations: map[string]string{annotationBug: id, oci.AnnotationRefName: Tag(id)}}
	return w.addManifest(ctx, manifest, listed, Tag(id))
}

// addManifest names a manifest. listed has what an index says of it, but for its digest.
func (w *Writer) addManifest(ctx context.Context, m oci.Manifest, listed oci.Descriptor, tag string) (*oci.Descriptor, error) {
	m.Versioned, m.MediaType = specs.Versioned{SchemaVersion: 2}, oci.MediaTypeImageManifest
	data, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	d := describe(m.MediaType, data)
	listed.MediaType, listed.Digest, listed.Size = d.MediaType, d.Digest, d.Size
	return &d, store.Explain(w.sink.name(ctx, listed, data, tag))
}

// CopyRecord adds another bundle's bug without its image.
func (w *Writer) CopyRecord(ctx context.Context, e *Entry) error {
	for _, d := range append([]oci.Descriptor{e.record.Config}, e.record.Layers...) {
		data, err := e.bundle.read(ctx, d, maxTree)
		if err == nil {
			_, err = w.put(ctx, d, section(data))
		}
		if err != nil {
			return err
		}
	}
	listed := oci.Descriptor{ArtifactType: typeRecord, Annotations: map[string]string{annotationBug: e.ID}}
	_, err := w.addManifest(ctx, e.record, listed, Tag(e.ID)+recordSuffix)
	return err
}
