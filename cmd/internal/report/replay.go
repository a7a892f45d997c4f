package report

import (
	"cmp"
	"fmt"
	"slices"

	"drydock/cmd/internal/runs"
	"drydock/internal/clean"
)

// replayed says how one bug's result compares with that of the run which was replayed.
func replayed(r *runs.Replay) string {
	if r == nil {
		return ""
	}
	text := ""
	for _, d := range r.Differences {
		line := fmt.Sprintf("differs: %s: %s in the run, %s now", cmp.Or(d.Candidate, "the bug"), d.Was, d.Now)
		if d.Detail != "" {
			line += ": " + d.Detail
		}
		text += Indent(1, clean.Line(line, 2*maxCell))
	}
	for _, note := range r.Notes {
		text += Indent(1, "note: "+note)
	}
	return text
}

// Replay adds up the results of a replay. For any other run it stays empty.
type Replay struct {
	results, judged   int
	differing, failed []string
}

// Add counts one result.
func (t *Replay) Add(r runs.Result) {
	if r.Replay == nil {
		return
	}
	t.results++
	t.judged += r.Replay.Judged
	if len(r.Replay.Differences) > 0 && !slices.Contains(t.differing, r.Bug) {
		t.differing = append(t.differing, r.Bug)
	}
	if r.Status == runs.Failed && !slices.Contains(t.failed, r.Bug) {
		t.failed = append(t.failed, r.Bug)
	}
}

// Differs reports whether anything came out otherwise.
func (t *Replay) Differs() bool { return len(t.differing) > 0 }

// Text says whether the replay agrees with its run.
func (t *Replay) Text() string {
	judged := Count(t.judged, "patch") + " judged afresh"
	switch {
	case t.results == 0:
		return ""
	case t.Differs():
		return clean.Text(fmt.Sprintf("\nThe replay differs from the run for %s (%s): %s.\n", Count(len(t.differing), "bug"), judged, clean.Some(t.differing, 8)))
	case len(t.failed) > 0:
		return fmt.Sprintf("\nThe replay is incomplete, as %s ended in an error. So far it agrees with the run: %s.\n", Count(len(t.failed), "bug"), judged)
	}
	return fmt.Sprintf("\nThe replay agrees with the run: %s, each with the same verdict.\n", judged)
}
