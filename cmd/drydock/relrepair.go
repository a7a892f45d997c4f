package main

import (
	"fmt"

	"drydock/agents"
	"drydock/agents/relrepair"
	"drydock/internal/config"
)

func init() {
	for _, build := range []func(relrepair.Options) agents.Strategy{relrepair.Base, relrepair.Sig, relrepair.Snip, relrepair.Pipeline} {
		strategies[build(relrepair.Options{}).Name] = func(s *config.Settings) (agents.Strategy, error) {
			strategy := build(s.Options)
			if strategy.Patches == 0 {
				return strategy, fmt.Errorf("with these settings %s makes no patch; raise --sig-rounds, --snip-same-file or --snip-other-files", strategy.Name)
			}
			return strategy, nil
		}
	}
}
