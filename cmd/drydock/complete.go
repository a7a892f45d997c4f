package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drydock/agents/llm"
	"drydock/bench"
	"drydock/bench/catalog"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report"
)

func (a *app) addCompletions(cmd *cobra.Command) {
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	if strings.Contains(cmd.Use, "BUG") {
		cmd.ValidArgsFunction = a.completeBugs
	}
	fixed := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	for name, complete := range map[string]cobra.CompletionFunc{
		"strategy": fixed(strategyNames()...), "sandbox": fixed("docker", "apptainer"), "language": fixed(bench.Python, bench.Java),
		"table": fixed(report.TableNames()...), "locate": fixed("perfect", "auto"),
		"size": fixed("SL", "SH", "SM", "MM", "SF", "MF"), "model": a.completeModels,
		"out": folders, "resume": folders, "repos": folders, "cache-dir": folders,
	} {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // It fails only for a flag that cmd lacks.
	}
}

func (a *app) completeBugs(_ *cobra.Command, selectors []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if strings.HasPrefix(prefix, "@") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	cfg, err := config.LoadHere(&a.flags, config.Trees(selectors), nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	c := catalog.New(catalogOptions(&cfg.Settings))
	names := c.Complete(prefix)
	switch {
	case len(names) == 0:
		return nil, cobra.ShellCompDirectiveFilterDirs
	case len(names) == 1 && len(c.Complete(names[0]+":")) > 0:
		// The selector is whole, but can be narrowed.
		return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) completeModels(cmd *cobra.Command, selectors []string, prefix string) ([]string, cobra.ShellCompDirective) {
	// The bugs may not be typed yet, so no file here may choose the server that is asked.
	cfg, err := config.LoadHere(&a.flags, config.Trees(append(selectors, ".")), nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	server, _ := llm.ServerAt(ctx, cfg.OllamaHost) // Without a server there is nothing to offer.
	return slices.DeleteFunc(server.Models, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
