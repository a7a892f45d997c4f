// Command recall measures SigRepair's retrieval: where a reference fix calls a function
// of the project that the faulty code did not, is that function among the signatures
// shown? docs/relrepair.md describes the method.
//
//	go run ./cmd/recall bugsinpy:thefuck [--run RUN]
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"

	"github.com/spf13/pflag"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/agents/relrepair"
	"drydock/bench"
	"drydock/bench/catalog"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/runs"
	"drydock/cmd/internal/strategies"
	"drydock/images"
	"drydock/internal/tree"
	"drydock/sandbox/docker"
	"drydock/sandbox/judge"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "recall:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var flags config.Flags
	flags.Register(pflag.CommandLine, config.Paths|config.Model|config.Repair)
	runDir := pflag.String("run", "", "take the queries that a model wrote in this `RUN` of sig or pipeline (default: the faulty code is the query)")
	listOnly := pflag.Bool("list", false, "only list the functions that each fix adds a call of")
	pflag.Parse()
	cfg, err := config.Load(config.Sources{Flags: &flags, Environ: os.Environ(), Dir: ".", Trees: config.Trees(pflag.Args())})
	if err != nil {
		return err
	}
	bugs, err := catalog.New(catalog.Options{Data: cfg.Data, Repos: cfg.Repos, CacheDir: cfg.CacheDir, Overrides: cfg.Overrides}).Select(ctx, pflag.Args())
	if err != nil {
		return err
	}
	m := measurement{options: strategies.Find[*relrepair.Settings](cfg.Strategies).Options, setup: agents.Setup{CacheDir: cfg.CacheDir}}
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

var errNeedsEngine = errors.New("the source must be checked out in a container")

type noWorkshop struct{}

func (noWorkshop) Run(context.Context, bench.Job) (tree.Tree, error) { return nil, errNeedsEngine }

// recipeOf builds a bug only if its source cannot be had otherwise.
func recipeOf(ctx context.Context, cfg *config.Config, bug *bench.Bug) (*bench.Recipe, error) {
	recipe, err := bug.Recipe(ctx, noWorkshop{})
	if !errors.Is(err, errNeedsEngine) {
		return recipe, err
	}
	engine, err := docker.Connect(ctx, docker.Options{})
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	j := judge.New(engine, judge.Options{Limits: cfg.Limits(), Jobs: 1, CacheDir: cfg.CacheDir})
	defer j.Close()
	env, err := images.New(engine, j, images.Options{CacheDir: cfg.CacheDir, BaseImage: cfg.BaseImage, Jobs: 1, Network: cfg.BuildNetwork}).Prepare(ctx, bug)
	if err != nil {
		return nil, err
	}
	if env.Recipe == nil {
		return nil, errors.New(env.Admission.Reason)
	}
	return env.Recipe, nil
}
