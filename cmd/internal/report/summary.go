package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"drydock/cmd/internal/runs"
	"drydock/internal/clean"
)

const caveat = "Plausible is not correct: it only means that every admitted test passed. Read a patch before you use it.\n"

// Validation sums up a run of `validate`.
func Validation(t runs.Totals) string {
	text := fmt.Sprintf("%s: %s.\n", Count(t.Candidates, "patch"), outcomes(t.Outcomes))
	if t.Selected > 1 {
		text += "Bugs with a plausible patch: " + rates(t) + ".\n"
		text += resolvedLine(t) + shortfall(t)
	}
	if t.Repaired > 0 {
		text += caveat
	}
	return clean.Text(text)
}

// Repairs sums up a run of `repair`, comparing the models if there are several.
func Repairs(s runs.Summary) string {
	text := ""
	if len(s.Models) > 1 {
		text = comparison(s.Models)
		for _, t := range s.Models {
			if line := resolvedLine(t); line != "" {
				text += t.Model + ": " + line
			}
		}
	} else {
		t := s.Models[0]
		text = fmt.Sprintf("Bugs repaired: %s.\nTried %s", rates(t), Count(t.Candidates, "candidate"))
		if t.PromptTokens > 0 {
			text += fmt.Sprintf(", with %d prompt and %d reply tokens", t.PromptTokens, t.ReplyTokens)
		}
		text += ".\n" + resolvedLine(t) + shortfall(t)
	}
	most := func(of func(runs.Totals) int) int {
		return of(slices.MaxFunc(s.Models, func(a, b runs.Totals) int { return of(a) - of(b) }))
	}
	if n := most(func(t runs.Totals) int { return t.Untested }); n > 0 {
		text += fmt.Sprintf("No tests are at hand for %s: patches were counted, but none was judged.\n", Count(n, "bug"))
	}
	if n := most(func(t runs.Totals) int { return t.Perfect }); n > 0 {
		text += fmt.Sprintf("Localization was perfect for %s: the faulty lines were taken from the reference fix.\n", Count(n, "bug"))
	}
	if most(func(t runs.Totals) int { return t.Repaired }) > 0 {
		text += caveat
	}
	return clean.Text(text)
}

func comparison(models []runs.Totals) string {
	rows := [][]string{{"MODEL", "OF SELECTED", "OF ADMITTED", "ERRORS", "CANDIDATES", "PROMPT TOKENS", "REPLY TOKENS", "TIME"}}
	for _, t := range models {
		rows = append(rows, []string{
			t.Model, share(t.Repaired, t.Selected), share(t.Repaired, t.Admitted), strconv.Itoa(len(t.Errors)),
			strconv.Itoa(t.Candidates), strconv.Itoa(t.PromptTokens), strconv.Itoa(t.ReplyTokens), Seconds(t.Seconds),
		})
	}
	return "Bugs repaired by each model:\n" + Table(rows)
}

func share(part, whole int) string {
	return fmt.Sprintf("%d of %d%s", part, whole, percent(part, whole))
}

func rates(t runs.Totals) string {
	return fmt.Sprintf("%d, out of %d selected%s and %d admitted%s",
		t.Repaired, t.Selected, percent(t.Repaired, t.Selected), t.Admitted, percent(t.Repaired, t.Admitted))
}

func percent(part, whole int) string {
	if whole == 0 {
		return ""
	}
	return fmt.Sprintf(" (%.1f%%)", 100*float64(part)/float64(whole))
}

// outcomes lists counts, the largest first.
func outcomes(counts map[string]int) string {
	var parts []string
	for _, name := range byCount(counts) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[name], name))
	}
	return strings.Join(parts, ", ")
}

// shortfall names the bugs that count as selected but got no full attempt.
func shortfall(t runs.Totals) string {
	text := ""
	for _, part := range []struct {
		title string
		bugs  []string
	}{
		{"Not admitted", slices.Sorted(maps.Keys(t.NotAdmitted))},
		{"Without a patch", t.NoPatch},
		{"With an error", slices.Sorted(maps.Keys(t.Errors))},
	} {
		if len(part.bugs) > 0 {
			text += fmt.Sprintf("%s (%d): %s.\n", part.title, len(part.bugs), clean.Some(part.bugs, 8))
		}
	}
	return text
}
