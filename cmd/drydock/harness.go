package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"drydock"
	"drydock/bench"
	"drydock/cmd/internal/campaign"
	"drydock/images"
	"drydock/images/lock"
)

// harness is a drydock.Harness with a campaign over the selected bugs.
type harness struct {
	campaign.Campaign
	*drydock.Harness
	// journal is the lock of the run, if there is a run.
	journal *lock.Journal
}

// harnessOptions returns those of the settings, with the display for all that is said.
func (a *app) harnessOptions(s *selection) drydock.Options {
	opts := s.Harness()
	opts.Edition, opts.Run = s.edition, s.runDir
	opts.Readmit, opts.Log = a.readmit, a.logger(nil)
	opts.Warn = func(text string) { a.display.Note("warning: %s", text) }
	opts.Note = func(text string) { a.display.Note("%s", text) }
	opts.Progress = a.step
	return opts
}

// connect opens a harness that follows the settings, as far as adjust leaves them.
func (a *app) connect(ctx context.Context, s *selection, adjust ...func(*drydock.Options)) (*harness, error) {
	opts := a.harnessOptions(s)
	for _, change := range adjust {
		change(&opts)
	}
	opened, err := drydock.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	h := &harness{Harness: opened}
	h.Campaign = campaign.Campaign{
		Bugs: s.bugs, Jobs: opened.Info().Jobs, Progress: a.display, Log: opts.Log, DiskIsLimited: opts.MaxDisk > 0,
		Prepare: h.prepare,
		Open:    func(env *images.Environment) campaign.Session { return h.Judge().Open(env.Subject, env.Admission) },
	}
	return h, nil
}

// acceptRebuild goes on with a rebuilt image that is not the locked one, and admits it afresh.
func acceptRebuild(opts *drydock.Options) { opts.AcceptRebuild = true }

// onDocker is for the commands that work on an engine's images, whatever the sandbox is.
func onDocker(opts *drydock.Options) { opts.Sandbox = drydock.Docker }

func logTo(log *slog.Logger) func(*drydock.Options) {
	return func(opts *drydock.Options) { opts.Log = log }
}

// prepare returns a bug's environment, whose image is kept until ctx ends, and adds it to the run's lock.
func (h *harness) prepare(ctx context.Context, bug *bench.Bug) (*images.Environment, error) {
	env, err := h.Images().Prepare(ctx, bug)
	if err != nil || h.journal == nil {
		return env, err
	}
	locked, err := env.Lock(ctx)
	if err == nil {
		err = h.journal.Add(ctx, locked)
	}
	if err != nil {
		return nil, fmt.Errorf("keep the run's lock: %w", err)
	}
	return env, nil
}

// close completes the run's lock, and waits until every container is gone. A fault in that changes no result.
func (h *harness) close() {
	if h.journal != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := h.journal.Flush(ctx); err != nil {
			h.Log.Error("the run's lock is not complete; resume the run to finish it", "error", err)
		}
	}
	if err := h.Close(); err != nil {
		h.Log.Debug("clean up", "error", err)
	}
}

// about describes the runtime in run.json.
func (h *harness) about() map[string]any {
	info := h.Info()
	about := map[string]any{"version": info.Version, "platform": info.Platform, "cpus": info.CPUs, "memory": info.Memory, "jobs": info.Jobs}
	if info.Product == "Apptainer" {
		about["sandbox"] = drydock.Apptainer
	} else {
		about["storage_driver"], about["rootless"] = info.StorageDriver, info.Rootless
	}
	return about
}

// step shows a task's step, and takes the task off the display for an empty one.
func (a *app) step(task, step string) {
	if step == "" {
		a.display.End(task)
		return
	}
	a.display.Step(task, step)
}
