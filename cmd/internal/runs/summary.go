package runs

import (
	"cmp"
	"reflect"
	"slices"

	"drydock/agents"
	"drydock/internal/store"
)

// Summary is summary.json. It is derived from the results, and nothing reads it back.
type Summary struct {
	Version  int    `json:"version"`
	Command  string `json:"command"`
	Strategy string `json:"strategy,omitempty"`
	// Complete is set when no bug is pending or ended in an error.
	Complete bool     `json:"complete"`
	Models   []Totals `json:"models"`
}

// Totals adds up one model's results.
type Totals struct {
	Model    string `json:"model"`
	Selected int    `json:"selected"`
	Admitted int    `json:"admitted"`
	// Repaired counts the bugs with a plausible patch.
	Repaired int `json:"repaired"`
	// The rates are null where there is nothing to divide by.
	RateSelected *float64 `json:"rate_selected"`
	RateAdmitted *float64 `json:"rate_admitted"`
	Untested     int      `json:"untested"`
	Pending      int      `json:"pending"`
	// Resolved counts the bugs that SWE-bench's rules call so, if the run has any with hidden tests.
	// Saw is as for a Result.
	Resolved *int     `json:"resolved,omitempty"`
	Saw      []string `json:"saw,omitempty"`
	// Perfect counts the bugs whose fault locations came from the reference fix.
	Perfect int `json:"perfect_localization"`

	RepairedBugs []string `json:"repaired_bugs"`
	NoPatch      []string `json:"no_patch"`
	// NotAdmitted and Errors give the reason for each such bug.
	NotAdmitted map[string]string `json:"not_admitted"`
	Errors      map[string]string `json:"errors"`
	// Stopped counts the bugs whose work each cap ended.
	Stopped map[string]int `json:"stopped,omitempty"`

	Candidates   int            `json:"candidates"`
	Outcomes     map[string]int `json:"outcomes"`
	PromptTokens int            `json:"prompt_tokens"`
	ReplyTokens  int            `json:"reply_tokens"`
	Seconds      float64        `json:"seconds"`
	// Stages are in the order in which they were first met.
	Stages []StageTotals `json:"stages,omitempty"`
}

// StageTotals adds up one stage of a strategy. Repaired counts the bugs that it was the first to repair.
type StageTotals struct {
	agents.StageTotal
	Repaired int `json:"repaired"`
}

// Summarize adds up the stored results of some of the run's bugs.
func (r *Run) Summarize(bugs []string) (Summary, error) {
	s := Summary{Version: Version, Command: r.Manifest.Command, Strategy: r.Manifest.Strategy, Complete: true}
	for _, m := range r.Manifest.Models {
		t := Totals{
			Model: m.Name, Selected: len(bugs), RepairedBugs: []string{}, NoPatch: []string{},
			NotAdmitted: map[string]string{}, Errors: map[string]string{}, Outcomes: map[string]int{}, Stopped: map[string]int{},
		}
		for _, id := range bugs {
			result, err := r.Slot(m, id).Read(nil)
			if err != nil {
				return s, err
			}
			t.add(result)
		}
		t.RateSelected, t.RateAdmitted = rate(t.Repaired, t.Selected), rate(t.Repaired, t.Admitted)
		s.Complete = s.Complete && t.Pending == 0 && len(t.Errors) == 0
		s.Models = append(s.Models, t)
	}
	return s, nil
}

// WriteSummary stores the summary of the whole run, and returns that of this process's bugs.
func (r *Run) WriteSummary() (Summary, error) {
	// A shard may put its summary over a later one. So each looks again after writing,
	// and whichever writes last has seen every result that came before.
	var written Summary
	for range summaryTries {
		s, err := r.Summarize(r.Manifest.Bugs)
		if err != nil {
			return s, err
		}
		if reflect.DeepEqual(s, written) {
			break
		}
		if err := store.WriteJSON(r.path(summaryFile), s); err != nil || r.Shard.Whole() {
			return s, err
		}
		written = s
	}
	return r.Summarize(r.Bugs())
}

// summaryTries bounds that: while results keep coming, their shards will write later.
const summaryTries = 4

func (t *Totals) add(r *Result) {
	if r == nil {
		t.Pending++
		return
	}
	switch r.Status {
	case NotAdmitted:
		t.NotAdmitted[r.Bug] = r.Detail
	case Failed:
		t.Errors[r.Bug] = r.Detail
	case NoPatch:
		t.NoPatch = append(t.NoPatch, r.Bug)
	case Done:
	}
	if r.Admitted {
		t.Admitted++
	}
	if r.Untested {
		t.Untested++
	}
	if r.Repaired {
		t.Repaired++
		t.RepairedBugs = append(t.RepairedBugs, r.Bug)
	}
	t.Resolved = CountResolved(t.Resolved, r)
	if len(r.Saw) > 0 {
		t.Saw = r.Saw
	}
	if r.Localization == "perfect" {
		t.Perfect++
	}
	if r.Stopped != "" {
		t.Stopped[r.Stopped]++
	}
	for outcome, n := range r.Outcomes {
		t.Outcomes[outcome] += n
	}
	t.Candidates += r.Candidates()
	t.PromptTokens += r.PromptTokens
	t.ReplyTokens += r.ReplyTokens
	t.Seconds += r.Seconds
	for _, s := range r.Stages {
		i := slices.IndexFunc(t.Stages, func(sum StageTotals) bool { return sum.Name == s.Name })
		if i < 0 {
			i, t.Stages = len(t.Stages), append(t.Stages, StageTotals{StageTotal: agents.StageTotal{Name: s.Name}})
		}
		sum := &t.Stages[i]
		sum.Candidates += s.Candidates
		sum.Plausible += s.Plausible
		sum.PromptTokens += s.PromptTokens
		sum.ReplyTokens += s.ReplyTokens
		if s.Name == r.RepairedStage {
			sum.Repaired++
		}
	}
}

// CountResolved adds a result to a count, which stays nil until one has hidden tests.
func CountResolved(count *int, r *Result) *int {
	if r.Resolved == nil {
		return count
	}
	count = cmp.Or(count, new(int))
	if *r.Resolved {
		*count++
	}
	return count
}

func rate(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}
