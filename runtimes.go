package drydock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"drydock/images"
	"drydock/images/bundle"
	"drydock/internal/store"
	"drydock/sandbox/apptainer"
	"drydock/sandbox/docker"
)

// ConnectDocker returns the engine that the options name, for a program that needs no Harness.
func (o Options) ConnectDocker(ctx context.Context) (*docker.Engine, error) {
	return docker.Connect(ctx, docker.Options{Host: o.DockerHost, OCIRuntime: o.OCIRuntime})
}

func (h *Harness) useDocker(ctx context.Context) error {
	engine, err := h.opts.ConnectDocker(ctx)
	if err != nil {
		return err
	}
	// Sweeping comes first, as it may free the space that is asked for next.
	removed, err := engine.Sweep(ctx)
	switch {
	case err != nil && ctx.Err() == nil:
		h.opts.Warn(fmt.Sprintf("what an earlier run left behind could not be removed: %v", err))
	case removed == 1:
		h.opts.Note("Removed 1 leftover of a run that was killed.")
	case removed > 1:
		h.opts.Note(fmt.Sprintf("Removed %d leftovers of a run that was killed.", removed))
	}
	info := engine.Info()
	if root := info.LocalRoot(); root != "" && !h.opts.FullDisk {
		if err := store.NeedSpace(root, "the engine's images", store.LeastForImages); err != nil {
			return errors.Join(err, engine.Close())
		}
	}
	h.use(engine, Info{
		Product: info.Product, Version: info.Version, Platform: info.Platform, StorageDriver: info.StorageDriver,
		Rootless: info.Rootless, CPUs: info.CPUs, Memory: info.Memory, Warnings: info.Warnings,
	})
	h.builder = images.New(engine, h.judge, h.images)
	return nil
}

func (h *Harness) useApptainer(ctx context.Context) error {
	rt, err := h.opts.OpenApptainer(ctx, h.images.Bundle)
	if err != nil {
		return err
	}
	info := rt.Info()
	h.use(rt, Info{
		Product: "Apptainer", Version: info.Version, Platform: info.Platform,
		CPUs: info.CPUs, Memory: info.Memory, Warnings: info.Warnings,
	})
	h.builder = images.NewOn(unpacker{rt}, h.judge, h.images)
	return nil
}

// unpacker is Apptainer's images.Target.
type unpacker struct{ rt *apptainer.Runtime }

// Find leaves it to Stage, which costs nothing for an image that has been unpacked.
func (unpacker) Find(context.Context, string) (images.Staged, error) { return images.Staged{}, nil }

func (u unpacker) Stage(ctx context.Context, packed *bundle.Image) (images.Staged, error) {
	id := packed.ID.String()
	return images.Staged{Ref: id, Config: packed.Config}, u.rt.Unpack(ctx, id)
}

// OpenApptainer returns a runtime that knows the images of b by their IDs, for a program that
// needs no Harness. With a nil bundle, it can only describe itself.
func (o Options) OpenApptainer(ctx context.Context, b *bundle.Bundle) (rt *apptainer.Runtime, err error) {
	find := func(ctx context.Context, id string) (apptainer.Image, error) {
		return findImage(ctx, b, id, rt.Info().Platform)
	}
	return apptainer.Open(ctx, apptainer.Options{Program: o.ApptainerProgram, Dir: o.UnpackDir(), Find: find})
}

func findImage(ctx context.Context, b *bundle.Bundle, id, platform string) (apptainer.Image, error) {
	i := slices.IndexFunc(b.Entries, func(e *bundle.Entry) bool { return e.ImageID.String() == id })
	if i < 0 {
		return apptainer.Image{}, errors.New("the bundle has no image " + id)
	}
	entry := b.Entries[i]
	if entry.Platform != platform {
		return apptainer.Image{}, fmt.Errorf("the image of %s is for %s, and this machine is %s; pack it on an engine for %[3]s",
			entry.ID, entry.Platform, platform)
	}
	packed, err := entry.Image(ctx)
	if err != nil {
		return apptainer.Image{}, err
	}
	image := apptainer.Image{Env: packed.Config.Config.Env}
	for n, diffID := range packed.Config.RootFS.DiffIDs {
		open := func() (io.ReadCloser, error) { return packed.Layer(ctx, n) }
		image.Layers = append(image.Layers, apptainer.Layer{DiffID: diffID, Open: open})
	}
	return image, nil
}
