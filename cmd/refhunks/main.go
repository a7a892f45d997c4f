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
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"drydock"
	"drydock/agents"
	"drydock/agents/multifixer"
	"drydock/bench"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/measurement"
	"drydock/cmd/internal/strategies"
)

func main() { measurement.Main(run) }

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
	// harness is nil without containers.
	harness *drydock.Harness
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
	cfg, bugs, err := measurement.Select(ctx, &flags, pflag.Args())
	if err != nil {
		return err
	}
	c.cfg = cfg
	if !*dry {
		if c.harness, err = drydock.Open(ctx, measurement.Options(cfg)); err != nil {
			return err
		}
		defer c.harness.Close()
	}
	totals, failed := map[string]int{}, false
	for _, bug := range bugs {
		row, err := c.check(ctx, bug)
		if err != nil {
			return fmt.Errorf("%s: %w", bug.ID, err)
		}
		totals[row.result]++
		failed = failed || row.failed
		if row.hunks > 0 {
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
	var s agents.Setup
	var recipe *bench.Recipe
	switch {
	case c.harness != nil:
		env, err := c.harness.Prepare(ctx, bug)
		if err != nil {
			return row{}, err
		}
		defer env.Close()
		if !env.Admission.Admitted {
			return row{result: notAdmitted}, nil
		}
		if s.Judge, err = env.Session(); err != nil {
			return row{}, err
		}
		recipe, s.Task.Failures = env.Recipe, env.Admission.Failures
	case bug.Excerpt != nil:
		recipe = bug.Excerpt(ctx)
	default:
		recipe, _ = bug.Recipe(ctx, measurement.NoWorkshop{}) // The bug is then counted as skipped.
	}
	if recipe == nil {
		return row{result: noSource}, ctx.Err()
	}
	return c.feed(ctx, bug, recipe, s)
}

func (c *checker) feed(ctx context.Context, bug *bench.Bug, recipe *bench.Recipe, s agents.Setup) (row, error) {
	recipe.Locations = nil
	task, err := agents.NewTask(bug, recipe, s.Task.Failures)
	if err != nil || len(task.Locations) < 2 {
		return row{result: singleHunk}, err
	}
	model, err := newStandIn(recipe, task.Locations, c.style)
	if err != nil {
		return row{}, err
	}
	s.Task, s.Model = task, model
	s.Settings = agents.Settings{Patches: 1, Seed: int64(c.cfg.Seed), Probe: agents.ProbeSettings{Evidence: new(false)}}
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
