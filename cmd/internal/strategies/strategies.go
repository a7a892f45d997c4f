// Package strategies lists the repair methods that the programs know. Adding one takes a
// package under agents and a row in this table.
package strategies

import (
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/agent"
	"drydock/agents/infill"
	"drydock/agents/multifixer"
	"drydock/agents/mutate"
	"drydock/agents/prompt"
	"drydock/agents/relrepair"
	"drydock/internal/setting"
)

var table = []struct {
	names    []string
	defaults func() Settings
}{
	{[]string{"base", "sig", "snip", "pipeline"}, func() Settings { return relrepair.NewSettings() }},
	{[]string{"multi"}, func() Settings { return multifixer.NewSettings() }},
	{[]string{"infill"}, func() Settings { return &infill.Settings{} }},
	{[]string{"agent"}, func() Settings { return agent.NewSettings() }},
	{[]string{"mutate"}, func() Settings { return &fixed{mutate.Strategy} }},
}

// Settings are those of one row: a pointer to a struct whose JSON keys are its options' keys.
type Settings interface {
	Declare() []setting.Option
	// Strategy makes the strategy with one of the row's names. It may be called more than
	// once, so it must do no work. An error is the user's to mend.
	Strategy(name string, prompts prompt.Overrides) (agents.Strategy, error)
}

// fixed is a strategy that has no settings.
type fixed struct{ strategy agents.Strategy }

func (*fixed) Declare() []setting.Option { return nil }

func (f *fixed) Strategy(string, prompt.Overrides) (agents.Strategy, error) { return f.strategy, nil }

// Names lists the strategies.
func Names() (names []string) {
	for _, row := range table {
		names = append(names, row.names...)
	}
	return names
}

// Set holds the settings of each row.
type Set []Settings

// Defaults returns a new Set.
func Defaults() (set Set) {
	for _, row := range table {
		set = append(set, row.defaults())
	}
	return set
}

// Of returns the settings of the strategy with that name, or nil if there is none.
func (set Set) Of(name string) Settings {
	for i, row := range table {
		if slices.Contains(row.names, name) {
			return set[i]
		}
	}
	return nil
}

// Find returns the settings of type T, which must be that of a row.
func Find[T Settings](set Set) (found T) {
	for _, settings := range set {
		if s, ok := settings.(T); ok {
			found = s
		}
	}
	return found
}

// Declare returns the options that fill in the set, with each one's default in its help.
func (set Set) Declare() (all []setting.Option) {
	for i, settings := range set {
		defaults := table[i].defaults().Declare()
		for j, o := range settings.Declare() {
			if usual := defaults[j].Value.Show(); usual != "" && !o.Value.Toggle && !strings.Contains(o.Help, "default") {
				o.Help += " (default " + usual + ")"
			}
			all = append(all, o)
		}
	}
	return all
}
