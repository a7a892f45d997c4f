package config

import (
	"slices"
	"strings"

	"drydock/agents/multifixer"
)

// MultiSettings steer MultiFixer.
type MultiSettings multifixer.Options

func multiDefaults() MultiSettings { return MultiSettings(multifixer.Defaults()) }

func (s *Settings) multiOptions() []option {
	options := s.MultiSettings.options()
	for i, usual := range new(multiDefaults()).options() {
		if shown := usual.value.show(); shown != "" && !usual.value.toggle {
			options[i].help += " (default " + shown + ")"
		}
	}
	return options
}

func (m *MultiSettings) options() []option {
	const both, most = Repair | Analysis, 1000
	return []option{
		{"without", both, harmless, "", "multi: turn off these `PARTS`: " + strings.Join(multifixer.Parts(), ", "), someOf(&m.Without, multifixer.Parts())},
		{"schedule", Repair, harmless, "", "multi: order the hunks by `METHOD`: " + strings.Join(multifixer.Schedules(), ", "), word(&m.Schedule, among(multifixer.Schedules()...))},
		{"proposer", Repair, harmless, "", "multi: a Proposer, as `TEMPERATURE+ANGLE+MODEL` or any of them; repeatable; the angles are " +
			strings.Join(multifixer.Angles(), ", "), m.proposers()},
		{"coordinator_steps", Repair, harmless, "", "multi: ask the Coordinator for `N` steps of a round", integer(&m.CoordinatorSteps, 0, most)},
		{"revisits", Repair, harmless, "", "multi: let it return to a hunk `N` times a round", integer(&m.Revisits, 0, most)},
		{"compile_refinements", Repair, harmless, "", "multi: send compiler errors back `N` times a round", integer(&m.CompileRefinements, 0, most)},
		{"test_refinements", Repair, harmless, "", "multi: send test failures back `N` times a round", integer(&m.TestRefinements, 0, most)},
		{"idle_rounds", Repair, harmless, "", "multi: give up after `N` rounds in a row without a new patch", integer(&m.IdleRounds, 1, most)},
		{"context_lines", both, harmless, "", "multi: show `N` lines on either side of a hunk", integer(&m.ContextLines, 0, most)},

		{"analysis_steps", both, harmless, "", "multi: let the analyzer make `N` tool calls", integer(&m.AnalysisSteps, 0, most)},
		{"analyzer_model", Repair, harmless, "", "multi: analyze with the model `NAME`, or reuse its analysis (default: each run's own)", word(&m.AnalyzerModel, nil)},
		{"text_tools", both, harmless, "", "multi: have tools called in text, even by a model that has its own way", toggle(&m.TextTools)},
		{"reanalyze", both, harmless, "", "multi: analyze anew, and replace the stored analysis", toggle(&m.Reanalyze)},
	}
}

// proposers is a list that keeps repeats, which are further samples.
func (m *MultiSettings) proposers() value {
	v := list(&m.Proposers)
	v.set = func(words []string, _ string) error {
		o := multifixer.Defaults()
		o.Proposers = slices.DeleteFunc(strings.Split(strings.Join(words, ","), ","), func(spec string) bool { return strings.TrimSpace(spec) == "" })
		err := o.Check()
		if err == nil {
			m.Proposers = o.Proposers
		}
		return err
	}
	return v
}
