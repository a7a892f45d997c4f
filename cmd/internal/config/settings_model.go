package config

import (
	"cmp"
	"log/slog"
	"maps"
	"strings"
	"time"

	"drydock/agents/llm"
)

const (
	// ExecPrefix starts a strategy that is the user's own program.
	ExecPrefix = "exec:"
	// NoModel is the model of a strategy that uses none.
	NoModel = "none"

	defaultExecTimeout = 10 * time.Minute
)

// ModelSettings steer the use of models.
type ModelSettings struct {
	EmbedModel        string                  `json:"embed_model"`
	Servers           map[string]llm.Endpoint `json:"servers"`
	Aliases           map[string]string       `json:"aliases"`
	OpenAIBaseURL     string                  `json:"openai_base_url"`
	OpenRouterBaseURL string                  `json:"openrouter_base_url"`
	TokenBudget       int                     `json:"token_budget"`
	TimeBudget        Duration                `json:"time_budget"`
	ExecTimeout       Duration                `json:"exec_timeout"`
	// Replay is the folder of the run that this one replays.
	Replay string `json:"replay,omitempty"`
}

func modelDefaults() ModelSettings {
	return ModelSettings{EmbedModel: llm.DefaultEmbedModel, ExecTimeout: Duration(defaultExecTimeout)}
}

func (s *Settings) modelOptions() []option {
	return []option{
		{"embed_model", Model, harmless, "", "the Ollama embedding model's `NAME` (default " + llm.DefaultEmbedModel + ")", word(&s.EmbedModel, nil)},
		{"openai_base_url", Model, free | flagless, "OPENAI_BASE_URL", "", word(&s.OpenAIBaseURL, checkURL)},
		{"openrouter_base_url", Model, free | flagless, "OPENROUTER_BASE_URL", "", word(&s.OpenRouterBaseURL, checkURL)},
		{"token_budget", Repair, harmless, "", "stop asking about a bug after `N` prompt and reply tokens (default: no cap)", integer(&s.TokenBudget, 0, 1<<53)},
		{"time_budget", Repair, harmless, "", "stop work on a bug after `TIME` of the model's and the tests' work (default: no cap)", duration(&s.TimeBudget)},
		{"exec_timeout", Repair, harmless | free, "", "end an exec: program that has kept Drydock waiting for `TIME` on one bug (default 10m; 0: never)", duration(&s.ExecTimeout)},
	}
}

func checkURL(address string) (string, error) { return address, llm.Endpoint{URL: address}.Check() }

// Command returns the program that the strategy names, if it is one.
func (s *Settings) Command() (command string, ok bool) {
	if len(s.Strategy) < len(ExecPrefix) || !strings.EqualFold(s.Strategy[:len(ExecPrefix)], ExecPrefix) {
		return "", false
	}
	return strings.TrimSpace(s.Strategy[len(ExecPrefix):]), true
}

// Endpoints returns every server that a model's name can choose.
func (s *Settings) Endpoints() map[string]llm.Endpoint {
	all := llm.Endpoints(s.Servers)
	for name, address := range map[string]string{"openai": s.OpenAIBaseURL, "openrouter": s.OpenRouterBaseURL} {
		e := all[name]
		e.URL = cmp.Or(address, e.URL)
		all[name] = e
	}
	return all
}

// ModelOptions say how to reach and ask the models.
func (c *Config) ModelOptions(log *slog.Logger) llm.Options {
	return llm.Options{
		Temperature: c.Temperature, NumCtx: c.NumCtx, MaxTokens: c.MaxTokens, Think: c.Think,
		Timeout: time.Duration(c.RequestTimeout), Host: c.OllamaHost, Log: log,
		Servers: c.Endpoints(), Aliases: c.Aliases, Keys: maps.Clone(c.keys),
	}
}
