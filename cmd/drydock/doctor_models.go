package main

import (
	"context"
	"errors"
	"slices"

	"drydock/agents/llm"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report"
)

// checkModels checks the chosen models on their servers, the embedding model, and every
// key that is set. It spends no tokens.
func (c *checkup) checkModels(ctx context.Context, cfg *config.Config) {
	opts := cfg.ModelOptions(nil)
	names := slices.DeleteFunc(slices.Clone(cfg.Models), func(name string) bool { return name == config.NoModel })
	var servers []string
	onOllama := func(name string) bool {
		target, err := opts.Resolve(name)
		servers = append(servers, target.Server)
		return err == nil && target.Server == "ollama" && target.URL == ""
	}
	elsewhere := slices.DeleteFunc(slices.Clone(names), onOllama)
	server, absent := llm.ServerAt(ctx, cfg.OllamaHost)
	switch {
	case absent == nil:
		c.add("model server", "ok", "Ollama %s at %s, with %s", server.Version, server.Address, report.Count(len(server.Models), "model"))
	case c.Pack != "":
		c.add("model server", "absent", "none answers here; give `drydock submit` one with --model-server, or --ollama-models for one in each task")
		names = elsewhere
	case len(elsewhere) < len(names):
		c.add("model server", "problem", "%v (only `repair` with a model needs it)", absent)
		names = elsewhere
	default:
		c.add("model server", "absent", "%v (only its own models and embeddings need it)", absent)
	}
	for _, name := range names {
		model, err := llm.Open(ctx, name, opts)
		if err != nil {
			c.add("model", "problem", "%v", err)
			continue
		}
		info := model.Info()
		c.add("model", "ok", "%s, with a window of %d tokens", name, info.Window)
		for _, note := range info.Notes {
			c.add("model", "warning", "%s: %s", name, note)
		}
	}
	if cfg.EmbedModel != config.NoModel && (absent == nil || cfg.EmbedModel != llm.DefaultEmbedModel) {
		switch embedder, err := llm.OpenEmbedder(ctx, cfg.EmbedModel, "", opts); {
		case err == nil:
			c.add("embeddings", "ok", "%s, which reads %d tokens of a text", cfg.EmbedModel, embedder.Info().Window)
		case cfg.EmbedModel == llm.DefaultEmbedModel && errors.Is(err, llm.ErrNoModel):
			c.add("embeddings", "absent", "%v (only the strategies that retrieve code need it)", err)
		default:
			c.add("embeddings", "problem", "%v", err)
		}
	}
	for _, name := range opts.ServerNames() {
		e := opts.Servers[name]
		_, defined := cfg.Servers[name]
		switch hasKey := opts.Keys[e.KeyVariable].IsSet(); {
		case slices.Contains(servers, name) || name == "ollama": // A model has tried it.
		case !hasKey && e.KeyVariable != "":
			c.add(name, "absent", "if you need it, set %s", e.KeyVariable)
		case hasKey || defined:
			if summary, err := opts.CheckServer(ctx, name); err != nil {
				c.add(name, "warning", "%v", err)
			} else {
				c.add(name, "ok", "%s", summary)
			}
		}
	}
}
