package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"drydock/cmd/internal/config"
	"drydock/cmd/internal/strategies"
)

// helpWidth is the column at which a flag's help is wrapped.
const helpWidth = 110

// leadingFlags are those that most people need of a command, in the order in which its help begins with them.
var leadingFlags = map[string][]string{
	"repair":   {"model", "strategy", "patches", "failing", "apply", "out", "resume"},
	"validate": {"patch", "source-only", "check", "out", "resume"},
}

// The headings of flags that are no settings.
const (
	leadingHeading = "Flags"
	restHeading    = "More flags"
)

// headingOf returns the heading that a flag is listed under, and its help there.
func headingOf(cmd *cobra.Command, f *pflag.Flag) (heading, help string) {
	leading, hasLeading := leadingFlags[cmd.Name()]
	owner, rest, _ := strings.Cut(f.Usage, ": ")
	switch {
	case slices.Contains(leading, f.Name):
		return leadingHeading, f.Usage
	case slices.Contains(strategies.Names(), owner):
		return "The strategy " + owner, rest
	case hasLeading:
		return cmp.Or(config.HeadingOf(f), restHeading), f.Usage
	}
	return cmp.Or(config.HeadingOf(f), leadingHeading), f.Usage
}

// groupedFlags lists a command's flags under headings: its own first, and those of single strategies last.
func groupedFlags(cmd *cobra.Command) string {
	var flags []*pflag.Flag
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { flags = append(flags, f) })
	place := func(f *pflag.Flag) int { return slices.Index(leadingFlags[cmd.Name()], f.Name) }
	slices.SortStableFunc(flags, func(a, b *pflag.Flag) int { return place(a) - place(b) })

	headings, sets := slices.Concat([]string{leadingHeading, restHeading}, config.Headings()), map[string]*pflag.FlagSet{}
	for _, f := range flags {
		listed := *f
		heading, help := headingOf(cmd, f)
		if listed.Usage = help; !slices.Contains(headings, heading) {
			headings = append(headings, heading)
		}
		if sets[heading] == nil {
			sets[heading] = &pflag.FlagSet{}
		}
		sets[heading].AddFlag(&listed)
	}
	var text strings.Builder
	for _, heading := range headings {
		if set := sets[heading]; set != nil && set.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n\n%s:\n%s", heading, strings.TrimRight(set.FlagUsagesWrapped(helpWidth), "\n"))
		}
	}
	return text.String()
}

// arrangeHelp has every command's flags grouped.
func arrangeHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	const plain = "\n\nFlags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), plain, "{{groupedFlags .}}", 1))
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
