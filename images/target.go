package images

import (
	"context"
	"fmt"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/images/bundle"
)

// Target is where images are kept for a runtime to start. A Docker engine loads them, and
// Apptainer unpacks them. Only an engine can also build them.
type Target interface {
	// Find returns the image with this ID if it is ready to start, and else the zero value.
	Find(ctx context.Context, id string) (Staged, error)
	// Stage makes an image of a bundle ready to start.
	Stage(ctx context.Context, packed *bundle.Image) (Staged, error)
}

// Staged is an image that a runtime can start by the name Ref.
type Staged struct {
	Ref    string
	Config oci.Image
}

// lockedImage returns the locked image from the target or the bundle, or the zero image.
func (w *work) lockedImage(ctx context.Context, p *pin) (image, error) {
	target := w.targetFor(w)
	staged, err := target.Find(ctx, p.Image.String())
	if err != nil {
		return image{}, err
	}
	entry := w.opts.Bundle.Entry(p.ID)
	isInBundle := entry != nil && entry.ImageID == p.Image
	if staged.Ref == "" && isInBundle {
		packed, err := unpackable(ctx, entry)
		if err != nil {
			return image{}, err
		}
		w.progress("unpacking")
		if staged, err = target.Stage(ctx, packed); err != nil {
			return image{}, err
		}
	}
	return image{ref: staged.Ref, config: staged.Config}, nil
}

// needEngine returns an error that begins with why, unless the Builder can build.
func (b *Builder) needEngine(why string) error {
	if b.engine == nil {
		return fmt.Errorf("%s, and nothing can be built without a Docker engine", why)
	}
	return nil
}

// engineTarget is a Docker engine. The work holds each image that it returns.
type engineTarget struct{ w *work }

func (t engineTarget) Find(ctx context.Context, id string) (Staged, error) {
	return t.staged(t.w.findID(ctx, id))
}

func (t engineTarget) Stage(ctx context.Context, packed *bundle.Image) (Staged, error) {
	sizes, _, err := t.w.verify(ctx, []*bundle.Image{packed}, false)
	if err != nil {
		return Staged{}, err
	}
	loaded, _, err := t.w.loadPacked(ctx, packed, sizes, false)
	return t.staged(loaded, err)
}

// staged warns of an image that the engine must emulate.
func (t engineTarget) staged(found image, err error) (Staged, error) {
	if err != nil || found.ref == "" {
		return Staged{}, err
	}
	if warning := Emulation(found.platform(), t.w.engine.Info().Platform); warning != "" {
		t.w.warn("%s", warning)
	}
	return Staged{Ref: found.ref, Config: found.config}, nil
}

// byID is the Target of a runtime that reads a bundle's images itself, and knows them by their IDs.
type byID struct{}

func (byID) Find(context.Context, string) (Staged, error) { return Staged{}, nil }

func (byID) Stage(_ context.Context, packed *bundle.Image) (Staged, error) {
	return Staged{Ref: packed.ID.String(), Config: packed.Config}, nil
}
