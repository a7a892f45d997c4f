package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/docker/go-units"

	"drydock/bench"
	"drydock/cmd/internal/campaign"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report"
	"drydock/images"
	"drydock/internal/store"
	"drydock/sandbox/docker"
	"drydock/sandbox/judge"
)

// The free space below which work is not begun, as it would soon fail.
const (
	leastForRun    = 256 << 10
	leastForCache  = 32 << 20
	leastForEngine = 256 << 20
)

// harness is the engine with what builds and judges on it.
type harness struct {
	campaign.Campaign
	judge   *judge.Judge
	builder *images.Builder
	// warnings say what the sandbox cannot enforce, and about describes it in run.json.
	warnings []string
	about    map[string]any
	release  func() error
}

// connect checks the engine and the disks, and sweeps what dead processes left.
func (a *app) connect(ctx context.Context, s *selection, log *slog.Logger) (*harness, error) {
	if err := checkCache(s.CacheDir); err != nil {
		return nil, err
	}
	if s.Sandbox == config.Apptainer {
		return a.connectApptainer(ctx, s, log)
	}
	return a.connectDocker(ctx, s, log)
}

func (a *app) connectDocker(ctx context.Context, s *selection, log *slog.Logger) (*harness, error) {
	// A mistake in these shows before any trouble with the engine.
	opts, err := a.imageOptions(ctx, s, log)
	if err != nil {
		return nil, err
	}
	engine, err := docker.Connect(ctx, docker.Options{OCIRuntime: s.OCIRuntime})
	if err != nil {
		return nil, err
	}
	info := engine.Info()
	for _, warning := range info.Warnings {
		a.display.Note("warning: %s", warning)
	}
	// Sweeping comes first, as it may free the space that is asked for next.
	switch removed, err := engine.Sweep(ctx); {
	case err != nil && ctx.Err() == nil:
		a.display.Note("warning: what an earlier run left behind could not be removed: %v", err)
	case removed > 0:
		a.display.Note("Removed %s of a run that was killed.", report.Count(removed, "leftover"))
	}
	if root := engineRoot(info); root != "" && !a.freesSpace {
		if err := needSpace(root, "the engine's images", leastForEngine); err != nil {
			return nil, errors.Join(err, engine.Close())
		}
	}
	jobs := cmp.Or(s.Jobs, judge.DefaultJobs(info.CPUs, info.Memory, s.Limits()))
	j := judge.New(engine, judgeOptions(s, jobs, log))
	opts.Jobs = jobs
	builder := images.New(engine, j, opts)
	return &harness{
		Campaign: a.campaign(s, j, builder.Prepare, jobs, log), judge: j, builder: builder, release: engine.Close,
		warnings: slices.Concat(info.Warnings, emulated(s.bugs, opts, info.Platform)),
		about: map[string]any{
			"version": info.Version, "platform": info.Platform, "storage_driver": info.StorageDriver,
			"cpus": info.CPUs, "memory": info.Memory, "rootless": info.Rootless, "jobs": jobs,
		},
	}, nil
}

func judgeOptions(s *selection, jobs int, log *slog.Logger) judge.Options {
	return judge.Options{
		Limits: s.Limits(), Timeout: time.Duration(s.Timeout), Jobs: jobs, CacheDir: s.CacheDir,
		NoCache: s.NoCache, Plain: s.Plain, IgnoreTestEdits: s.IgnoreTestEdits, AdmissionRuns: s.AdmissionRuns,
		Runtime: s.OCIRuntime, Log: log,
	}
}

func (a *app) campaign(s *selection, j *judge.Judge, prepare func(context.Context, *bench.Bug) (*images.Environment, error), jobs int, log *slog.Logger) campaign.Campaign {
	return campaign.Campaign{
		Bugs: s.bugs, Prepare: prepare, Jobs: jobs, Progress: a.display, Log: log, Frugal: s.MaxDisk > 0,
		Open: func(env *images.Environment) campaign.Session { return j.Open(env.Subject, env.Admission) },
	}
}

// close waits until every container is gone. A fault in that changes no result.
func (h *harness) close() {
	if err := errors.Join(h.judge.Close(), h.release()); err != nil {
		h.Log.Debug("clean up", "error", err)
	}
}

// engineRoot returns the folder of the engine's images, if it is on this machine.
func engineRoot(info docker.Info) string {
	if _, err := os.Stat(info.RootDir); err != nil || !info.Local {
		return ""
	}
	return info.RootDir
}

func checkCache(dir string) error {
	if err := needSpace(dir, "the cache", leastForCache); err != nil {
		return err
	}
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		var f *os.File
		if f, err = os.CreateTemp(dir, store.TempPrefix+"*"); err == nil {
			err = errors.Join(f.Close(), os.Remove(f.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write to the cache (%w); name another folder in DRYDOCK_CACHE_DIR", err)
	}
	return nil
}

// needSpace passes where the free space cannot be told: a write will then show it.
func needSpace(dir, purpose string, least uint64) error {
	if free, err := store.Free(dir); err == nil && free < least {
		return fmt.Errorf("%w: %s has %s free for %s, and needs at least %s; free some space and try again",
			store.ErrDiskFull, dir, units.BytesSize(float64(free)), purpose, units.BytesSize(float64(least)))
	}
	return nil
}
