package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"drydock/agents/localize"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/evaluation"
)

func (a *app) localizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "localize",
		Short: "Rank a project's files by a bug report, and measure how well that works",
		Example: `  drydock localize rank . --report bug.md
  drydock localize eval --dataset swebench-lite --ranker fused --ranker skeleton`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name what to do: rank, eval, manifest, coverage or attribute")
		},
	}
	cmd.AddCommand(a.rankCommand(), a.evalCommand(), a.manifestCommand(), a.coverageCommand(), a.attributeCommand())
	for _, sub := range cmd.Commands() {
		hideFlags(sub, "bundle")
	}
	return cmd
}

// hideFlags leaves out of the help what a group brings and cmd has no use for.
func hideFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.Flags().MarkHidden(name) // It fails only for a flag that cmd lacks.
	}
}

// defaultSeed is that of the published samples. Unlike a repair's, it is not random.
const defaultSeed = 42

func (a *app) localizeSeed(cfg *config.Config) uint64 {
	if a.flags.Has("seed") {
		return uint64(cfg.Seed)
	}
	return defaultSeed
}

// showFlags gives cmd some flags of other groups, by name, each with its own help unless that is empty.
func (a *app) showFlags(cmd *cobra.Command, help map[string]string) {
	others := pflag.NewFlagSet("", pflag.ContinueOnError)
	a.flags.Register(others, config.Repair|config.Engine)
	others.VisitAll(func(other *pflag.Flag) {
		usage, wanted := help[other.Name]
		if !wanted {
			return
		}
		if cmd.Flags().Lookup(other.Name) == nil {
			cmd.Flags().AddFlag(other)
		}
		flag := cmd.Flags().Lookup(other.Name)
		if flag.Hidden = false; usage != "" {
			flag.Usage = usage
		}
	})
}

// rankingCommand is command for one that ranks.
func (a *app) rankingCommand(cmd *cobra.Command, run func(ctx context.Context, args []string) error) {
	a.command(cmd, config.Paths|config.Localize|config.Model, run)
	a.showFlags(cmd, map[string]string{
		"temperature": "sample at temperature `T` (default 0)", "num-ctx": "", "max-tokens": "limit a reply to `TOKENS` (default 1024, or 4096 with --think)", "think": "", "request-timeout": "", "prompts": "",
	})
	cmd.Flags().Lookup("model").Usage = "have the model `NAME`, or NAME@SERVER, rerank the best files (default: no model)"
	cmd.Flags().Lookup("embed-model").Usage = "add the Ollama embedding model `NAME` to fused (default: none)"
	_ = cmd.RegisterFlagCompletionFunc("ranker", cobra.FixedCompletions(localize.Rankers(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

func localizeCache(cfg *config.Config) string { return filepath.Join(cfg.CacheDir, "localize") }

// panel opens what the settings rank with. Only the command line brings in a model,
// so one that is configured for repairs does not slow every ranking down.
func (a *app) panel(ctx context.Context, cfg *config.Config, usualRanker string, maxFiles int) (*evaluation.Panel, error) {
	p := &evaluation.Panel{
		Index: localize.NewIndex(localizeCache(cfg)), Rankers: cfg.Rankers, MaxFiles: maxFiles,
		Options: localize.Options{KeepTests: cfg.KeepTests},
	}
	if p.Rankers == nil {
		p.Rankers = []string{usualRanker}
	}
	switch {
	case slices.Contains(p.Rankers, localize.None) && !a.flags.Has("model"):
		return nil, usagef("--ranker none leaves the choice to a model; name one with --model")
	case a.flags.Has("embed_model") && !slices.Contains(p.Rankers, localize.Fused):
		return nil, usagef("only fused uses --embed-model; add --ranker fused")
	case a.flags.Has("embed_model"):
		var err error
		if p.Options.Embedder, err = openEmbedder(ctx, cfg, a.logger(nil)); err != nil {
			return nil, err
		}
	}
	if !a.flags.Has("model") {
		return p, nil
	}
	if !a.flags.Has("temperature") {
		cfg.Temperature = 0
	}
	if !a.flags.Has("max_tokens") && !cfg.Think {
		// A list of files is short, and a small model may repeat itself until it is stopped.
		cfg.MaxTokens = min(cfg.MaxTokens, 1024)
	}
	p.TopK, p.Options.Explain = cfg.TopK, cfg.TopK
	for _, name := range cfg.Models {
		model, err := a.openModel(ctx, cfg, name, a.logger(nil))
		if err != nil {
			return nil, err
		}
		p.Models = append(p.Models, localize.Reranker{Model: model, Seed: int64(a.localizeSeed(cfg)), Prompts: cfg.Prompts})
	}
	return p, nil
}

func (a *app) noteUnsaved(x *localize.Index) {
	if err := x.Unsaved(); err != nil {
		a.display.Note("note: the index is not kept, so the next ranking will be as slow: %v; name another folder in DRYDOCK_CACHE_DIR", err)
	}
}

// positive refuses a flag among those named that was given a number below 1.
func positive(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if n, err := cmd.Flags().GetInt(name); err == nil && n < 1 && cmd.Flags().Changed(name) {
			return usagef("--%s takes a number from 1 up, not %d", name, n)
		}
	}
	return nil
}
