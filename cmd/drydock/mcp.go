package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"drydock/cmd/internal/campaign"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/mcpserver"
	"drydock/cmd/internal/report"
	"drydock/cmd/internal/runs"
)

type mcpFlags struct {
	out        string
	workspaces int
}

func (a *app) mcpCommand() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp [BUGS...]",
		Short: "Give any MCP client a safe workspace for each bug",
		Long: `Serve the Model Context Protocol on standard input and output. The client can open a
workspace for any of BUGS (default: the project in this folder), run commands and edit
files in it, and submit its changes to the judge. What it does is kept as a run, which
report reads like any other.`,
		Example: "  drydock mcp ./my-project\n  drydock mcp swebench-lite --out results/my-agent",
	}
	cmd.Flags().StringVar(&f.out, "out", "", "keep the run in `DIR`, or go on with the one there (default: a new folder in results/)")
	cmd.Flags().IntVar(&f.workspaces, "workspaces", mcpserver.DefaultWorkspaces, "let `N` workspaces be open at once")
	return a.command(cmd, config.Paths|config.Filters|config.Engine|config.Build|config.Judging,
		func(ctx context.Context, selectors []string) error { return a.mcp(ctx, selectors, f) })
}

func (a *app) mcp(ctx context.Context, selectors []string, f mcpFlags) error {
	if f.workspaces < 1 {
		return usagef("--workspaces takes a number from 1 up, not %d", f.workspaces)
	}
	// A client starts its server again and again with the same command line.
	place := runFlags{out: f.out}
	if f.out != "" && runs.Begun(f.out) {
		place = runFlags{resume: f.out}
	} else if len(selectors) == 0 && !a.flags.Has("lock") {
		selectors = []string{"."}
	}
	r, err := a.openRun(ctx, "mcp", place, selectors, func(*config.Settings) ([]string, error) { return []string{campaign.ClientStage}, nil })
	if err != nil {
		return err
	}
	defer r.close()
	h, err := a.start(ctx, r, runs.Manifest{Strategy: campaign.ClientStage, Models: []runs.Model{{Name: "client"}}})
	if err != nil {
		return err
	}
	defer h.close()
	a.resumeCommand = ""
	a.display.Note("Serving %s to an MCP client on standard input.", report.Count(len(h.Bugs), "bug"))
	desk := h.Desk()
	err = mcpserver.Serve(ctx, a.stdin, a.out, mcpserver.Options{Bugs: h.Bugs, Desk: desk, Workspaces: f.workspaces, Version: versionText()})
	err = errors.Join(err, desk.Close())
	_, fault := r.WriteSummary()
	return errors.Join(err, fault, r.Finish())
}
