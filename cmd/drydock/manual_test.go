package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"drydock/cmd/internal/config"
)

var update = flag.Bool("update", false, "write docs/reference.md anew")

const referencePath = "../../docs/reference.md"

func commandTree() *cobra.Command {
	root := newApp(nil, io.Discard, io.Discard).root()
	root.InitDefaultCompletionCmd()
	return root
}

// leaves lists the commands that do something.
func leaves(cmd *cobra.Command) (found []*cobra.Command) {
	for _, c := range cmd.Commands() {
		switch {
		case c.Hidden || c.Name() == "completion":
		case c.HasSubCommands():
			found = append(found, leaves(c)...)
		default:
			found = append(found, c)
		}
	}
	return found
}

var markdownSafe = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "__", `\_\_`)

func flagRow(f *pflag.Flag) (spelling, help string) {
	value, help := pflag.UnquoteUsage(f)
	if spelling = strings.TrimSpace("--" + f.Name + " " + value); f.Shorthand != "" {
		spelling = "-" + f.Shorthand + ", " + spelling
	}
	return "`" + strings.ReplaceAll(spelling, "|", `\|`) + "`", markdownSafe.Replace(help)
}

func reference() string {
	var b strings.Builder
	root, keys, settings := commandTree(), config.Keys(), map[string]*pflag.Flag{}
	flagTable := func(set *pflag.FlagSet) (shared []string) {
		head := "| Flag | Effect |\n|---|---|\n"
		set.VisitAll(func(f *pflag.Flag) {
			switch spelling, help := flagRow(f); {
			case f.Hidden:
			case slices.ContainsFunc(keys, func(k config.Key) bool { return k.Flag == f.Name && k.Help == f.Usage }):
				settings[f.Name], shared = f, append(shared, "`--"+f.Name+"`")
			default:
				fmt.Fprintf(&b, "%s| %s | %s |\n", head, spelling, help)
				head = ""
			}
		})
		if head == "" {
			b.WriteString("\n")
		}
		return shared
	}

	b.WriteString("# Command reference\n\n`make reference` writes this page from the program's own help. [Commands](commands.md) has what they share:\n" +
		"where settings come from, exit codes and JSON.\n\n| Command | What it does |\n|---|---|\n")
	for _, c := range leaves(root) {
		name := strings.TrimPrefix(c.CommandPath(), "drydock ")
		fmt.Fprintf(&b, "| [`%s`](#%s) | %s |\n", name, anchor(c.CommandPath()), markdownSafe.Replace(c.Short))
	}
	fmt.Fprintf(&b, "\n%s\n\nEvery command takes:\n\n", selectorHelp)
	flagTable(root.PersistentFlags())
	for _, c := range leaves(root) {
		fmt.Fprintf(&b, "## %s\n\n```text\n%s %s\n\n%s\n```\n\n", c.CommandPath(), c.Parent().CommandPath(), c.Use,
			strings.TrimSpace(strings.ReplaceAll(c.Long, selectorHelp, "")))
		if c.Example != "" {
			fmt.Fprintf(&b, "```sh\n%s\n```\n\n", strings.TrimSpace(strings.ReplaceAll(c.Example, "\n  ", "\n")))
		}
		if shared := flagTable(c.NonInheritedFlags()); len(shared) > 0 {
			fmt.Fprintf(&b, "[Settings](#settings): %s.\n\n", strings.Join(shared, ", "))
		}
	}

	b.WriteString("## Settings\n\nEach is a key of `drydock.toml`, and in capitals after `DRYDOCK_` a variable. A file [in a bug's tree](commands.md#files-in-a-bugs-tree)\n" +
		"may set those marked under Tree, and a [resumed run](runs.md#stopping-and-resuming) takes new values for those under Resume.\n\n" +
		"| Key | Flag | Effect | Tree | Resume |\n|---|---|---|---|---|\n")
	yes := map[bool]string{true: "yes"}
	for _, k := range keys {
		spelling, help := "", "see [Commands](commands.md#settings-without-a-flag)"
		if f := settings[k.Flag]; f != nil {
			spelling, help = flagRow(f)
		}
		if k.Variable != "" {
			help += "; also `" + k.Variable + "`"
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s |\n", k.Name, spelling, help, yes[k.Harmless], yes[k.Free])
	}
	return b.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile(referencePath, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	pages := manual(t)
	if diff := cmp.Diff(pages[referencePath], reference()); diff != "" {
		t.Errorf("docs/reference.md is out of date; run `make reference`:\n%s", diff)
	}
	for _, k := range config.Keys() {
		if k.Flag == "" && !strings.Contains(pages["../../docs/commands.md"], "`"+k.Name+"`") {
			t.Errorf("docs/commands.md lacks the setting %s, which has no flag", k.Name)
		}
	}
}

// manual returns the text of each page by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"../../README.md", "../../docs/*.md", "../../results/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(data)
		}
	}
	return pages
}

var (
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link        = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`)
	fenced      = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	invocation  = regexp.MustCompile(`(?m)(?:^ *|&& |\| |bin/)drydock ([^#|&;>\n]*)`)
)

func anchor(title string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for path, text := range pages {
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			_, err := os.Stat(target)
			if err != nil || m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool { return anchor(h[1]) == m[2] }) {
				t.Errorf("%s: %s leads nowhere", path, m[0][1:])
			}
		}
	}
}

func TestManualCommandsParse(t *testing.T) {
	checked := 0
	for path, text := range manual(t) {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] != "sh" {
				continue
			}
			for _, line := range invocation.FindAllStringSubmatch(strings.ReplaceAll(block[2], "\\\n", " "), -1) {
				cmd, rest, err := commandTree().Find(strings.Fields(line[1]))
				if cmd.InitDefaultHelpFlag(); err == nil {
					cmd.InitDefaultVersionFlag()
					err = cmd.ParseFlags(rest)
				}
				if checked++; err != nil {
					t.Errorf("%s: drydock %s: %v", path, line[1], err)
				}
			}
		}
	}
	if checked < 50 {
		t.Errorf("found only %d commands in the manual", checked)
	}
}
