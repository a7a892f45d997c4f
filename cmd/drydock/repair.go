package main

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/agents/mutate"
	"drydock/agents/relrepair"
	"drydock/internal/campaign"
	"drydock/internal/config"
	"drydock/internal/report"
	"drydock/internal/runs"
)

var strategies = []agents.Strategy{relrepair.Base, mutate.Strategy}

// noModel stands in the place of the model for a strategy that uses none.
const noModel = "none"

func strategyNames() []string {
	var names []string
	for _, s := range strategies {
		names = append(names, s.Name)
	}
	return names
}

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
	return a.command(cmd, config.Paths|config.Filters|config.Engine|config.Build|config.Judging|config.Model|config.Repair,
		func(ctx context.Context, selectors []string) error { return a.repair(ctx, selectors, f) })
}

// strategyOf returns the strategy that s names, and the names of the models to run it with.
func strategyOf(s *config.Settings) (agents.Strategy, []string, error) {
	i := slices.Index(strategyNames(), strings.ToLower(s.Strategy))
	switch {
	case i < 0:
		return agents.Strategy{}, nil, usagef("there is no strategy %q; choose %s", s.Strategy, strings.Join(strategyNames(), " or "))
	case strategies[i].NeedsModel:
		return strategies[i], s.Models, nil
	}
	return strategies[i], []string{noModel}, nil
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
	return a.outcome(!summary.Complete || len(summary.Models[0].NotAdmitted) == len(r.bugs), unmet)
}

// plan checks the models on their server, and against those that a resumed run began with.
func (a *app) plan(ctx context.Context, r *run) (campaign.Plan, []runs.Model, error) {
	strategy, names, err := strategyOf(&r.Settings)
	plan := campaign.Plan{Strategy: strategy, Settings: agents.Settings{Patches: r.Patches, AllPatches: r.AllPatches, Seed: int64(r.Seed)}}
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
		plan.Models = []agents.Model{nil}
		return plan, []runs.Model{{Name: noModel}}, nil
	}
	var models []runs.Model
	for i, name := range names {
		model, err := llm.Open(ctx, name, llm.Options{
			Temperature: r.Temperature, NumCtx: r.NumCtx, MaxTokens: r.MaxTokens, Think: r.Think,
			Timeout: time.Duration(r.RequestTimeout), Host: r.OllamaHost, Log: r.log,
		})
		if err != nil {
			return plan, nil, err
		}
		info := model.Info()
		if r.resumed && info.Digest != r.Manifest.Models[i].Digest {
			return plan, nil, usagef("the model %s is not the one that the run began with: its digest was %s and is now %s; restore it, or start a new run",
				name, r.Manifest.Models[i].Digest, info.Digest)
		}
		for _, note := range info.Notes {
			a.display.Note("note: %s: %s", name, note)
		}
		raw, err := json.Marshal(info)
		if err != nil {
			return plan, nil, err
		}
		plan.Models, models = append(plan.Models, model), append(models, runs.Model{Name: name, Digest: info.Digest, Info: raw})
	}
	return plan, models, nil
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
