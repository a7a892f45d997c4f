package images

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/identity"
	"golang.org/x/sync/errgroup"

	"drydock/bench"
	"drydock/images/bundle"
	"drydock/sandbox/docker"
)

// importedDir is the folder of the cache with the records of the imported bugs.
const importedDir = "imported"

// OpenImported returns the bugs that were imported with this cache, or nil if none were.
// Their images are on the engine, not in the bundle.
func OpenImported(ctx context.Context, cacheDir string) (*bundle.Bundle, error) {
	dir := filepath.Join(cacheDir, importedDir)
	if !bundle.Exists(dir) {
		return nil, nil
	}
	b, err := bundle.Open(ctx, dir)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w (remove that folder, and import its bugs again)", err)
	}
	return b, err
}

// importedRef is the name of an image that was not built here. It takes no step's place.
func importedRef(id string) string { return layerRef("image", strings.TrimPrefix(id, "sha256:")) }

// Imported is what became of one bug of a bundle.
type Imported struct {
	*bundle.Entry
	// Ref is the image's name on the engine, and Loaded says that it was not there before.
	Ref              string
	Loaded, Admitted bool
}

// Import puts bugs of a bundle on the engine and in the cache: all of them, or none. It
// loads nothing until every digest has been verified. From a registry, it downloads only
// the layers that the engine lacks.
func (b *Builder) Import(ctx context.Context, from *bundle.Bundle, entries []*bundle.Entry) (done []Imported, traffic bundle.Traffic, err error) {
	w := b.newWork(&bench.Bug{ID: filepath.Base(from.Name)})
	defer w.holds.release()
	defer b.report(w.bug.ID, "")
	w.progress("verifying the records")
	packed := make([]*bundle.Image, len(entries))
	for i, e := range entries {
		if err = e.Check(ctx); err == nil && e.ImageID != "" {
			packed[i], err = unpackable(ctx, e)
		}
		if err != nil {
			return nil, traffic, err
		}
	}
	sizes, traffic, err := w.verify(ctx, slices.DeleteFunc(slices.Clone(packed), func(i *bundle.Image) bool { return i == nil }), from.Remote)
	if err != nil {
		return nil, traffic, err
	}

	records, err := bundle.Create(ctx, filepath.Join(b.opts.CacheDir, importedDir)+"/", b.opts.CacheDir)
	if err != nil {
		return nil, traffic, err
	}
	var added []string
	defer func() {
		records.Discard()
		for i := len(added) - 1; i >= 0 && err != nil; i-- {
			err = errors.Join(err, b.engine.Untag(context.WithoutCancel(ctx), added[i]))
		}
	}()
	for i, e := range entries {
		one := Imported{Entry: e}
		if packed[i] != nil {
			w.progress("loading " + e.ID)
			var found image
			if found, one.Loaded, err = w.loadPacked(ctx, packed[i], sizes, from.Remote); one.Loaded {
				added = append(added, importedRef(e.ImageID.String()))
			}
			one.Ref = found.ref
		}
		if err == nil {
			err = records.CopyRecord(ctx, e)
		}
		if err != nil {
			return nil, traffic, err
		}
		done = append(done, one)
	}
	if _, err = records.Close(ctx); err != nil {
		return nil, traffic, err
	}
	for i := range done {
		b.noteImported(ctx, &done[i])
	}
	return done, traffic, nil
}

// noteImported writes the state that lists of bugs show. The bug works without it.
func (b *Builder) noteImported(ctx context.Context, one *Imported) {
	_, locked, err := one.Lock(ctx)
	if err == nil && one.ImageID != "" {
		one.Admitted = locked.Admission.Admitted
		err = b.newWork(one.Bug()).rememberLocked(&Environment{Image: one.ImageID.String(), Runtime: locked.Runtime, Admission: locked.Admission})
		if warning := Emulation(one.Platform, b.engine.Info().Platform); warning != "" {
			b.warn("%s", warning)
		}
	}
	if err != nil {
		b.opts.Log.Warn("the state was not written", "bug", one.ID, "error", err)
	}
}

// unpackable returns a bug's image if it is as Drydock makes them. Any other could ask the
// engine for more than a sandbox has, such as volumes.
func unpackable(ctx context.Context, e *bundle.Entry) (*bundle.Image, error) {
	packed, err := e.Image(ctx)
	if err != nil {
		return nil, err
	}
	c := packed.Config
	plain := c.Variant == "" && c.Author == "" && c.OSVersion == "" && c.OSFeatures == nil && c.RootFS.Type == "layers"
	if !plain || !bytes.Equal(image{config: c}.canonical(), packed.RawConfig) || c.Config.Labels[labelLayer] != "bug" {
		return nil, fmt.Errorf("the image of %s has settings that Drydock gives no image, so it is refused", e.ID)
	}
	return packed, nil
}

