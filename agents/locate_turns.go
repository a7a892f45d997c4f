package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"drydock/bench"
)

const locateStage = "locate"

// ErrUnknownLocation means that perfect localization was asked for a bug whose fault is not known.
var ErrUnknownLocation = errors.New("--locate perfect needs a reference fix that changes a source file, or a [[location]] " +
	"in bug.toml; use --locate auto to have the fault found")

// Located runs the strategy where the settings say the fault is: at its known place, or
// at each of the likeliest functions in turn.
func (s Setup) Located(ctx context.Context, strategy Strategy) (Result, error) {
	var r Result
	ranking, err := s.suspects(ctx)
	switch lost := err; {
	case errors.Is(lost, ErrNoLocation):
		// An external program may need no location. Any other strategy will say that it does.
		s.Record(ctx, Step{Stage: locateStage, Kind: "suspects", Summary: "nothing points to the fault: " + ranking.Note})
		s.Task.Locations, s.Task.FromFix = nil, false
		if r, err = strategy.Repair(ctx, s); errors.Is(err, ErrNoLocation) {
			err = lost
		}
	case err != nil:
		return r, err
	case ranking.isOrdered() && !strategy.Explores:
		r, err = s.inTurn(ctx, strategy, ranking)
	default:
		// A guess has no order worth following, so all of it is one place.
		r, err = strategy.Repair(ctx, s.at(ranking.Localization, ranking.Suspects...))
	}
	if fault := s.rememberMarks(r); fault != nil {
		return r, fault
	}
	return r, err
}

// Suspecting returns the setup with the likeliest functions as its task's locations, if
// the settings leave it to Drydock to find the fault.
func (s Setup) Suspecting(ctx context.Context) (Setup, error) {
	ranking, err := s.suspects(ctx)
	return s.at(ranking.Localization, ranking.Suspects...), err
}

// suspects returns the places to try, or none if the task's own locations are to be used.
func (s Setup) suspects(ctx context.Context) (Ranking, error) {
	switch choice, known := s.Settings.Probe.Locate, len(s.Task.Locations) > 0; {
	case s.Task.Localization != "" || known && choice != Auto:
		return Ranking{}, nil
	case choice == Perfect:
		return Ranking{}, ErrUnknownLocation
	}
	return Once(s, "suspects", func() (Ranking, error) { return s.shortlist(ctx) })
}

var rankedBy = map[string]string{
	Covered: "ranked by the tests that run each line, the stack trace and the report",
	Worded:  "ranked by the report alone, as no test fails",
}

// shortlist ranks the suspects, and puts those that will be tried in the bug's story.
func (s Setup) shortlist(ctx context.Context) (Ranking, error) {
	r, err := s.Rank(ctx)
	if err != nil {
		return r, err
	}
	summary := fmt.Sprintf("guessed from the %s alone, for want of coverage: %s", r.Localization, r.Note)
	if r.isOrdered() {
		r.Suspects = r.Suspects[:min(len(r.Suspects), cmp.Or(s.Settings.Probe.Suspects, DefaultSuspects))]
		if summary = rankedBy[r.Localization]; r.Note != "" {
			summary += "; " + r.Note
		}
	}
	detail, err := json.Marshal(r)
	s.Record(ctx, Step{Stage: locateStage, Kind: "suspects", Summary: summary, Detail: detail})
	return r, err
}

// at returns the setup with the suspects' lines in place of any known ones.
func (s Setup) at(kind string, suspects ...Suspect) Setup {
	if len(suspects) > 0 {
		s.Task.Locations, s.Task.FromFix, s.Task.Localization = linesOf(suspects), false, kind
	}
	return s
}

func linesOf(suspects []Suspect) []bench.Location {
	var lines []bench.Location
	for _, suspect := range suspects {
		lines = append(lines, suspect.Lines...)
	}
	return lines
}

// inTurn shares the bug's patches between the suspects. The result's Locations are those
// of the turn that repaired the bug, or else all that were tried.
func (s Setup) inTurn(ctx context.Context, strategy Strategy, ranking Ranking) (Result, error) {
	patches, suspects := s.Settings.Patches, ranking.Suspects
	if patches == 0 && strategy.Patches > 0 {
		patches = max(strategy.Patches, len(suspects))
	}
	total := Result{Localization: ranking.Localization}
	for i, suspect := range suspects {
		left := patches - len(total.Candidates)
		if err := s.Spent(); err != nil || patches > 0 && left <= 0 {
			return total, err
		}
		turn := s.at(ranking.Localization, suspect).Share(fmt.Sprintf("place%d", i+1), share(left, i+1, len(suspects)))
		turn.Progress = func(doing string) { s.Tell("place %d of %d: %s", i+1, len(suspects), doing) }
		s.Record(ctx, Step{Stage: locateStage, Kind: "place", Summary: fmt.Sprintf("%s is %s", turn.Scope, suspect.Label())})
		r, err := strategy.Repair(ctx, turn)
		switch {
		case total.Repaired:
		case r.Repaired:
			total.Locations, total.Analysis = suspect.Lines, r.Analysis
		case i == 0:
			total.Analysis = r.Analysis
			fallthrough
		default:
			total.Locations = linesOf(suspects[:i+1])
		}
		total.Add(r.Candidates...)
		if err != nil && !errors.Is(err, ErrBudget) || total.Repaired && !s.Settings.AllPatches {
			return total, err
		}
	}
	return total, nil
}

// share is how many of the patches that are left go to the suspect with this rank: a part
// in proportion to 1/rank, after one has been set aside for each. Without a cap it is 0.
func share(left, rank, suspects int) int {
	if left <= 0 {
		return 0
	}
	weights := 0.0
	for later := rank; later <= suspects; later++ {
		weights += 1 / float64(later)
	}
	spare := max(left-(suspects-rank+1), 0)
	return 1 + int(math.Round(float64(spare)/float64(rank)/weights))
}
