// Command benchmark judges the same candidates with and without the shortcuts, and
// prints the ratios. docs/performance.md describes the method.
//
//	make bench BUGS="bugsinpy:tqdm:9 --data bugsinpy=PATH --jobs 2"
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/spf13/pflag"

	"drydock/bench"
	"drydock/bench/catalog"
	"drydock/cmd/internal/config"
	"drydock/images"
	"drydock/sandbox/docker"
	"drydock/sandbox/judge"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

// rig is what every measurement shares.
type rig struct {
	engine  *docker.Engine
	options judge.Options
	// candidates is how many are judged for each bug, and samples how many are timed singly.
	candidates, samples int
}

func run(ctx context.Context) error {
	var r rig
	var flags config.Flags
	flags.Register(pflag.CommandLine, config.Paths|config.Engine|config.Build)
	pflag.IntVar(&r.candidates, "candidates", 30, "candidates a bug, the reference fix among them")
	pflag.IntVar(&r.samples, "samples", 9, "candidates a bug whose time to a verdict is measured singly")
	pflag.Parse()
	selectors := pflag.Args()
	if len(selectors) == 0 {
		selectors, _ = filepath.Glob("examples/*") // The pattern is well formed.
	}
	cfg, err := config.Load(config.Sources{Flags: &flags, Environ: os.Environ(), Dir: ".", Trees: config.Trees(selectors)})
	if err != nil {
		return err
	}
	bugs, err := catalog.New(catalog.Options{Data: cfg.Data, Repos: cfg.Repos, CacheDir: cfg.CacheDir, Overrides: cfg.Overrides}).Select(ctx, selectors)
	if err != nil {
		return err
	}
	if r.engine, err = docker.Connect(ctx, docker.Options{OCIRuntime: cfg.OCIRuntime}); err != nil {
		return err
	}
	defer r.engine.Close()
	info := r.engine.Info()
	r.options = judge.Options{
		Limits: cfg.Limits(), Jobs: cmp.Or(cfg.Jobs, judge.DefaultJobs(info.CPUs, info.Memory, cfg.Limits())),
		CacheDir: cfg.CacheDir, NoCache: true, AdmissionRuns: cfg.AdmissionRuns, Runtime: cfg.OCIRuntime,
	}
	fmt.Printf("%s %s, %d cores, %d GiB, --jobs %d\n", info.Product, info.Version, info.CPUs, info.Memory>>30, r.options.Jobs)

	// Everything is built before anything is timed.
	envs, err := r.prepare(ctx, cfg, bugs)
	if err != nil {
		return err
	}
	var results []*result
	for _, env := range envs {
		res, err := r.measure(ctx, env)
		if err != nil {
			return fmt.Errorf("%s: %w", env.Bug.ID, err)
		}
		printBug(os.Stdout, res)
		results = append(results, res)
	}
	if printSummary(os.Stdout, results) > 0 {
		return errors.New("fast and plain disagree on what is plausible")
	}
	return nil
}

func (r *rig) prepare(ctx context.Context, cfg *config.Config, bugs []*bench.Bug) ([]*images.Environment, error) {
	j := judge.New(r.engine, r.options)
	defer j.Close()
	builder := images.New(r.engine, j, images.Options{
		CacheDir: cfg.CacheDir, BaseImage: cfg.BaseImage, Jobs: r.options.Jobs, Network: cfg.BuildNetwork,
		Runtime: map[string]string{bench.Python: cfg.Python, bench.Java: cfg.JDK}, Progress: progress,
	})
	var envs []*images.Environment
	for _, bug := range bugs {
		env, err := builder.Prepare(ctx, bug)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", bug.ID, err)
		}
		if !env.Admission.Admitted {
			return nil, fmt.Errorf("%s is not admitted: %s", bug.ID, env.Admission.Reason)
		}
		envs = append(envs, env)
	}
	return envs, nil
}

func progress(bug, step string) { fmt.Fprintf(os.Stderr, "%s: %s\n", bug, step) }
