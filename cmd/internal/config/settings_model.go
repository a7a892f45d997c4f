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
