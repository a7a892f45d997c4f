package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"drydock/bench"
	"drydock/cmd/internal/config"
	"drydock/images"
	"drydock/images/bundle"
	"drydock/images/lock"
)

// openBundle opens a bundle that the user named. It stays open until the process ends.
func openBundle(ctx context.Context, path string) (*bundle.Bundle, error) {
	b, err := bundle.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) && !bundle.Exists(path) {
		if _, absent := os.Stat(path); absent != nil {
			return nil, usagef("there is no bundle %s", path)
		}
	}
	return b, err
}

// packedBugs returns those of --bundle, or else those that were imported.
func packedBugs(ctx context.Context, s *config.Settings) ([]*bench.Bug, error) {
	open, path := images.OpenImported, s.CacheDir
	if s.Bundle != "" {
		open, path = openBundle, s.Bundle
	}
	b, err := open(ctx, path)
	if b == nil {
		return nil, err
	}
	return b.Bugs(), nil
}

// imageOptions reads the lock and the bundles that the settings name. The caller sets Jobs.
func (a *app) imageOptions(ctx context.Context, s *selection, log *slog.Logger) (opts images.Options, err error) {
	opts = images.Options{
		CacheDir: s.CacheDir, BaseImage: s.BaseImage, Runtime: map[string]string{}, Network: s.BuildNetwork,
		Edition: s.edition, Readmit: a.readmit, AcceptRebuild: a.acceptRebuild, MaxDisk: s.MaxDisk,
		Conditions: lock.Conditions{Limits: s.Limits(), Runs: s.AdmissionRuns, Timeout: time.Duration(s.Timeout).Seconds()},
		Progress:   a.step, Warn: func(text string) { a.display.Note("warning: %s", text) }, Log: log,
	}
	for language, version := range map[string]string{bench.Python: s.Python, bench.Java: s.JDK} {
		if version != "" {
			opts.Runtime[language] = version
		}
	}
	if s.Lock != "" {
		if opts.Lock, err = readLock(s.Lock); err != nil {
			return opts, usageError{err}
		}
	}
	if s.runDir != "" {
		opts.RunLock, _ = readLock(s.runDir) // Without one, the bugs are admitted again.
	}
	if s.AptSources != "" {
		if opts.AptSources, err = readAptSources(s.AptSources); err != nil {
			return opts, usageError{err}
		}
	}
	if s.Bundle != "" {
		if opts.Bundle, err = openBundle(ctx, s.Bundle); err != nil {
			return opts, err
		}
	}
	opts.Imported, err = images.OpenImported(ctx, s.CacheDir)
	return opts, err
}

// step shows a task's step, and takes the task off the display for an empty one.
func (a *app) step(task, step string) {
	if step == "" {
		a.display.End(task)
		return
	}
	a.display.Step(task, step)
}

// readLock also takes a run's folder for the lock in it.
func readLock(path string) (*lock.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path += "/" + lock.Name
	}
	f, err := lock.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no lock %s; `drydock images lock` writes one", path)
	}
	return f, err
}

func readAptSources(path string) (lines []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the apt sources: %w", err)
	}
	for i, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "deb-src":
		case len(words) >= 3 && words[0] == "deb":
			lines = append(lines, strings.Join(words, " "))
		default:
			return nil, fmt.Errorf("%s:%d is no apt source; write `deb URL RELEASE main`", path, i+1)
		}
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s has no apt source; write `deb URL RELEASE main`", path)
	}
	return lines, nil
}

// emulated returns a warning for each platform, other than the engine's, that the bugs' images are known to have.
func emulated(bugs []*bench.Bug, opts images.Options, engine string) (warnings []string) {
	for _, bug := range bugs {
		var platform string
		for _, b := range []*bundle.Bundle{opts.Imported, opts.Bundle} {
			if e := b.Entry(bug.ID); e != nil {
				platform = e.Platform
			}
		}
		if opts.Lock != nil {
			locked, _ := opts.Lock.Bug(bug.ID)
			platform = locked.Platform
		}
		if warning := images.Emulation(platform, engine); warning != "" && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// keepLock has each environment that is prepared from now on written to the lock in dir.
func (h *harness) keepLock(dir string) {
	journal, prepare, release := lock.NewJournal(dir), h.Prepare, h.release
	h.Prepare = func(ctx context.Context, bug *bench.Bug) (*images.Environment, error) {
		env, err := prepare(ctx, bug)
		if err != nil {
			return nil, err
		}
		f, err := env.Lock(ctx)
		if err == nil {
			err = journal.Add(ctx, f)
		}
		if err != nil {
			return nil, fmt.Errorf("keep the run's lock: %w", err)
		}
		return env, nil
	}
	h.release = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := journal.Flush(ctx); err != nil {
			h.Log.Error("the run's lock is not complete; resume the run to finish it", "error", err)
		}
		return release()
	}
}
