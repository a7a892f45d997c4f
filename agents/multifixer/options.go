package multifixer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// DefaultPatches is how many patches are judged for a bug unless the settings say otherwise.
const DefaultPatches = 30

// Options steer the method. Start from Defaults: a limit of 0 means none of that work.
type Options struct {
	// Without names the Parts that are turned off.
	Without []string `json:"without"`
	// Schedule is one of Schedules.
	Schedule string `json:"schedule"`
	// Proposers each hold a temperature, one of Angles and a model's name, any of which
	// may be left out, joined by "+".
	Proposers []string `json:"proposer"`

	// AnalysisSteps bounds the analyzer's tool calls.
	AnalysisSteps int `json:"analysis_steps"`
	// AnalyzerModel names the analyzer's model, if that is not the run's own.
	AnalyzerModel string `json:"analyzer_model"`
	// TextTools has tools called in text even by a model that has its own way.
	TextTools bool `json:"text_tools"`
	// Reanalyze passes over a stored analysis.
	Reanalyze bool `json:"reanalyze"`

	// ContextLines is how many lines are shown on either side of a hunk.
	ContextLines int `json:"context_lines"`
	// CoordinatorSteps is for how many steps of a round the Coordinator is asked, and
	// Revisits how often in a round it may return to one hunk.
	CoordinatorSteps int `json:"coordinator_steps"`
	Revisits         int `json:"revisits"`
	// CompileRefinements and TestRefinements bound the requests to mend one round's patch.
	CompileRefinements int `json:"compile_refinements"`
	TestRefinements    int `json:"test_refinements"`
	// IdleRounds is how many rounds in a row may pass without a new patch.
	IdleRounds int `json:"idle_rounds"`
}

// Defaults returns the options that the method has unless it is told otherwise.
func Defaults() Options {
	return Options{
		Schedule: byCoordinator, Proposers: []string{"0+minimal", "0.5+cause", "1+edges"}, AnalysisSteps: 10, ContextLines: 10,
		CoordinatorSteps: 20, Revisits: 1, CompileRefinements: 3, TestRefinements: 3, IdleRounds: 2,
	}
}

const (
	partAnalysis    = "analysis"
	partFile        = "file"
	partClass       = "class"
	partLines       = "lines"
	partTests       = "tests"
	partFailures    = "failures"
	partCoordinator = "coordinator"
	partSelection   = "selection"
	partRefinement  = "refinement"

	byCoordinator = "coordinator"
	byDependency  = "dependency"
	inSequence    = "sequential"
	atRandom      = "random"
	allAtOnce     = "whole"
)

// Parts returns the names of what Options.Without can turn off.
func Parts() []string {
	return []string{partAnalysis, partFile, partClass, partLines, partTests, partFailures, partCoordinator, partSelection, partRefinement}
}

// Schedules returns the ways of ordering the hunks.
func Schedules() []string {
	return []string{byCoordinator, byDependency, inSequence, atRandom, allAtOnce}
}

// Angles returns the names of the approaches that a Proposer can be told to take.
func Angles() []string { return []string{"minimal", "cause", "edges", "plain"} }

func (o Options) has(part string) bool { return !slices.Contains(o.Without, part) }

const maxProposers = 32

// Check returns an error, which says what to write, if the options make no sense.
func (o Options) Check() error {
	for _, part := range o.Without {
		if !slices.Contains(Parts(), part) {
			return fmt.Errorf("there is no part %q to leave out; choose from %s", part, strings.Join(Parts(), ", "))
		}
	}
	if !slices.Contains(Schedules(), o.Schedule) {
		return fmt.Errorf("there is no schedule %q; choose one of %s", o.Schedule, strings.Join(Schedules(), ", "))
	}
	_, err := o.proposers()
	return err
}

// proposer is one of those who draft each hunk.
type proposer struct {
	// model is empty for the run's own, and temperature nil for the run's.
	model, angle string
	temperature  *float64
}

func (p proposer) String() string {
	parts := []string{p.angle}
	if p.temperature != nil {
		parts = append(parts, "temperature "+strconv.FormatFloat(*p.temperature, 'g', -1, 64))
	}
	if p.model != "" {
		parts = append(parts, p.model)
	}
	return strings.Join(parts, ", ")
}

func (o Options) proposers() ([]proposer, error) {
	if n := len(o.Proposers); n == 0 || n > maxProposers {
		return nil, fmt.Errorf("there are %d Proposers; name from 1 to %d", n, maxProposers)
	}
	var all []proposer
	for i, spec := range o.Proposers {
		var p proposer
		for part := range strings.SplitSeq(spec, "+") {
			part = strings.TrimSpace(part)
			t, err := strconv.ParseFloat(part, 64)
			isAngle := slices.Contains(Angles(), strings.ToLower(part))
			switch {
			case err == nil && p.temperature == nil && t >= 0 && !math.IsInf(t, 0):
				p.temperature = &t
			case isAngle && p.angle == "":
				p.angle = strings.ToLower(part)
			case err != nil && !isAngle && part != "" && p.model == "":
				p.model = part
			default:
				return nil, fmt.Errorf("%q is no Proposer; join with + at most one temperature from 0 up, one angle (%s) and one model, as in 0.5+cause",
					spec, strings.Join(Angles(), ", "))
			}
		}
		// Angles keep Proposers apart even on a model that takes no temperature.
		if p.angle == "" {
			p.angle = Angles()[i%len(Angles())]
		}
		all = append(all, p)
	}
	return all, nil
}
