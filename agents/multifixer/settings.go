package multifixer

import (
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/prompt"
	"drydock/internal/setting"
)

// Settings are the Options as the drydock program takes and records them.
type Settings struct{ Options }

// NewSettings returns the defaults.
func NewSettings() *Settings { return &Settings{Defaults()} }

// Strategy returns the method, which has only one name.
func (s *Settings) Strategy(_ string, prompts prompt.Overrides) (agents.Strategy, error) {
	return New(s.Options, prompts)
}

// Declare returns the options that fill in s.
func (s *Settings) Declare() []setting.Option {
	const most = 1000
	return []setting.Option{
		setting.Harmless("without", "multi: turn off these `PARTS`: "+strings.Join(Parts(), ", "),
			setting.SomeOf(&s.Without, Parts())).ForAnalysis(),
		setting.Harmless("schedule", "multi: order the hunks by `METHOD`: "+strings.Join(Schedules(), ", "),
			setting.Text(&s.Schedule, setting.Among(Schedules()...))),
		setting.Harmless("proposer", "multi: a Proposer, as `TEMPERATURE+ANGLE+MODEL` or any of them; repeatable; the angles are "+
			strings.Join(Angles(), ", "), s.proposerList()),
		setting.Harmless("coordinator_steps", "multi: ask the Coordinator for `N` steps of a round",
			setting.Integer(&s.CoordinatorSteps, 0, most)),
		setting.Harmless("revisits", "multi: let it return to a hunk `N` times a round", setting.Integer(&s.Revisits, 0, most)),
		setting.Harmless("compile_refinements", "multi: send compiler errors back `N` times a round",
			setting.Integer(&s.CompileRefinements, 0, most)),
		setting.Harmless("test_refinements", "multi: send test failures back `N` times a round",
			setting.Integer(&s.TestRefinements, 0, most)),
		setting.Harmless("idle_rounds", "multi: give up after `N` rounds in a row without a new patch",
			setting.Integer(&s.IdleRounds, 1, most)),
		setting.Harmless("context_lines", "multi: show `N` lines on either side of a hunk",
			setting.Integer(&s.ContextLines, 0, most)).ForAnalysis(),

		setting.Harmless("analysis_steps", "multi: let the analyzer make `N` tool calls",
			setting.Integer(&s.AnalysisSteps, 0, most)).ForAnalysis(),
		setting.Harmless("analyzer_model", "multi: analyze with the model `NAME`, or reuse its analysis (default: each run's own)",
			setting.Text(&s.AnalyzerModel, nil)),
		setting.Harmless("text_tools", "multi: have tools called in text, even by a model that has its own way",
			setting.Toggle(&s.TextTools)).ForAnalysis(),
		setting.Harmless("reanalyze", "multi: analyze anew, and replace the stored analysis",
			setting.Toggle(&s.Reanalyze)).ForAnalysis(),
	}
}

// proposerList is a list that keeps repeats, which are further samples.
func (s *Settings) proposerList() setting.Value {
	v := setting.List(&s.Proposers)
	v.Set = func(words []string, _ string) error {
		specs := strings.Split(strings.Join(words, ","), ",")
		s.Proposers = slices.DeleteFunc(specs, func(spec string) bool { return strings.TrimSpace(spec) == "" })
		_, err := s.proposers()
		return err
	}
	return v
}
