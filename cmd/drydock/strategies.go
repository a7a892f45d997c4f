package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"drydock/agents"
	"drydock/agents/external"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/strategies"
	"drydock/internal/usage"
)

func strategyNames() []string { return slices.Sorted(slices.Values(strategies.Names())) }

// strategyOf returns the strategy that s names, and the names of the models to run it with.
func strategyOf(s *config.Settings) (agents.Strategy, []string, error) {
	var strategy agents.Strategy
	var err error
	name := strings.ToLower(s.Strategy)
	if _, isProgram := s.Command(); isProgram {
		strategy, err = programStrategy(s, "")
	} else if settings := s.Strategies.Of(name); settings != nil {
		strategy, err = settings.Strategy(name, s.Prompts)
	} else {
		err = fmt.Errorf("there is no strategy %q; choose %s, or exec:COMMAND for a program of your own", s.Strategy, strings.Join(strategyNames(), ", "))
	}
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
