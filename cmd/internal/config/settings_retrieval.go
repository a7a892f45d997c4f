package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/agents/prompt"
	"drydock/agents/relrepair"
	"drydock/internal/retrieve"
	"drydock/internal/store"
)

// RetrievalSettings steer RelRepair, and hold the user's prompt templates.
type RetrievalSettings struct {
	Preset string `json:"preset"`
	relrepair.Options
}

const defaultPreset = "default"

var presets = map[string]relrepair.Options{defaultPreset: relrepair.Defaults(), "paper": relrepair.Paper()}

func retrievalDefaults() RetrievalSettings {
	return RetrievalSettings{Preset: defaultPreset, Options: relrepair.Defaults()}
}

func (s *Settings) retrievalOptions() []option {
	options := retrievalNumbers(&s.Options)
	for i, usual := range retrievalNumbers(new(relrepair.Defaults())) {
		options[i].help += " (default " + usual.value.show() + ")"
	}
	return append([]option{
		{"prompts", Repair | Analysis, 0, "", "take prompt templates from `DIR`; see drydock prompts", templates(&s.Prompts)},
		{"preset", Repair, harmless, "", "`NAME` of the budgets of sig, snip and pipeline: default (14 patches in all) or paper (321)", s.preset()},
	}, options...)
}

func retrievalNumbers(o *relrepair.Options) []option {
	const most = 10_000
	return []option{
		{"base_patches", Repair, harmless, "", "pipeline: start with `N` patches without retrieval", integer(&o.BasePatches, 0, most)},

		{"sig_rounds", Repair, harmless, "", "sig: rewrite the query and retrieve `N` times", integer(&o.SigRounds, 0, most)},
		{"sig_patches", Repair, harmless, "", "sig: ask for `N` patches a round", integer(&o.SigPatches, 1, most)},
		{"sig_top", Repair, harmless, "", "sig: show the best `N` signatures", integer(&o.SigTop, 1, most)},
		{"sig_pools", Repair, harmless, "", "sig: take candidates from these `POOLS`: " + strings.Join(retrieve.Pools, ", "), someOf(&o.SigPools, retrieve.Pools)},
		{"sig_causes", Repair, harmless, "", "sig: put `N` root causes in the query", integer(&o.SigCauses, 0, 50)},
		{"sig_names", Repair, harmless, "", "sig: put `N` function names in the query", integer(&o.SigNames, 0, 50)},
		{"sig_query_temperature", Repair, harmless, "", "sig: rewrite the query at temperature `T`", number(&o.SigQueryTemperature)},

		{"snip_same_file", Repair, harmless, "", "snip: use `N` snippets from the faulty file", integer(&o.SnipSameFile, 0, most)},
		{"snip_other_files", Repair, harmless, "", "snip: use `N` snippets from other files", integer(&o.SnipOtherFiles, 0, most)},
		{"snip_patches", Repair, harmless, "", "snip: ask for `N` patches a snippet", integer(&o.SnipPatches, 1, most)},
		{"snip_files", Repair, harmless, "", "snip: search the `N` most similar other files", integer(&o.SnipFiles, 1, most)},
		{"snip_file_choice", Repair, harmless, "", "snip: choose those files by `METHOD`: words or name", word(&o.SnipFileChoice, among(retrieve.ByWords, retrieve.ByName))},
		{"snip_weight", Repair, harmless, "", "snip: the `WEIGHT` of code against comments before tuning", fraction(&o.SnipWeight)},
		{"snip_passes", Repair, harmless, "", "snip: tune that weight in `N` passes", integer(&o.SnipPasses, 0, most)},
		{"snip_rate", Repair, harmless, "", "snip: tune it at this `RATE`", fraction(&o.SnipRate)},
		{"snip_target", Repair, harmless, "", "snip: tune it towards this `SCORE`", fraction(&o.SnipTarget)},
	}
}

// preset moves the numbers that are still the former preset's, and so leaves those that the user set.
func (s *RetrievalSettings) preset() value {
	return scalar(&s.Preset, func(word, _ string) (string, error) {
		name, err := among(slices.Sorted(maps.Keys(presets))...)(word)
		if err != nil {
			return "", err
		}
		budgets := func(o *relrepair.Options) []*int {
			return []*int{&o.SigRounds, &o.SnipSameFile, &o.SnipOtherFiles, &o.SnipPatches}
		}
		from, to := budgets(new(presets[s.Preset])), budgets(new(presets[name]))
		for i, n := range budgets(&s.Options) {
			if *n == *from[i] {
				*n = *to[i]
			}
		}
		return name, nil
	})
}

// templates reads a folder at once, so that a run records the texts and not their place.
func templates(p *prompt.Overrides) value {
	v := scalar(p, func(word, dir string) (prompt.Overrides, error) {
		path, err := absolute(word, dir)
		if err != nil {
			return nil, err
		}
		return prompt.Read(path)
	})
	v.show = func() string {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(*p)) {
			names = append(names, name+"@"+store.Key((*p)[name])[:8])
		}
		return strings.Join(names, ",")
	}
	return v
}

// among checks that a word is one of the choices, in any letter case.
func among(choices ...string) func(string) (string, error) {
	return func(word string) (string, error) {
		if !slices.Contains(choices, strings.ToLower(word)) {
			return "", fmt.Errorf("%q is not one of %s", word, strings.Join(choices, ", "))
		}
		return strings.ToLower(word), nil
	}
}

// someOf is a list of choices, kept in their own order.
func someOf(p *[]string, choices []string) value {
	v := list(p)
	v.set = func(words []string, dir string) (err error) {
		var given []string
		err = list(&given).set(words, dir)
		for i := 0; i < len(given) && err == nil; i++ {
			given[i], err = among(choices...)(given[i])
		}
		if err == nil {
			*p = slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return !slices.Contains(given, choice) })
		}
		return err
	}
	return v
}

func fraction(p *float64) value {
	return scalar(p, func(word, dir string) (f float64, err error) {
		if err := number(&f).set([]string{word}, dir); err != nil || f > 1 {
			return 0, fmt.Errorf("%q is not a number from 0 to 1, such as 0.5", word)
		}
		return f, nil
	})
}
