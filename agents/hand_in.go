package agents

import (
	"slices"

	"drydock/sandbox/judge"
)

// Submission returns the index of the one candidate that goes to a bug's hidden tests, or -1. It is
// the strategy's own choice, or the first that passed the tests at hand, or else the last that only failed some, as a fix may have to.
func (r *Result) Submission() int {
	if r.Chosen > 0 {
		return r.Chosen - 1
	}
	if first := slices.IndexFunc(r.Candidates, Candidate.Plausible); first >= 0 {
		return first
	}
	for i, c := range slices.Backward(r.Candidates) {
		if c.Outcome == string(judge.Regression) {
			return i
		}
	}
	return -1
}

// Grade gives the submission the verdict of the hidden tests. No other candidate is plausible after that.
func (r *Result) Grade(submission int, v judge.Verdict) {
	for i, c := range r.Candidates {
		if i != submission && c.Plausible() {
			passed := *c.Verdict
			passed.Outcome = NotHandedIn
			r.Candidates[i].SetVerdict(passed)
		}
	}
	handedIn := &r.Candidates[submission]
	handedIn.Notes = append(slices.Clone(handedIn.Notes), "handed in; by the tests at hand: "+handedIn.Detail)
	handedIn.SetVerdict(v)
	r.Add()
	r.Total()
}

// JudgedBy returns the setup with all of a bug's session that a strategy may use.
func (s Setup) JudgedBy(session Judge) Setup {
	s.Judge = session
	s.Probe, _ = session.(Probe)
	if own, ok := session.(*judge.Session); ok {
		s.NewWorkspace = func() *judge.Workspace { return own.Workspace(judge.WorkspaceOptions{}) }
		if visible := own.Visible(); visible != nil {
			s.Judge, s.Probe = visible, nil
		}
	}
	return s
}
