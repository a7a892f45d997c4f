package config

import (
	"log/slog"
	"time"

	"drydock/agents/llm"
)

// ModelSettings steer the use of models.
type ModelSettings struct {
	EmbedModel  string   `json:"embed_model"`
	TokenBudget int      `json:"token_budget"`
	TimeBudget  Duration `json:"time_budget"`
}

func modelDefaults() ModelSettings { return ModelSettings{EmbedModel: llm.DefaultEmbedModel} }

func (s *Settings) modelOptions() []option {
	return []option{
		{"embed_model", Model, harmless, "", "the Ollama embedding model's `NAME` (default " + llm.DefaultEmbedModel + ")", text(&s.EmbedModel, nil)},
		{"token_budget", Repair, harmless, "", "stop asking about a bug after `N` prompt and reply tokens (default: no cap)", integer(&s.TokenBudget, 0, 1<<53)},
		{"time_budget", Repair, harmless, "", "stop work on a bug after `TIME` of the model's and the tests' work (default: no cap)", duration(&s.TimeBudget)},
	}
}

// ModelOptions say how to reach and ask the models.
func (c *Config) ModelOptions(log *slog.Logger) llm.Options {
	return llm.Options{
		Temperature: c.Temperature, NumCtx: c.NumCtx, MaxTokens: c.MaxTokens, Think: c.Think,
		Timeout: time.Duration(c.RequestTimeout), Host: c.OllamaHost, Log: log,
	}
}
