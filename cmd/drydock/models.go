package main

import (
	"context"
	"encoding/json"
	"log/slog"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/cmd/internal/campaign"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/runs"
)

// openModel checks a chat model on its server, and says where the settings cannot be followed.
func (a *app) openModel(ctx context.Context, cfg *config.Config, name string, log *slog.Logger) (llm.Model, error) {
	model, err := llm.Open(ctx, name, cfg.ModelOptions(log))
	if err != nil {
		return nil, err
	}
	for _, note := range model.Info().Notes {
		a.display.Note("note: %s: %s", name, note)
	}
	return model, nil
}

// openEmbedder checks the embedding model on its server.
func openEmbedder(ctx context.Context, cfg *config.Config, log *slog.Logger) (*llm.Embedder, error) {
	return llm.OpenEmbedder(ctx, cfg.EmbedModel, cfg.CacheDir, cfg.ModelOptions(log))
}

// modelRecord is what run.json says of one of the run's models and of those that help it.
type modelRecord struct {
	llm.Info
	Embedder *llm.EmbedInfo      `json:"embedder,omitempty"`
	Others   map[string]llm.Info `json:"others,omitempty"`
}

// digests gives the digest of every model in the record, by name.
func (m modelRecord) digests() map[string]string {
	all := map[string]string{m.Name: m.Digest}
	if m.Embedder != nil {
		all[m.Embedder.Name] = m.Embedder.Digest
	}
	for name, info := range m.Others {
		all[name] = info.Digest
	}
	return all
}

// openModels checks every model that the plan's strategy needs, and adds them to the plan.
func (a *app) openModels(ctx context.Context, r *run, plan *campaign.Plan, names []string) ([]runs.Model, error) {
	for _, name := range names {
		if !plan.Strategy.NeedsModel {
			plan.Models = append(plan.Models, agents.Peer{Info: llm.Info{Name: name}})
			continue
		}
		model, err := a.openModel(ctx, r.Config, name, r.log)
		if err != nil {
			return nil, err
		}
		plan.Models = append(plan.Models, agents.Peer{Model: model, Info: model.Info()})
	}
	record := modelRecord{Others: map[string]llm.Info{}}
	plan.Others = map[string]agents.Peer{}
	for _, name := range plan.Strategy.OtherModels {
		model, err := a.openModel(ctx, r.Config, name, r.log)
		if err != nil {
			return nil, err
		}
		plan.Others[name], record.Others[name] = agents.Peer{Model: model, Info: model.Info()}, model.Info()
	}
	if plan.Strategy.NeedsEmbeddings {
		embedder, err := openEmbedder(ctx, r.Config, r.log)
		if err != nil {
			return nil, err
		}
		plan.Embedder, record.Embedder = embedder, new(embedder.Info())
	}
	var models []runs.Model
	for i, name := range names {
		record.Info = plan.Models[i].Info
		if r.resumed {
			if err := sameModels(r.Manifest.Models[i], record); err != nil {
				return nil, err
			}
		}
		if !plan.Strategy.NeedsModel && record.Embedder == nil {
			models = append(models, runs.Model{Name: name})
			continue
		}
		raw, err := json.Marshal(record)
		if err != nil {
			return nil, err
		}
		models = append(models, runs.Model{Name: name, Digest: record.Digest, Info: raw})
	}
	return models, nil
}

func recordOf(m runs.Model) (record modelRecord, err error) {
	if err := json.Unmarshal(m.Info, &record); err != nil && len(m.Info) > 0 {
		return record, usagef("the run's record of the model %s is damaged (%v); restore its run.json, or start a new run", m.Name, err)
	}
	record.Digest = m.Digest
	return record, nil
}

// sameModels refuses to go on with models other than those that the run began with.
func sameModels(stored runs.Model, now modelRecord) error {
	before, err := recordOf(stored)
	if err != nil {
		return err
	}
	for name, digest := range now.digests() {
		if was := before.digests()[name]; was != digest {
			return usagef("the model %s is not the one that the run began with: its digest was %s and is now %s; restore it, or start a new run", name, was, digest)
		}
	}
	return nil
}
