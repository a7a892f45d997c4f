// Package bundle keeps bugs with their images in an OCI image layout or a registry. It
// needs no engine, and trusts nothing that it reads.
//
// Each bug has an ordinary image, and beside it an artifact, its record, that holds the
// rest: the lock, the recipe, the buggy tree, the reference fix and any test cases.
package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/bench"
	"drydock/images/lock"
	"drydock/internal/store"
)

// The media types of a record. A later format will have other ones.
const (
	recordPrefix = "application/vnd.drydock.bug."
	typeRecord   = recordPrefix + "v1+json"
	typeLock     = "application/vnd.drydock.lock.v1+json"
	typeRecipe   = "application/vnd.drydock.recipe.v1+json"
	typeTree     = "application/vnd.drydock.tree.v1.tar+gzip"
	typeFix      = "application/vnd.drydock.fix.v1+diff"
	typeCases    = "application/vnd.drydock.cases.v1+json+gzip"

	annotationBug = "org.drydock.bug"
)

// Bounds on what is read into memory.
const (
	maxManifest = 4 << 20
	maxDocument = 256 << 20
	maxTree     = 2 << 30
)

// source is where a bundle's blobs are. What it returns has not been verified.
type source interface {
	open(ctx context.Context, d oci.Descriptor) (io.ReadCloser, error)
	io.Closer
}

// Bundle is some bugs in a file, a folder or a registry. It is safe for concurrent use.
type Bundle struct {
	// Name is the path or the repository, for messages.
	Name    string
	Entries []*Entry
	// Remote is set if reading a layer means downloading it.
	Remote bool
	source source
}

// Close releases what was opened.
func (b *Bundle) Close() error { return b.source.Close() }

// Entry returns the bug with this ID, or nil. A nil bundle has none.
func (b *Bundle) Entry(id string) *Entry {
	if b == nil {
		return nil
	}
	if i := slices.IndexFunc(b.Entries, func(e *Entry) bool { return e.ID == id }); i >= 0 {
		return b.Entries[i]
	}
	return nil
}

// Bugs returns the bugs, whose recipes are read when they are asked for.
func (b *Bundle) Bugs() []*bench.Bug {
	bugs := make([]*bench.Bug, len(b.Entries))
	for i, e := range b.Entries {
		bugs[i] = e.Bug()
	}
	return bugs
}

// Description is what is known of a bug without reading its tree or its image.
type Description struct {
	ID       string            `json:"bug"`
	Language string            `json:"language"`
	Problem  string            `json:"problem,omitempty"`
	Report   string            `json:"report,omitempty"`
	Facts    map[string]string `json:"facts,omitempty"`
	Revision string            `json:"dataset_revision,omitempty"`
	Size     *bench.Size       `json:"size,omitempty"`
	// ImageID, Platform and Manifest are empty for a bug that can have no image.
	ImageID  digest.Digest   `json:"image,omitempty"`
	Platform string          `json:"platform,omitempty"`
	Manifest *oci.Descriptor `json:"manifest,omitempty"`
}

// Entry is one bug of a bundle.
type Entry struct {
	Description
	bundle *Bundle
	// self describes record, the artifact's manifest.
	self   oci.Descriptor
	record oci.Manifest
}

// readEntry reads the record whose manifest d describes.
func (b *Bundle) readEntry(ctx context.Context, d oci.Descriptor) (*Entry, error) {
	e := &Entry{bundle: b, self: d}
	if err := b.readJSON(ctx, d, maxManifest, &e.record); err != nil {
		return nil, err
	}
	if kind := e.record.Config.MediaType; kind != typeRecord {
		if strings.HasPrefix(kind, recordPrefix) {
			return nil, fmt.Errorf("%s holds records of the type %.80q, which this Drydock cannot read; use a newer one", b.Name, kind)
		}
		return nil, b.damaged("%s is not a bug's record", d.Digest)
	}
	if err := b.readJSON(ctx, e.record.Config, maxManifest, &e.Description); err != nil {
		return nil, err
	}
	if !lock.ValidID(e.ID) || e.Language != bench.Python && e.Language != bench.Java || (e.Manifest == nil) != (e.ImageID == "") {
		return nil, b.damaged("%.80q in %.20q is not a bug that Drydock can have exported", e.ID, e.Language)
	}
	return e, nil
}

// damaged makes the error for a bundle that is not as Drydock writes it.
func (b *Bundle) damaged(format string, args ...any) error {
	return fmt.Errorf("%s %w: %w; get it again", b.Name, errDamaged, fmt.Errorf(format, args...))
}

// open returns a blob, whose last read fails unless it has the size and digest described.
func (b *Bundle) open(ctx context.Context, d oci.Descriptor) (io.ReadCloser, error) {
	if d.Digest.Validate() != nil || d.Digest.Algorithm() != digest.SHA256 || d.Size < 0 {
		return nil, b.damaged("%.80q with %d bytes describes no blob", d.Digest, d.Size)
	}
	r, err := b.source.open(ctx, d)
	if errors.Is(err, errNoBlob) {
		return nil, b.damaged("it lacks %s", d.Digest)
	}
	if err != nil {
		return nil, err
	}
	return &checked{ReadCloser: r, ctx: ctx, left: d.Size, sum: d.Digest.Verifier(), mismatch: b.damaged("the content of %s has another digest or size", d.Digest)}, nil
}

var (
	errNoBlob  = errors.New("there is no such blob")
	errDamaged = errors.New("is damaged")
)

// checked fails in place of ending, if what it read is not what was expected.
type checked struct {
	io.ReadCloser
	ctx context.Context
	// left counts down the bytes that may come, and atMost lets them end early.
	left     int64
	atMost   bool
	sum      digest.Verifier
	mismatch error
}

func (c *checked) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.ReadCloser.Read(p)
	c.left -= int64(n)
	_, _ = c.sum.Write(p[:n]) // A hash takes anything.
	if c.left < 0 || errors.Is(err, io.EOF) && (c.left > 0 && !c.atMost || !c.sum.Verified()) {
		return 0, c.mismatch
	}
	return n, err
}

func (b *Bundle) read(ctx context.Context, d oci.Descriptor, limit int64) ([]byte, error) {
	if d.Size > limit {
		return nil, b.damaged("%.80q has %d bytes, and may have %d", d.Digest, d.Size, limit)
	}
	r, err := b.open(ctx, d)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (b *Bundle) readJSON(ctx context.Context, d oci.Descriptor, limit int64, v any) error {
	data, err := b.read(ctx, d, limit)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return b.damaged("%s: %w", d.Digest, err)
	}
	return nil
}

var (
	notInTag = regexp.MustCompile(`[^A-Za-z0-9]+`)
	plainTag = regexp.MustCompile(`^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$`)
)

const (
	recordSuffix = ".record"
	// maxTag leaves room for a prefix within the 128 characters that registries allow.
	maxTag = 80
)

// Tag is the name of a bug's image in a layout or a repository.
func Tag(id string) string {
	tag := bench.FileName(id)
	if plainTag.MatchString(tag) && len(tag) <= maxTag && !strings.HasSuffix(tag, recordSuffix) {
		return tag
	}
	tag = notInTag.ReplaceAllString(tag, "_")
	return strings.Trim(tag[:min(len(tag), maxTag-9)], "_") + "-" + store.Key(id)[:8]
}
