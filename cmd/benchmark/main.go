// Command benchmark judges the same candidates with and without the shortcuts, times a project's
// first verdict against the same work by hand, and prints the ratios.
// results/speed.md describes the method.
//
//	make bench BUGS="bugsinpy:tqdm:9 --data bugsinpy=PATH --jobs 2"
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"drydock"
	"drydock/bench"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/measurement"
	"drydock/images"
)

func main() { measurement.Main(run) }

// rig is what every measurement shares.
type rig struct {
	// harness holds the images. Each timed pass opens one of its own, with the same options.
	harness *drydock.Harness
	options drydock.Options
	// candidates is how many are judged for each bug, and samples how many are timed singly.
	candidates, samples int
}

func run(ctx context.Context) error {
	var r rig
	var flags config.Flags
	flags.Register(pflag.CommandLine, config.Paths|config.Engine|config.Build)
	pflag.IntVar(&r.candidates, "candidates", 30, "candidates a bug, the reference fix among them")
	pflag.IntVar(&r.samples, "samples", 9, "candidates a bug whose time to a verdict is measured singly")
	parts := pflag.StringSlice("measure", []string{"first", "judging"}, "what to measure: first (a Python project's first verdict and next bug), judging, rejecting (the quick part of that), workspace")
	pflag.Parse()
	measurements := map[string]func(context.Context, []*bench.Bug) error{
		"first": r.measureFirstVerdicts, "judging": r.measureJudging, "rejecting": r.measureRejecting, "workspace": r.measureWorkspaces,
	}
	for _, part := range *parts {
		if measurements[part] == nil {
			return fmt.Errorf("--measure takes first, judging, rejecting and workspace, not %q", part)
		}
	}
	selectors := pflag.Args()
	if len(selectors) == 0 {
		// The other examples have no fix.
		files, _ := filepath.Glob("examples/*/bug.toml") // The pattern is well formed.
		for _, file := range files {
			selectors = append(selectors, filepath.Dir(file))
		}
	}
	cfg, bugs, err := measurement.Select(ctx, &flags, selectors)
	if err != nil {
		return err
	}
	r.options = measurement.Options(cfg)
	r.options.Progress = progress
	if r.harness, err = drydock.Open(ctx, r.options); err != nil {
		return err
	}
	defer r.harness.Close()
	info := r.harness.Info()
	r.options.Jobs, r.options.Warn = info.Jobs, nil
	fmt.Printf("%s %s, %d cores, %d GiB, --jobs %d\n", info.Product, info.Version, info.CPUs, info.Memory>>30, info.Jobs)

	for _, part := range *parts {
		if err := measurements[part](ctx, bugs); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) measureFirstVerdicts(ctx context.Context, bugs []*bench.Bug) error {
	var all []firstVerdicts
	for _, bug := range bugs {
		if !isPythonProject(bug) {
			continue
		}
		res, err := r.timeFirstVerdicts(ctx, bug)
		if err != nil {
			return fmt.Errorf("%s: %w", bug.ID, err)
		}
		all = append(all, res)
	}
	if len(all) > 0 {
		printFirstVerdicts(os.Stdout, all)
	}
	return nil
}

// withImages builds everything before anything is timed.
func (r *rig) withImages(ctx context.Context, bugs []*bench.Bug, measure func([]*images.Environment) error) error {
	var envs []*images.Environment
	for _, bug := range bugs {
		env, err := r.harness.Prepare(ctx, bug)
		if err != nil {
			return fmt.Errorf("%s: %w", bug.ID, err)
		}
		defer env.Close()
		if !env.Admission.Admitted {
			return fmt.Errorf("%s is not admitted: %s", bug.ID, env.Admission.Reason)
		}
		envs = append(envs, env.Environment)
	}
	return measure(envs)
}

// measureEach returns the results of one way to measure a bug's candidates.
func (r *rig) measureEach(ctx context.Context, bugs []*bench.Bug, measure func(context.Context, *trial) error) (results []*result, err error) {
	err = r.withImages(ctx, bugs, func(envs []*images.Environment) error {
		for _, env := range envs {
			t, err := r.beginTrial(ctx, env)
			if err == nil {
				err = measure(ctx, t)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", env.Bug.ID, err)
			}
			results = append(results, t.result)
		}
		return nil
	})
	return results, err
}

func (r *rig) measureJudging(ctx context.Context, bugs []*bench.Bug) error {
	results, err := r.measureEach(ctx, bugs, r.finishTrial)
	if err != nil {
		return err
	}
	for _, res := range results {
		printBug(os.Stdout, res)
	}
	if printSummary(os.Stdout, results) > 0 {
		err = errors.New("fast and plain disagree on what is plausible")
	}
	return errors.Join(err, checkRejecting(results))
}

func (r *rig) measureRejecting(ctx context.Context, bugs []*bench.Bug) error {
	results, err := r.measureEach(ctx, bugs, func(context.Context, *trial) error { return nil })
	if err != nil {
		return err
	}
	return checkRejecting(results)
}

func checkRejecting(results []*result) error {
	if printRejecting(os.Stdout, results) > 0 {
		return errors.New("screening changes the outcome of a failing candidate")
	}
	return nil
}

func progress(bug, step string) { fmt.Fprintf(os.Stderr, "%s: %s\n", bug, step) }
