package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"drydock/agents"
	"drydock/agents/external"
	"drydock/agents/multifixer"
	"drydock/agents/mutate"
	"drydock/agents/relrepair"
	"drydock/cmd/internal/config"
	"drydock/internal/usage"
)

// strategies makes each strategy from the settings. An error is the user's to mend.
// It may be called more than once, so it must do no work.
var strategies = map[string]func(*config.Settings) (agents.Strategy, error){
	"base":     relRepair(relrepair.Base),
	"sig":      relRepair(relrepair.Sig),
	"snip":     relRepair(relrepair.Snip),
	"pipeline": relRepair(relrepair.Pipeline),
	"mutate":   func(*config.Settings) (agents.Strategy, error) { return mutate.Strategy, nil },
	"multi": func(s *config.Settings) (agents.Strategy, error) {
		return multifixer.New(multifixer.Options(s.MultiSettings), s.Prompts)
	},
}

func relRepair(build func(relrepair.Options) agents.Strategy) func(*config.Settings) (agents.Strategy, error) {
	return func(s *config.Settings) (agents.Strategy, error) {
		strategy := build(s.Options)
		if strategy.Patches == 0 {
			return strategy, fmt.Errorf("with these settings %s makes no patch; raise --sig-rounds, --snip-same-file or --snip-other-files", strategy.Name)
		}
		return strategy, nil
	}
}

func strategyNames() []string { return slices.Sorted(maps.Keys(strategies)) }

// strategyOf returns the strategy that s names, and the names of the models to run it with.
func strategyOf(s *config.Settings) (agents.Strategy, []string, error) {
	construct, ok := strategies[strings.ToLower(s.Strategy)]
	if _, isProgram := s.Command(); isProgram {
		construct = func(s *config.Settings) (agents.Strategy, error) { return programStrategy(s, "") }
	} else if !ok {
		return agents.Strategy{}, nil, usagef("there is no strategy %q; choose %s, or exec:COMMAND for a program of your own", s.Strategy, strings.Join(strategyNames(), ", "))
	}
	strategy, err := construct(s)
	switch {
	case err != nil:
		return strategy, nil, usage.Mark(err)
	case !strategy.NeedsModel:
		return strategy, []string{config.NoModel}, nil
	case slices.Contains(s.Models, config.NoModel):
		return strategy, nil, usagef("the strategy %s needs a model, so --model cannot be %s", strategy.Name, config.NoModel)
	}
	return strategy, s.Models, nil
}

// programStrategy is the user's own program, to be run in dir. It is given no key: it
// reaches models through Drydock, and what it prints is kept in results.
func programStrategy(s *config.Settings, dir string) (agents.Strategy, error) {
	command, _ := s.Command()
	if command == "" {
		return agents.Strategy{}, errors.New(`exec: needs a command, as in --strategy "exec:python3 strategy.py"`)
	}
	secret := append(s.KeyVariables(), "GITHUB_TOKEN")
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(secret, name)
	})
	strategy := external.Program{Command: command, Dir: dir, Env: env, Timeout: time.Duration(s.ExecTimeout)}.Strategy()
	strategy.NeedsModel = !slices.Equal(s.Models, []string{config.NoModel})
	strategy.NeedsEmbeddings = s.EmbedModel != config.NoModel
	return strategy, nil
}
