// Command refhunks feeds each bug's reference fix, hunk by hunk, through the strategy
// multi, to show that the machinery can assemble real fixes. It measures no model.
//
// The fix is held by a stand-in for the model. The strategy gets what it gets in any
// run, and so learns each hunk only from the reply to a Proposer's prompt.
//
//	go run ./cmd/refhunks bugsinpy:tqdm defects4j:Csv --no-containers
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"drydock/agents"
	"drydock/agents/multifixer"
	"drydock/bench"
	"drydock/bench/catalog"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/strategies"
	"drydock/images"
	"drydock/sandbox/docker"
	"drydock/sandbox/judge"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "refhunks:", err)
		os.Exit(1)
	}
}

// What can become of a bug, beside the outcome of its patch.
const (
	identical  = "the same bytes"
	sameSyntax = "the same syntax tree"
	differs    = "DIFFERENT"
	// These are not tried.
	singleHunk  = "skipped: one hunk"
	noSource    = "skipped: source not at hand"
	notAdmitted = "skipped: not admitted"
)

type checker struct {
	cfg     *config.Config
	verbose bool
	style   string
	// builder and judge are nil without containers.
	builder *images.Builder
	judge   *judge.Judge
}

func run(ctx context.Context) error {
	var c checker
	var flags config.Flags
	flags.Register(pflag.CommandLine, config.Paths|config.Filters|config.Engine|config.Build|config.Judging|config.Repair)
	dry := pflag.Bool("no-containers", false, "only compare the assembled files with the fixed ones")
	pflag.BoolVarP(&c.verbose, "verbose", "v", false, "print each assembled patch that differs from its fix")
	pflag.StringVar(&c.style, "style", "bare", "write replies in this `STYLE`: "+strings.Join(slices.Sorted(maps.Keys(styles)), ", "))
	pflag.Parse()
	if styles[c.style] == nil {
		return fmt.Errorf("there is no style %q; see --help", c.style)
	}
	cfg, err := config.Load(config.Sources{Flags: &flags, Environ: os.Environ(), Dir: ".", Trees: config.Trees(pflag.Args())})
	if c.cfg = cfg; err != nil {
		return err
	}
	bugs, err := catalog.New(catalog.Options{Data: cfg.Data, Repos: cfg.Repos, CacheDir: cfg.CacheDir, Overrides: cfg.Overrides, Filter: cfg.Filter()}).Select(ctx, pflag.Args())
	if err != nil {
		return err
	}
	if !*dry {
		engine, err := docker.Connect(ctx, docker.Options{OCIRuntime: cfg.OCIRuntime})
		if err != nil {
			return err
		}
		defer engine.Close()
		c.judge = judge.New(engine, judge.Options{
			Limits: cfg.Limits(), Jobs: 1, CacheDir: cfg.CacheDir, NoCache: true, AdmissionRuns: cfg.AdmissionRuns, Runtime: cfg.OCIRuntime,
		})
		defer c.judge.Close()
		c.builder = images.New(engine, c.judge, images.Options{CacheDir: cfg.CacheDir, BaseImage: cfg.BaseImage, Jobs: 1, Network: cfg.BuildNetwork})
	}
	totals, failed := map[string]int{}, false
	for _, bug := range bugs {
		row, err := c.check(ctx, bug)
		if err != nil {
			return fmt.Errorf("%s: %w", bug.ID, err)
		}
		totals[row.result]++
		if failed = failed || row.failed; row.hunks > 0 {
			fmt.Printf("%-34s hunks %3d  files %2d  %s\n", bug.ID, row.hunks, row.files, row.result)
		}
	}
	fmt.Println()
	for _, result := range slices.Sorted(maps.Keys(totals)) {
		fmt.Printf("%5d  %s\n", totals[result], result)
	}
	if failed {
		return errors.New("some fixes did not come through")
	}
	return nil
}

type row struct {
	hunks, files int
	result       string
	failed       bool
}

func (c *checker) check(ctx context.Context, bug *bench.Bug) (row, error) {
	if bug.Problem != "" || bug.Size == nil {
		return row{result: noSource}, nil
	}
	if size, err := bug.Size(); err == nil && size.Hunks < 2 {
		return row{result: singleHunk}, nil
	}
	s := agents.Setup{Settings: agents.Settings{Patches: 1, Seed: int64(c.cfg.Seed), Probe: agents.ProbeSettings{Evidence: new(false)}}}
	var recipe *bench.Recipe
	switch {
	case c.builder != nil:
		env, err := c.builder.Prepare(ctx, bug)
		if err != nil {
			return row{}, err
		}
		if env.Untested || !env.Admission.Admitted {
			return row{result: notAdmitted}, nil
		}
		session := c.judge.Open(env.Subject, env.Admission)
		defer session.Close()
		recipe, s.Judge, s.Task.Failures = env.Recipe, session, env.Admission.Failures
	case bug.Excerpt != nil:
		recipe = bug.Excerpt(ctx)
	default:
		recipe, _ = bug.Recipe(ctx, noWorkshop{}) // The bug is then counted as skipped.
	}
	if recipe == nil {
		return row{result: noSource}, ctx.Err()
	}
	return c.feed(ctx, bug, recipe, s)
}

func (c *checker) feed(ctx context.Context, bug *bench.Bug, recipe *bench.Recipe, s agents.Setup) (row, error) {
	recipe.Locations = nil
	locations, fromFix, err := recipe.Suspects()
	if err != nil || len(locations) < 2 {
		return row{result: singleHunk}, err
	}
	model, err := newStandIn(recipe, locations, c.style)
	if err != nil {
		return row{}, err
	}
	s.Model = model
	s.Task.Bug, s.Task.Language, s.Task.Tree, s.Task.Locations, s.Task.FromFix = bug.ID, bug.Language, recipe.Tree, locations, fromFix
	options := strategies.Find[*multifixer.Settings](c.cfg.Strategies).Options
	options.Without, options.Proposers = []string{"analysis"}, []string{"0"}
	strategy, err := multifixer.New(options, nil)
	if err != nil {
		return row{}, err
	}
	result, err := agents.Run(ctx, strategy, s)
	if err != nil {
		return row{}, err
	}
	patch := result.Candidates[0]
	r := row{hunks: model.hunks, files: len(model.fixed), result: model.compare(patch.Diff)}
	if r.failed = r.result == differs; r.result != identical && c.verbose {
		fmt.Print(model.rest(patch.Diff))
	}
	if s.Judge != nil {
		r.result, r.failed = cmp.Or(patch.Outcome, "no patch")+", "+r.result, r.failed || !result.Repaired
	}
	return r, nil
}

type noWorkshop struct{}

func (noWorkshop) Run(context.Context, bench.Job) (files, error) {
	return nil, errors.New("no containers")
}
