package report

import (
	"fmt"
	"slices"
	"strings"

	"drydock/bench/swebench"
	"drydock/cmd/internal/runs"
)

// This file reports on bugs with hidden tests, which have SWE-bench's verdict beside ours.

// resolvedLine gives a run's official rate, or "" if it has none.
func resolvedLine(t runs.Totals) string {
	if t.Resolved == nil {
		return ""
	}
	text := fmt.Sprintf("Resolved by SWE-bench's rules: %s selected, and %s admitted.\n", share(*t.Resolved, t.Selected), share(*t.Resolved, t.Admitted))
	if len(t.Saw) > 0 {
		text += "The strategy saw " + strings.Join(t.Saw, " and ") + ", so no rate of this run compares with a published one.\n"
	}
	return text
}

// InstanceID returns the name that SWE-bench's files give a bug: an instance's own, or else the bug's ID.
func InstanceID(bug string) string {
	if dataset, name, _ := strings.Cut(bug, ":"); dataset != "project" && swebench.IsInstance(name) {
		return name
	}
	return bug
}

// saw returns what the run's strategy was shown that SWE-bench keeps from it.
func (r *Run) saw() []string {
	if i := slices.IndexFunc(r.Entries, func(e *Entry) bool { return len(e.Saw) > 0 }); i >= 0 {
		return r.Entries[i].Saw
	}
	return nil
}

// IsResolved reports whether a patch resolves the bug by SWE-bench's rules.
func (e *Entry) IsResolved() bool { return e.Resolved != nil && *e.Resolved }

func (f *Findings) resolvedSheet() Sheet {
	s := Sheet{Title: "Resolved by SWE-bench's rules", Keys: 1, Head: []string{"Run", "Resolved", "Selected", "Of selected", "Admitted", "Of admitted", "Plausible"}, Notes: []string{
		"Resolved means that the listed tests pass, whatever the patch touches. Published rates are of all selected instances.",
		"An instance is not admitted if its reference fix does not resolve it here.",
	}}
	for _, r := range f.Runs {
		if r.Resolved != nil {
			s.add(r.Name, *r.Resolved, r.Selected, withInterval(rate(float64(*r.Resolved), r.Selected)),
				r.Admitted, withInterval(rate(float64(*r.Resolved), r.Admitted)), r.Repaired)
		}
	}
	return s
}

// disagreement is a patch that is resolved or plausible, but not both.
type disagreement struct{ run, bug, why string }

func (r *Run) disagreements() (all []disagreement) {
	for _, e := range r.Entries {
		for _, s := range e.Samples {
			if s.Disagreement != "" {
				all = append(all, disagreement{r.Name, e.Bug, s.Disagreement})
			}
		}
	}
	return all
}

func (f *Findings) disagreementsSheet() Sheet {
	s := Sheet{Title: "Where the two verdicts differ", Keys: 3, Head: []string{"Run", "Bug", "Why"}}
	for _, d := range f.disagreements {
		s.add(d.run, d.bug, d.why)
	}
	return s
}

// Resolved spells SWE-bench's verdict.
func Resolved(resolved bool) string {
	if resolved {
		return "resolved"
	}
	return "unresolved"
}
