package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"drydock/images/bundle"
	"drydock/internal/store"
)

// exportBatch is how many images are read from the engine at once. It writes them all
// to its own disk first, but each shared layer only once.
const exportBatch = 16

// Exporter writes environments to a bundle. It is safe for concurrent use.
type Exporter struct {
	builder *Builder
	to      *bundle.Writer

	mu      sync.Mutex
	waiting []parcel
}

// parcel is a bug that is ready to be written.
type parcel struct {
	record *bundle.Record
	image  image
	holds  *holds
}

// Exporter returns one that writes to a bundle. Call Flush before closing that.
func (b *Builder) Exporter(to *bundle.Writer) *Exporter { return &Exporter{builder: b, to: to} }

// Add has an environment written, now or with later ones. Call it before the context
// that the environment was prepared in ends.
func (x *Exporter) Add(ctx context.Context, env *Environment) error {
	locked, err := env.Lock(ctx)
	if err != nil {
		return err
	}
	p := parcel{image: env.image, holds: newHolds(x.builder.opts.CacheDir)}
	if p.record, err = bundle.NewRecord(env.Bug, env.Recipe, locked); err != nil {
		return err
	}
	if p.image.ref != "" {
		if err := p.holds.add(ctx, p.image.ref); err != nil {
			return err
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	// Under a budget, an image that waited would keep the next one out.
	if x.waiting = append(x.waiting, p); len(x.waiting) < exportBatch && x.builder.opts.MaxDisk == 0 {
		return nil
	}
	return x.write(ctx)
}

// Flush writes the environments that are still waiting.
func (x *Exporter) Flush(ctx context.Context) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.write(ctx)
}

func (x *Exporter) write(ctx context.Context) error {
	batch := x.waiting
	x.waiting = nil
	var refs []string
	lacking := map[digest.Digest]bool{}
	for _, p := range batch {
		defer p.holds.release()
		before := len(lacking)
		for _, diffID := range p.image.config.RootFS.DiffIDs {
			if lacks, err := x.to.Lacks(ctx, diffID); err != nil {
				return err
			} else if lacks {
				lacking[diffID] = true
			}
		}
		if len(lacking) > before {
			refs = append(refs, p.image.ref)
		}
	}
	if len(refs) > 0 {
		const task = "layers"
		count, total := 0, len(lacking)
		defer x.builder.report(task, "")
		x.builder.report(task, "reading them from the engine")
		err := x.builder.saveLayers(ctx, refs, func(diffID digest.Digest) bool {
			wanted := lacking[diffID]
			if delete(lacking, diffID); wanted {
				count++
				x.builder.report(task, fmt.Sprintf("compressing %d of %d", count, total))
			}
			return wanted
		}, func(diffID digest.Digest, archive io.Reader) error { return x.to.AddLayer(ctx, diffID, archive) }, max(x.builder.opts.Jobs, 1))
		if err != nil {
			return err
		}
		if len(lacking) > 0 {
			return fmt.Errorf("the engine did not give back the layer %s as it got it; remove the image with `drydock images prune`, and build it again",
				slices.Sorted(maps.Keys(lacking))[0])
		}
	}
	for _, p := range batch {
		var config []byte
		if p.image.ref != "" {
			config = p.image.canonical()
		}
		if err := x.to.Add(ctx, p.record, config); err != nil {
			return err
		}
	}
	return nil
}

// saveLayers reads images from the engine, and hands each layer that is wanted to use,
// up to jobs of them at once.
func (b *Builder) saveLayers(ctx context.Context, refs []string, wanted func(digest.Digest) bool, use func(digest.Digest, io.Reader) error, jobs int) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(jobs)
	err := b.engine.Save(ctx, refs, func(content io.Reader) error {
		file, err := store.Spool(b.opts.CacheDir)
		if err != nil {
			return err
		}
		sum := digest.Canonical.Digester()
		size, err := io.Copy(io.MultiWriter(file, sum.Hash()), content)
		if err != nil || !wanted(sum.Digest()) {
			return store.Explain(errors.Join(err, file.Close()))
		}
		g.Go(func() error {
			defer file.Close()
			return use(sum.Digest(), io.NewSectionReader(file, 0, size))
		})
		return nil
	})
	if failure := g.Wait(); failure != nil {
		return failure
	}
	return err
}
