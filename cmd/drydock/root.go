package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drydock/cmd/internal/config"
)

const selectorHelp = `BUGS is a dataset (bugsinpy, defects4j, vul4j, condefects, quixbugs, swebench), a part
of one (bugsinpy:black, bugsinpy:tqdm:1-3,7, defects4j:Lang:1), a project folder, a
folder of bug folders, or @FILE with one of those a line.`

// root returns the tree of commands.
func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "drydock",
		Short: "Repair bugs with language models, and judge each patch in a container",
		Long: "Drydock repairs bugs with language models, and proves each result in a container\nthat is used once.\n\n" + selectorHelp + `

Settings come from flags, then DRYDOCK_* variables and .env, then drydock.toml.`,
		Example: `  drydock doctor
  drydock repair ./my-project --model qwen3-coder:30b
  drydock fetch bugsinpy:tqdm && drydock validate bugsinpy:tqdm:1 --patch gold`,
		Version:       versionText(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.out)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("drydock {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print JSON Lines, one object an item")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "show more of each result")
	flags.BoolVar(&a.debug, "debug", false, "log every step: to debug.log in a run's folder, or to standard error")
	addGroup(root, "Repair and judge", a.repairCommand(), a.validateCommand(), a.mcpCommand(), a.reportCommand())
	addGroup(root, "Find the fault", a.suspectsCommand(), a.localizeCommand(), a.analyzeCommand())
	addGroup(root, "Bugs and their environments", a.bugsCommand(), a.fetchCommand(), a.mineCommand(), a.buildCommand(), a.shellCommand())
	addGroup(root, "Share and scale", a.imagesCommand(), a.packCommand(), a.submitCommand())
	addGroup(root, "Set up", a.doctorCommand(), a.promptsCommand())
	root.SetHelpCommandGroupID("Set up")
	root.SetCompletionCommandGroupID("Set up")
	arrangeHelp(root)
	return root
}

// execute runs one command line and returns its exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		err = usagef("%s\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	a.display.Close()
	return a.exit(ctx, err)
}

// command completes cmd with the groups' settings and the function that runs it.
func (a *app) command(cmd *cobra.Command, groups config.Group, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	if groups&config.Filters != 0 {
		cmd.Flags().IntVarP(&a.first, "first", "n", 0, "take only the first `N` bugs")
	}
	a.flags.Register(cmd.Flags(), groups)
	if groups&config.Build != 0 {
		cmd.Flags().BoolVar(&a.readmit, "readmit", false, "admit each bug again, whatever was found before")
	}
	if strings.Contains(cmd.Use, "BUG") {
		cmd.Long += "\n\n" + selectorHelp
	}
	a.addCompletions(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if n, _ := cmd.Flags().GetInt("first"); cmd.Flags().Changed("first") && n < 1 {
			return fmt.Errorf("-n takes a number from 1 up, not %d", n)
		}
		a.started = true
		return run(cmd.Context(), args)
	}
	return cmd
}
