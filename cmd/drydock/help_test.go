package main

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestHelpLeadsWithAFewFlagsAndLosesNone(t *testing.T) {
	for _, cmd := range leaves(commandTree()) {
		help := cmd.UsageString()
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if n := strings.Count(help, "      --"+f.Name+" ") + strings.Count(help, ", --"+f.Name+" "); !f.Hidden && n == 0 {
				t.Errorf("the help of %s lacks --%s", cmd.CommandPath(), f.Name)
			}
		})
		if cmd.Name() != "repair" {
			continue
		}
		lead, rest, _ := strings.Cut(cmd.Long+"\n\n"+help, restHeading)
		if lines := strings.Count(lead, "\n"); lines > 36 || !strings.Contains(lead, "--model NAME") {
			t.Errorf("the help of repair leads with %d lines:\n%s", lines, lead)
		}
		if !strings.Contains(rest, "The strategy agent:\n      --agent-attempts N ") {
			t.Errorf("a strategy's flags are not under its name:\n%s", rest)
		}
	}
}
