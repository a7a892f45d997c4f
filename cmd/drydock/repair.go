package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drydock/agents"
	"drydock/cmd/internal/campaign"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report"
	"drydock/cmd/internal/runs"
	"drydock/internal/clean"
)

// repairFlags are those of repair that are no settings.
type repairFlags struct {
	runFlags
	replay string
	apply  applier
}

func (a *app) repairCommand() *cobra.Command {
	var f repairFlags
	cmd := &cobra.Command{
		Use:   "repair BUGS...",
		Short: "Propose patches with a model or by mutation, and judge them",
		Long: `Propose patches for each bug and judge each in a container, until one is plausible.
A repair is printed, and kept in the run's folder. Only --apply writes to a project.

  base                 a model rewrites the faulty function (the default)
  sig, snip, pipeline  the same, with code retrieved from the project
  multi                an analysis, and then a patch hunk by hunk
  infill               a small model fills in a hidden line
  agent                a model reads, edits and runs code
  mutate               small edits, with no model
  exec:COMMAND         a program of your own`,
		Example: `  drydock repair ./my-project --model qwen3-coder:30b --strategy agent --apply
  drydock repair bugsinpy -n 20 --strategy multi --model devstral --model gpt-5-mini@openai`,
	}
	f.register(cmd.Flags())
	f.apply.register(cmd.Flags())
	cmd.Flags().StringVar(&f.replay, "replay", "", "do the `RUN` in that folder again from its stored replies, and judge every patch afresh")
	cmd.Flags().BoolVar(&a.check, "check", false, "exit 3 if some bug is not repaired; in a replay, if some verdict differs")
	return a.command(cmd, config.Paths|config.Filters|config.Engine|config.Build|config.Judging|config.Model|config.Repair|config.Analysis,
		func(ctx context.Context, selectors []string) error { return a.repair(ctx, selectors, &f) })
}

// folderName gives the start of a new run's folder name.
func folderName(s *config.Settings) ([]string, error) {
	strategy, names, err := strategyOf(s)
	name, _, _ := strings.Cut(strategy.Name, ":")
	if s.Replay != "" {
		name = "replay-" + name
	}
	return []string{name, strings.Join(names, "+")}, err
}

func (a *app) repair(ctx context.Context, selectors []string, f *repairFlags) (err error) {
	if f.replay != "" {
		if selectors, err = a.beginReplay(f.replay, f.runFlags, selectors); err != nil {
			return err
		}
	}
	r, err := a.openRun(ctx, "repair", f.runFlags, selectors, folderName)
	if err != nil {
		return err
	}
	defer r.close()
	if err := f.apply.check(r); err != nil {
		return err
	}
	plan, models, err := a.plan(ctx, r)
	if err != nil {
		return err
	}
	// A replay checks the original's verdicts, and so gives each patch a container.
	r.Screen = !r.NoScreen && plan.Replay == nil
	h, err := a.start(ctx, r, runs.Manifest{Strategy: plan.Strategy.Name, Models: models, Budget: plan.Budget()})
	if err != nil {
		return err
	}
	defer h.close()
	if _, isProgram := r.Command(); isProgram && plan.Replay == nil {
		a.resumeCommand += " --strategy " + clean.ShellWord(r.Strategy)
	}
	if !r.resumed && plan.Replay == nil {
		if err := markOwn(r); err != nil {
			return err
		}
	}
	plan.Settings.Jobs = h.Jobs
	var replay report.Replay
	err = h.Repair(ctx, plan, func(result campaign.Repaired) error {
		replay.Add(result.Result)
		if err := a.printRepair(r, result); err != nil {
			return err
		}
		f.apply.apply(ctx, a, r, result)
		return nil
	})
	summary, err := a.finish(r, err, func(s runs.Summary) string {
		if plan.Replay != nil {
			return report.Repairs(s) + report.Stages(s) + replay.Text()
		}
		return report.Repairs(s) + report.Stages(s) + report.NextSteps(s)
	})
	if err = cmp.Or(err, f.apply.err); err != nil {
		return err
	}
	unmet := slices.ContainsFunc(summary.Models, func(t runs.Totals) bool { return t.Repaired < t.Selected })
	if plan.Replay != nil {
		unmet = replay.Differs()
	}
	return a.outcome(!summary.Complete || len(h.Bugs) > 0 && len(summary.Models[0].NotAdmitted) == len(h.Bugs), unmet)
}

// plan checks the models on their servers, and against those that a resumed run began with.
func (a *app) plan(ctx context.Context, r *run) (plan campaign.Plan, models []runs.Model, err error) {
	strategy, names, err := strategyOf(&r.Settings)
	if err != nil {
		return plan, nil, err
	}
	plan = campaign.Plan{Strategy: strategy, CacheDir: r.CacheDir, ShowHiddenTests: r.ShowHiddenTests, Settings: agents.Settings{
		Patches: r.Patches, Tokens: r.TokenBudget, Time: time.Duration(r.TimeBudget), AllPatches: r.AllPatches,
		Seed: int64(r.Seed), Probe: r.Probing(),
	}}
	_, isProgram := r.Command()
	switch {
	case r.resumed && len(names) != len(r.Manifest.Models):
		return plan, nil, usagef("the run's settings and its models disagree; restore its run.json, or start a new run")
	case r.Replay != "":
		if models, err = planReplay(r, &plan); err == nil && len(models) != len(names) {
			err = usagef("the settings and the models of the run in %s disagree; get a whole copy of its run.json", r.Replay)
		}
		return plan, models, err
	case isProgram:
		dir, err := a.programDir(r)
		if err == nil {
			plan.Strategy, err = programStrategy(&r.Settings, dir)
		}
		if err != nil {
			return plan, nil, err
		}
	case !strategy.NeedsModel && a.flags.Has("model"):
		a.display.Note("note: the strategy %s uses no model, so --model is ignored", strategy.Name)
	}
	models, err = a.openModels(ctx, r, &plan, names)
	return plan, models, err
}

// repairLine is a line of `repair --json`. Its Patch, a whole path or null, hides the result's.
type repairLine struct {
	runs.Result
	Candidates int     `json:"candidates"`
	Patch      *string `json:"patch"`
	Run        string  `json:"run"`
	File       string  `json:"file"`
}

func (a *app) printRepair(r *run, result campaign.Repaired) error {
	if a.json {
		line := repairLine{Result: result.Result, Candidates: result.Candidates(), Run: r.Dir, File: result.Slot.ResultPath()}
		if result.Repaired {
			line.Patch = new(result.Slot.PatchPath())
		}
		return a.out.line(line)
	}
	text, err := report.Repair(result.Result, result.Slot, len(r.Manifest.Models) > 1, a.verbose)
	if err != nil {
		return err
	}
	return a.out.text(text)
}
