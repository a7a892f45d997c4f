package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"

	"drydock/bench"
	"drydock/cmd/internal/config"
	"drydock/images"
	"drydock/images/bundle"
	"drydock/sandbox/apptainer"
	"drydock/sandbox/judge"
)

// checkApptainerSettings refuses what cannot go with --sandbox apptainer.
func checkApptainerSettings(s *config.Settings) error {
	switch {
	case s.Sandbox != config.Apptainer:
	case s.Bundle == "":
		return usagef("Apptainer runs images that were built elsewhere; give --pack DIR or --bundle PATH, which `drydock pack` and `drydock images export` write on a machine with Docker")
	case s.OCIRuntime != "":
		return usagef("--oci-runtime %s is for Docker, and Apptainer would run without it; leave one of them out", s.OCIRuntime)
	}
	return nil
}

// connectApptainer is connect for a machine that has the bugs' images in a bundle, and no engine.
func (a *app) connectApptainer(ctx context.Context, s *selection, log *slog.Logger) (*harness, error) {
	if err := checkApptainerSettings(&s.Settings); err != nil {
		return nil, err
	}
	opts, err := a.imageOptions(ctx, s, log)
	if err != nil {
		return nil, err
	}
	rt, err := openApptainer(ctx, &s.Settings, opts.Bundle)
	if err != nil {
		return nil, err
	}
	info := rt.Info()
	for _, warning := range info.Warnings {
		a.display.Note("warning: %s", warning)
	}
	opts.Jobs = cmp.Or(s.Jobs, judge.DefaultJobs(info.CPUs, info.Memory, s.Limits()))
	judging := judgeOptions(s, opts.Jobs, log)
	judging.Runtime = config.Apptainer
	j := judge.New(rt, judging)
	builder := images.New(nil, j, opts)
	prepare := func(ctx context.Context, bug *bench.Bug) (*images.Environment, error) {
		if entry := opts.Bundle.Entry(bug.ID); entry != nil && entry.ImageID != "" {
			a.display.Step(bug.ID, "unpacking")
			if err := rt.Unpack(ctx, entry.ImageID.String()); err != nil {
				return nil, err
			}
		}
		return builder.Prepare(ctx, bug)
	}
	return &harness{
		Campaign: a.campaign(s, j, prepare, opts.Jobs, log), judge: j, builder: builder, warnings: info.Warnings, release: rt.Close,
		about: map[string]any{
			"sandbox": config.Apptainer, "version": info.Version, "platform": info.Platform, "cpus": info.CPUs, "memory": info.Memory, "jobs": opts.Jobs,
		},
	}, nil
}

// openApptainer returns a runtime that knows the images of b, which may be nil, by their IDs.
func openApptainer(ctx context.Context, s *config.Settings, b *bundle.Bundle) (rt *apptainer.Runtime, err error) {
	find := func(ctx context.Context, id string) (apptainer.Image, error) {
		i := slices.IndexFunc(b.Entries, func(e *bundle.Entry) bool { return e.ImageID.String() == id })
		if i < 0 {
			return apptainer.Image{}, errors.New("the bundle has no image " + id)
		}
		if theirs, ours := b.Entries[i].Platform, rt.Info().Platform; theirs != ours {
			return apptainer.Image{}, fmt.Errorf("the image of %s is for %s, and this machine is %s; pack it on an engine for %[3]s", b.Entries[i].ID, theirs, ours)
		}
		packed, err := b.Entries[i].Image(ctx)
		if err != nil {
			return apptainer.Image{}, err
		}
		image := apptainer.Image{Env: packed.Config.Config.Env}
		for n, diffID := range packed.Config.RootFS.DiffIDs {
			image.Layers = append(image.Layers, apptainer.Layer{DiffID: diffID, Open: func() (io.ReadCloser, error) { return packed.Layer(ctx, n) }})
		}
		return image, nil
	}
	return apptainer.Open(ctx, apptainer.Options{Program: s.Apptainer, Dir: apptainerDir(s), Find: find})
}

func apptainerDir(s *config.Settings) string {
	return cmp.Or(s.ApptainerDir, filepath.Join(s.CacheDir, config.Apptainer))
}