// verify checks the images' layers, and that there is room for those that the engine
// lacks. It returns their sizes unpacked. With lacking, the others are not read.
func (w *work) verify(ctx context.Context, packed []*bundle.Image, lacking bool) (sizes map[digest.Digest]int64, traffic bundle.Traffic, err error) {
	stock, err := w.disk.list(ctx)
	if err != nil {
		return nil, traffic, err
	}
	present := chainsOf(stock)
	var mu sync.Mutex
	sizes, seen := map[digest.Digest]int64{}, map[string]bool{}
	fresh := map[digest.Digest]digest.Digest{}
	g, gctx := errgroup.WithContext(ctx)
	g.SetLimit(max(w.opts.Jobs, 2))
	w.progress("verifying the layers")
	for _, i := range packed {
		diffIDs := i.Config.RootFS.DiffIDs
		for n, chain := range identity.ChainIDs(slices.Clone(diffIDs)) {
			_, has := present[chain]
			key := fmt.Sprint(diffIDs[n], i.Layers[n], has)
			if !has {
				fresh[chain] = diffIDs[n]
			}
			if seen[key] {
				continue
			}
			if seen[key] = true; has {
				traffic.Present++
			} else {
				traffic.Moved++
				traffic.Bytes += i.Layers[n].Size
			}
			if has && lacking {
				continue
			}
			g.Go(func() error {
				size, err := i.Verify(gctx, n)
				mu.Lock()
				defer mu.Unlock()
				sizes[diffIDs[n]] = size
				return err
			})
		}
	}
	if err := g.Wait(); err != nil || len(fresh) == 0 {
		return sizes, traffic, err
	}
	var need int64
	for _, diffID := range fresh {
		need += sizes[diffID]
	}
	return sizes, traffic, w.checkSpace(need)
}

// loadPacked gives the engine an image of a bundle, unless it has it. With lacking, the
// layers that it has are not read from the bundle.
func (w *work) loadPacked(ctx context.Context, packed *bundle.Image, sizes map[digest.Digest]int64, lacking bool) (found image, tried bool, err error) {
	id, diffIDs := packed.ID.String(), packed.Config.RootFS.DiffIDs
	if found, err = w.findID(ctx, id); found.ref != "" || err != nil {
		return found, false, err
	}
	found, err = w.ensure(ctx, "image", packed.ID.Encoded(), func(ref string) error {
		stock, err := w.disk.list(ctx)
		if err != nil {
			return err
		}
		stack, size := docker.Stack{Config: packed.RawConfig, Tag: ref}, int64(0)
		if parent, shared := nearest(stock, diffIDs); shared > 0 {
			stack.Parent, stack.Shared = parent.refs[0], shared
		}
		for n, d := range packed.Layers {
			blob := docker.Blob{Size: d.Size, Open: func() (io.ReadCloser, error) { return packed.Compressed(ctx, n) }}
			if n >= stack.Shared {
				size += sizes[diffIDs[n]]
			} else if lacking {
				blob.Open = nil
			}
			stack.Layers = append(stack.Layers, blob)
		}
		// The layers that are counted on must outlast the making of room.
		beneath := newHolds(w.opts.CacheDir)
		defer beneath.release()
		load := func() error {
			tried = true
			return w.engine.Load(ctx, stack)
		}
		if stack.Parent != "" {
			if err := beneath.add(ctx, stack.Parent); err != nil {
				return err
			}
		}
		if err = w.disk.fit(ctx, size, load); !errors.Is(err, errCrowded) || stack.Parent == "" || lacking {
			return err
		}
		beneath.release()
		for _, diffID := range diffIDs[:stack.Shared] {
			size += sizes[diffID]
		}
		stack.Parent, stack.Shared = "", 0
		return w.disk.fit(ctx, size, load)
	})
	if err == nil && found.id() != id {
		err = fmt.Errorf("the engine made %.19s of the image %.19s", found.id(), id)
	}
	return found, tried, err
}

// nearest returns the smallest image that starts with the most of these layers, and how many those are.
func nearest(stock []*stored, diffIDs []digest.Digest) (best *stored, shared int) {
	for _, s := range stock {
		n := 0
		for n < min(len(s.diffIDs), len(diffIDs)) && s.diffIDs[n] == diffIDs[n] {
			n++
		}
		if n > shared || n > 0 && n == shared && total(s.sizes) < total(best.sizes) {
			best, shared = s, n
		}
	}
	return best, shared
}
