package main

import (
	"context"

	"github.com/spf13/cobra"

	"drydock/internal/config"
	"drydock/internal/report"
)

func (a *app) fetchCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "fetch BUGS...",
		Short:   "Download datasets and mirror their repositories, for offline work",
		Long:    "Download the datasets that BUGS name and mirror the repositories of those bugs.\nWhat is already at hand is left as it is.",
		Example: "  drydock fetch bugsinpy:tqdm",
	}, config.Paths|config.Filters, a.fetch)
}

func (a *app) fetch(ctx context.Context, selectors []string) error {
	if a.first > 0 {
		return usagef("fetch takes no -n, as a dataset's bugs are not known before it is fetched; name the bugs, as in bugsinpy:tqdm:1-3")
	}
	cfg, err := a.settings(config.Trees(selectors), nil)
	if err != nil {
		return err
	}
	if err := checkCache(cfg.CacheDir); err != nil {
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
	if !a.json {
		return a.out.text("At hand: " + report.Count(len(bugs), "bug") + ".\n")
	}
	for _, bug := range bugs {
		if err := a.out.line(map[string]any{"bug": bug.ID, "fetched": bug.Problem == ""}); err != nil {
			return err
		}
	}
	return nil
}
