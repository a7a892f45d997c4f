package config

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/internal/setting"
	"drydock/internal/store"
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
	Prompts           prompt.Overrides        `json:"prompts"`
	// Replay is the folder of the run that this one replays.
	Replay string `json:"replay,omitempty"`
}

func (s *Settings) modelOptions() []option {
	return []option{
		{"embed_model", Model, harmless, "", "the Ollama embedding model's `NAME` (default " + llm.DefaultEmbedModel + ")", setting.Text(&s.EmbedModel, nil)},
		{"openai_base_url", Model, free | flagless, "OPENAI_BASE_URL", "", setting.Text(&s.OpenAIBaseURL, checkURL)},
		{"openrouter_base_url", Model, free | flagless, "OPENROUTER_BASE_URL", "", setting.Text(&s.OpenRouterBaseURL, checkURL)},
		{"token_budget", Repair, harmless, "", "stop asking about a bug after `N` prompt and reply tokens (default: no cap)", setting.Integer(&s.TokenBudget, 0, 1<<53)},
		{"time_budget", Repair, harmless, "", "stop work on a bug after `TIME` of the model's and the tests' work (default: no cap)", duration(&s.TimeBudget)},
		{"exec_timeout", Repair, harmless | free, "", "end an exec: program that has kept Drydock waiting for `TIME` on one bug (default 10m; 0: never)", duration(&s.ExecTimeout)},
		{"prompts", Repair | Analysis, 0, "", "take prompt templates from `DIR`; see drydock prompts", templates(&s.Prompts)},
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

// templates reads a folder at once, so that a run records the texts and not their place.
func templates(p *prompt.Overrides) setting.Value {
	v := setting.Scalar(p, func(word, dir string) (prompt.Overrides, error) {
		path, err := absolute(word, dir)
		if err != nil {
			return nil, err
		}
		return prompt.Read(path)
	})
	v.Show = func() string {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(*p)) {
			names = append(names, name+"@"+store.Key((*p)[name])[:8])
		}
		return strings.Join(names, ",")
	}
	return v
}
