package agent

import (
	"drydock/agents"
	"drydock/agents/prompt"
	"drydock/internal/setting"
)

// Options are the user's choices. The JSON keys are those of the settings.
type Options struct {
	// Attempts is how many times the agent may start afresh on a bug, and Turns bounds the replies of each.
	Attempts int `json:"agent_attempts"`
	Turns    int `json:"agent_turns"`
	// TextTools has tools called in text even by a model that has its own way.
	TextTools bool `json:"agent_text_tools"`
}

// Settings are the Options as the drydock program takes and records them.
type Settings struct{ Options }

// NewSettings returns the defaults.
func NewSettings() *Settings { return &Settings{Options{Attempts: 1, Turns: 50}} }

// Strategy returns the method, which has only one name.
func (s *Settings) Strategy(_ string, prompts prompt.Overrides) (agents.Strategy, error) {
	return New(s.Options, prompts), nil
}

// Declare returns the options that fill in s.
func (s *Settings) Declare() []setting.Option {
	return []setting.Option{
		setting.Harmless("agent_attempts", "agent: make up to `N` attempts, each in a new workspace", setting.Integer(&s.Attempts, 1, 100)),
		setting.Harmless("agent_turns", "agent: end an attempt after `N` replies", setting.Integer(&s.Turns, 1, 1000)),
		setting.Harmless("agent_text_tools", "agent: have tools called in text, even by a model that has its own way", setting.Toggle(&s.TextTools)),
	}
}
