// Command recall measures SigRepair's retrieval: where a reference fix calls a function
// of the project that the faulty code did not, is that function among the signatures
// shown? results/repairs.md describes the method.
//
//	go run ./cmd/recall bugsinpy:thefuck [--run RUN]
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/pflag"

	"drydock"
	"drydock/agents"
	"drydock/agents/llm"
	"drydock/agents/relrepair"
	"drydock/bench"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/measurement"
	"drydock/cmd/internal/runs"
	"drydock/cmd/internal/strategies"
)

func main() { measurement.Main(run) }

func run(ctx context.Context) error {
	var flags config.Flags
	flags.Register(pflag.CommandLine, config.Paths|config.Model|config.Repair)
	runDir := pflag.String("run", "", "take the queries that a model wrote in this `RUN` of sig or pipeline (default: the faulty code is the query)")
	listOnly := pflag.Bool("list", false, "only list the functions that each fix adds a call of")
	pflag.Parse()
	cfg, bugs, err := measurement.Select(ctx, &flags, pflag.Args())
	if err != nil {
		return err
	}
	m := tally{options: strategies.Find[*relrepair.Settings](cfg.Strategies).Options, setup: agents.Setup{CacheDir: cfg.CacheDir}}
	if *runDir != "" {
		if m.run, err = runs.View(*runDir); err != nil {
			return err
		}
	}
	if !*listOnly {
		embedder, err := llm.OpenEmbedder(ctx, cfg.EmbedModel, cfg.CacheDir, cfg.ModelOptions(slog.Default()))
		if err != nil {
			return err
		}
		m.setup.Embedder = embedder
		defer func() { fmt.Printf("%d texts were embedded, and the rest came from the cache\n", embedder.Sent()) }()
	}
	for _, bug := range slices.DeleteFunc(bugs, func(b *bench.Bug) bool { return b.Problem != "" }) {
		recipe, err := recipeOf(ctx, cfg, bug)
		if err == nil {
			err = m.add(ctx, bug.ID, recipe)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", bug.ID, err)
		}
	}
	m.printTotals()
	return nil
}

// recipeOf builds a bug only if its source cannot be had otherwise.
func recipeOf(ctx context.Context, cfg *config.Config, bug *bench.Bug) (*bench.Recipe, error) {
	recipe, err := bug.Recipe(ctx, measurement.NoWorkshop{})
	if !errors.Is(err, measurement.ErrNeedsEngine) {
		return recipe, err
	}
	h, err := drydock.Open(ctx, measurement.Options(cfg))
	if err != nil {
		return nil, err
	}
	defer h.Close()
	env, err := h.Prepare(ctx, bug)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	if env.Recipe == nil {
		return nil, errors.New(env.Admission.Reason)
	}
	return env.Recipe, nil
}
