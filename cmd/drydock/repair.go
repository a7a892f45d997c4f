package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drydock/agents"
	"drydock/internal/campaign"
	"drydock/internal/config"
	"drydock/internal/report"
	"drydock/internal/runs"
)

func (a *app) repairCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "repair BUGS...",
		Short: "Propose patches with a model or by mutation, and judge them",
		Long: `Propose patches for each bug and judge each in a container, until one is plausible.
The strategy base asks an Ollama model to rewrite the faulty function. The strategy
mutate makes small edits at the suspect lines, and needs no model. A project's own
folder is never written to: a repair is printed, and kept in the run's folder.`,
		Example: `  drydock repair ./my-project --model qwen3-coder:30b --patches 5
  drydock repair bugsinpy -n 20 --model qwen3-coder:30b --model devstral
  drydock repair defects4j:Csv --strategy mutate
  drydock repair --resume results/mutate_none_20260101-120000`,
	}
	f.register(cmd.Flags())
	cmd.Flags().BoolVar(&a.check, "check", false, "exit 3 if some bug is not repaired")
	return a.command(cmd, config.Paths|config.Filters|config.Engine|config.Build|config.Judging|config.Model|config.Repair|config.Analysis,
		func(ctx context.Context, selectors []string) error { return a.repair(ctx, selectors, f) })
}

func (a *app) repair(ctx context.Context, selectors []string, f runFlags) error {
	r, err := a.openRun(ctx, "repair", f, selectors, func(s *config.Settings) ([]string, error) {
		strategy, names, err := strategyOf(s)
		return []string{strategy.Name, strings.Join(names, "+")}, err
	})
	if err != nil {
		return err
	}
	defer r.close()
	plan, models, err := a.plan(ctx, r)
	if err != nil {
		return err
	}
	h, err := a.start(ctx, r, runs.Manifest{Strategy: plan.Strategy.Name, Models: models})
	if err != nil {
		return err
	}
	defer h.close()
	plan.Settings.Jobs = h.Jobs
	err = h.Repair(ctx, plan, func(result campaign.Repaired) error { return a.printRepair(r, result) })
	summary, err := a.finish(r, err, report.Repairs)
	if err != nil {
		return err
	}
	unmet := slices.ContainsFunc(summary.Models, func(t runs.Totals) bool { return t.Repaired < t.Selected })
	return a.outcome(!summary.Complete || len(h.Bugs) > 0 && len(summary.Models[0].NotAdmitted) == len(h.Bugs), unmet)
}

// plan checks the models on their server, and against those that a resumed run began with.
func (a *app) plan(ctx context.Context, r *run) (campaign.Plan, []runs.Model, error) {
	strategy, names, err := strategyOf(&r.Settings)
	plan := campaign.Plan{Strategy: strategy, CacheDir: r.CacheDir, Settings: agents.Settings{
		Patches: r.Patches, Tokens: r.TokenBudget, Time: time.Duration(r.TimeBudget), AllPatches: r.AllPatches, Seed: int64(r.Seed),
		Probe: r.Probing(),
	}}
	if err != nil {
		return plan, nil, err
	}
	if r.resumed && len(names) != len(r.Manifest.Models) {
		return plan, nil, usagef("the run's settings and its models disagree; restore its run.json, or start a new run")
	}
	if !strategy.NeedsModel {
		if a.flags.Has("model") {
			a.display.Note("note: the strategy %s uses no model, so --model is ignored", strategy.Name)
		}
		plan.Models = []agents.Peer{{}}
		return plan, []runs.Model{{Name: noModel}}, nil
	}
	models, err := a.openModels(ctx, r, &plan, names)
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
