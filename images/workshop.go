package images

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"drydock/bench"
	"drydock/internal/store"
	"drydock/internal/tree"
)

// maxJobOutput bounds what a loader's job may hand back.
const maxJobOutput = 1 << 30

// Run implements bench.Workshop.
func (w *work) Run(ctx context.Context, job bench.Job) (tree.Tree, error) {
	files := w.stepFiles("job.sh", tree.Tree{"job": tree.Text(job.Script)})
	key := store.Key(job.Language, job.Runtime, job.Packages, job.Key, job.Script)
	cached := filepath.Join(w.opts.CacheDir, "jobs", key+".tar")
	unlock, err := store.Lock(ctx, filepath.Join(w.opts.CacheDir, "locks", key))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if data, err := os.ReadFile(cached); err == nil {
		if output, err := tree.ReadTar(bytes.NewReader(data), maxJobOutput); err == nil {
			return output, nil
		}
	}

	if err := w.needEngine(job.Name + " needs an image"); err != nil {
		return nil, err
	}
	if job.Inputs != nil {
		inputs, err := job.Inputs(ctx)
		if err != nil {
			return nil, err
		}
		files.Mount("in", inputs)
	}
	parent, err := w.jobToolchain(ctx, job)
	if err == nil {
		parent, err = w.withPackages(ctx, parent, job.Packages)
	}
	if err != nil {
		return nil, err
	}
	var output tree.Tree
	// KEEP matches nothing: the job makes no layer.
	err = w.run(ctx, job.Name, parent, files, map[string]string{"KEEP": "/"}, []string{"tar", "-C", "/out", "-cf", "-", "."},
		func(r io.Reader) (err error) {
			output, err = tree.ReadTar(r, maxJobOutput)
			return err
		})
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	if err := output.WriteTar(&archive); err != nil {
		return nil, fmt.Errorf("%s: %w", job.Name, err)
	}
	return output, store.Write(cached, archive.Bytes())
}

// jobToolchain prefers the locked toolchain, which the rebuild will need anyway. Any other
// will do, since what a job makes is checked against the lock.
func (w *work) jobToolchain(ctx context.Context, job bench.Job) (image, error) {
	if p := w.under; p != nil && p.Language == job.Language && p.Runtime == job.Runtime && p.Platform == w.engine.Info().Platform {
		locked := *w
		locked.pin = p
		if found, err := locked.toolchain(ctx, job.Language, job.Runtime); err == nil {
			return found, nil
		}
	}
	return w.toolchain(ctx, job.Language, job.Runtime)
}
