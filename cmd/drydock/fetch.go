package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"drydock/bench/catalog"
	"drydock/bench/reports"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report"
	"drydock/internal/store"
)

func (a *app) fetchCommand() *cobra.Command {
	var f sampleFlags
	cmd := &cobra.Command{
		Use:   "fetch BUGS... | REPORTS...",
		Short: "Download datasets and mirror their repositories, for offline work",
		Long: "Download the datasets that are named and mirror the repositories of those bugs.\nWhat is already at hand is left as it is.\n\n" +
			"REPORTS is a dataset for localization (" + strings.Join(reports.Names(), ", ") + ")\nor a part of one (bench4bl:CODEC, swebench-lite:sympy). For SWE-bench\nthat is also all that judging its instances needs.",
		Example: "  drydock fetch bugsinpy:tqdm\n  drydock fetch swebench-lite --sample-size 30\n  drydock fetch --manifest sample.json",
	}
	f.register(cmd)
	a.command(cmd, config.Paths|config.Filters, func(ctx context.Context, args []string) error { return a.fetchAll(ctx, cmd, f, args) })
	a.showFlags(cmd, map[string]string{"seed": sampleHelp["seed"]})
	return cmd
}

// fetchAll hands each selector to the kind of dataset that it names.
func (a *app) fetchAll(ctx context.Context, cmd *cobra.Command, f sampleFlags, selectors []string) error {
	var bugs, datasets []string
	for _, selector := range selectors {
		if reports.Selects(selector) && !catalog.NamesInstances(selector) {
			datasets = append(datasets, selector)
		} else {
			bugs = append(bugs, selector)
		}
	}
	sampled := f.manifest != "" || f.split != "" || cmd.Flags().Changed("sample-size")
	switch {
	case f.dataset != "" || sampled && len(selectors) == 0:
		datasets = append(datasets, f.dataset)
	case sampled && len(datasets) == 0:
		return usagef("--manifest, --sample-size and --split are for a dataset of reports (%s)", strings.Join(reports.Names(), ", "))
	}
	if a.first > 0 && len(datasets) > 0 {
		return usagef("fetch takes no -n; for a part of a dataset of reports, give --sample-size or --manifest")
	}
	for _, f.dataset = range datasets {
		if err := a.fetchReports(ctx, cmd, f); err != nil {
			return err
		}
	}
	if len(bugs) > 0 || len(datasets) == 0 {
		if err := a.fetch(ctx, bugs); err != nil {
			return err
		}
	}
	return a.outcome(false, false)
}

func (a *app) fetch(ctx context.Context, selectors []string) error {
	if a.first > 0 {
		return usagef("fetch takes no -n, as a dataset's bugs are not known before it is fetched; name the bugs, as in bugsinpy:tqdm:1-3")
	}
	cfg, err := a.settings(config.Trees(selectors), nil)
	if err != nil {
		return err
	}
	if err := store.CheckCache(cfg.CacheDir); err != nil {
		return err
	}
	c := a.catalog(catalogOptions(&cfg.Settings))
	if err := c.Fetch(ctx, selectors); err != nil {
		return err
	}
	bugs, err := c.Select(ctx, selectors)
	if err != nil {
		return err
	}
	var lines []map[string]any
	for _, bug := range bugs {
		lines = append(lines, map[string]any{"bug": bug.ID, "fetched": bug.Problem == ""})
	}
	return printAll(a, lines, "At hand: "+report.Count(len(bugs), "bug")+".\n")
}
