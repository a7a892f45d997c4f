package main

import (
	"maps"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/mutate"
	"drydock/agents/relrepair"
	"drydock/internal/config"
)

// strategies makes each strategy from the settings. An error is the user's to mend.
// It may be called more than once, so it must do no work.
var strategies = map[string]func(*config.Settings) (agents.Strategy, error){
	"base":   func(*config.Settings) (agents.Strategy, error) { return relrepair.Base, nil },
	"mutate": func(*config.Settings) (agents.Strategy, error) { return mutate.Strategy, nil },
}

// noModel stands in the place of the model for a strategy that uses none.
const noModel = "none"

func strategyNames() []string { return slices.Sorted(maps.Keys(strategies)) }

// strategyOf returns the strategy that s names, and the names of the models to run it with.
func strategyOf(s *config.Settings) (agents.Strategy, []string, error) {
	construct, ok := strategies[strings.ToLower(s.Strategy)]
	if !ok {
		return agents.Strategy{}, nil, usagef("there is no strategy %q; choose one of %s", s.Strategy, strings.Join(strategyNames(), ", "))
	}
	strategy, err := construct(s)
	switch {
	case err != nil:
		return strategy, nil, usageError{err}
	case strategy.NeedsModel:
		return strategy, s.Models, nil
	}
	return strategy, []string{noModel}, nil
}
