package relrepair

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/prompt"
	"drydock/internal/retrieve"
	"drydock/internal/setting"
)

// Settings are the Options as the drydock program takes and records them.
type Settings struct {
	Preset string `json:"preset"`
	Options
}

var presets = map[string]Options{"default": Defaults(), "paper": Paper()}

// NewSettings returns the defaults.
func NewSettings() *Settings { return &Settings{Preset: "default", Options: Defaults()} }

// Strategy returns base, sig, snip or pipeline.
func (s *Settings) Strategy(name string, prompts prompt.Overrides) (agents.Strategy, error) {
	build, ok := map[string]func(Options) agents.Strategy{"base": Base, "sig": Sig, "snip": Snip, "pipeline": Pipeline}[name]
	if !ok {
		return agents.Strategy{}, fmt.Errorf("RelRepair has no strategy %q", name)
	}
	options := s.Options
	options.Prompts = prompts
	strategy := build(options)
	if strategy.Patches == 0 {
		return strategy, fmt.Errorf("with these settings %s makes no patch; raise --sig-rounds, --snip-same-file or --snip-other-files", name)
	}
	return strategy, nil
}

// Declare returns the options that fill in s.
func (s *Settings) Declare() []setting.Option {
	const most = 10_000
	return []setting.Option{
		setting.Harmless("preset", "`NAME` of the budgets of sig, snip and pipeline: default (14 patches in all) or paper (321)",
			setting.Scalar(&s.Preset, s.usePreset)),
		setting.Harmless("base_patches", "pipeline: start with `N` patches without retrieval",
			setting.Integer(&s.BasePatches, 0, most)),

		setting.Harmless("sig_rounds", "sig: rewrite the query and retrieve `N` times", setting.Integer(&s.SigRounds, 0, most)),
		setting.Harmless("sig_patches", "sig: ask for `N` patches a round", setting.Integer(&s.SigPatches, 1, most)),
		setting.Harmless("sig_top", "sig: show the best `N` signatures", setting.Integer(&s.SigTop, 1, most)),
		setting.Harmless("sig_pools", "sig: take candidates from these `POOLS`: "+strings.Join(retrieve.Pools, ", "),
			setting.SomeOf(&s.SigPools, retrieve.Pools)),
		setting.Harmless("sig_causes", "sig: put `N` root causes in the query", setting.Integer(&s.SigCauses, 0, 50)),
		setting.Harmless("sig_names", "sig: put `N` function names in the query", setting.Integer(&s.SigNames, 0, 50)),
		setting.Harmless("sig_query_temperature", "sig: rewrite the query at temperature `T`", setting.Number(&s.SigQueryTemperature)),

		setting.Harmless("snip_same_file", "snip: use `N` snippets from the faulty file",
			setting.Integer(&s.SnipSameFile, 0, most)),
		setting.Harmless("snip_other_files", "snip: use `N` snippets from other files",
			setting.Integer(&s.SnipOtherFiles, 0, most)),
		setting.Harmless("snip_patches", "snip: ask for `N` patches a snippet", setting.Integer(&s.SnipPatches, 1, most)),
		setting.Harmless("snip_files", "snip: search the `N` most similar other files", setting.Integer(&s.SnipFiles, 1, most)),
		setting.Harmless("snip_file_choice", "snip: choose those files by `METHOD`: words or name",
			setting.Text(&s.SnipFileChoice, setting.Among(retrieve.ByWords, retrieve.ByName))),
		setting.Harmless("snip_weight", "snip: the `WEIGHT` of code against comments before tuning", setting.Fraction(&s.SnipWeight)),
		setting.Harmless("snip_passes", "snip: tune that weight in `N` passes", setting.Integer(&s.SnipPasses, 0, most)),
		setting.Harmless("snip_rate", "snip: tune it at this `RATE`", setting.Fraction(&s.SnipRate)),
		setting.Harmless("snip_target", "snip: tune it towards this `SCORE`", setting.Fraction(&s.SnipTarget)),
	}
}

// usePreset changes the budgets that are still the former preset's, and so leaves those that the user set.
func (s *Settings) usePreset(word, _ string) (string, error) {
	name, err := setting.Among(slices.Sorted(maps.Keys(presets))...)(word)
	if err != nil {
		return "", err
	}
	budgets := func(o *Options) []*int {
		return []*int{&o.SigRounds, &o.SnipSameFile, &o.SnipOtherFiles, &o.SnipPatches}
	}
	former, next := budgets(new(presets[s.Preset])), budgets(new(presets[name]))
	for i, budget := range budgets(&s.Options) {
		if *budget == *former[i] {
			*budget = *next[i]
		}
	}
	return name, nil
}
