package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"drydock/bench"
	"drydock/images"
	"drydock/sandbox/judge"
)

// A workspace is opened so many times, and a command that does nothing is run so many times each way.
const openings, commands = 9, 50

func (r *rig) measureWorkspaces(ctx context.Context, bugs []*bench.Bug) error {
	return r.withImages(ctx, bugs, func(envs []*images.Environment) error {
		t := table(os.Stdout)
		defer t.Flush()
		fmt.Fprintln(t, "\nbug\tfiles\topen ms\tcommand ms\tdocker exec ms\tdocker exec/command")
		for _, env := range envs {
			open, err := r.timeOpening(ctx, env)
			if err != nil {
				return fmt.Errorf("%s: %w", env.Bug.ID, err)
			}
			own, docker, err := r.timeCommands(ctx, env)
			if err != nil {
				return fmt.Errorf("%s: %w", env.Bug.ID, err)
			}
			fmt.Fprintf(t, "%s\t%d\t%.0f\t%.1f\t%.1f\t%.1f\n", env.Bug.ID, len(env.Recipe.Tree), 1000*open, 1000*own, 1000*docker, docker/own)
		}
		return nil
	})
}

func doNothing(ctx context.Context, w *judge.Workspace) error {
	o, err := w.Do(ctx, judge.Action{Tool: judge.ToolRun, Command: "true"})
	if err == nil && (o.Exit == nil || *o.Exit != 0) {
		err = errors.New(o.String())
	}
	return err
}

// timeOpening returns the median time from a built image to the answer to a first command.
func (r *rig) timeOpening(ctx context.Context, env *images.Environment) (float64, error) {
	var times []float64
	for range openings {
		_, err := r.session(ctx, env, single, func(s *judge.Session) error {
			began := time.Now()
			w := s.Workspace(judge.WorkspaceOptions{})
			defer w.Close()
			err := doNothing(ctx, w)
			times = append(times, time.Since(began).Seconds())
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

// timeCommands alternates the two ways, and returns the median of each.
func (r *rig) timeCommands(ctx context.Context, env *images.Environment) (own, docker float64, err error) {
	id, err := exec.CommandContext(ctx, "docker", "run", "--detach", "--rm", "--network", "none", "--entrypoint", "sleep", env.Ref, "600").Output()
	if err != nil {
		return 0, 0, fmt.Errorf("docker run: %w", err)
	}
	container := strings.TrimSpace(string(id))
	defer exec.Command("docker", "kill", container).Run() //nolint:errcheck // It ends by itself in any case.
	var owns, dockers []float64
	_, err = r.session(ctx, env, single, func(s *judge.Session) error {
		w := s.Workspace(judge.WorkspaceOptions{})
		defer w.Close()
		err := doNothing(ctx, w)
		for n := 0; n < commands && err == nil; n++ {
			began := time.Now()
			err = doNothing(ctx, w)
			between := time.Now()
			err = errors.Join(err, exec.CommandContext(ctx, "docker", "exec", container, "true").Run())
			owns, dockers = append(owns, between.Sub(began).Seconds()), append(dockers, time.Since(between).Seconds())
		}
		return err
	})
	return median(owns), median(dockers), err
}
