package main

import (
	"fmt"
	"strconv"
	"strings"

	"drydock/cmd/internal/report"
	"drydock/cmd/internal/scores"
)

// printEvaluation prints the summaries, and under -v each bug before them.
func (a *app) printEvaluation(e *scores.Evaluation) error {
	summaries := e.Summaries()
	if a.json {
		// The output keeps its first error.
		for i := 0; a.verbose && i < len(e.Bugs); i++ {
			_ = a.out.line(e.Bugs[i])
		}
		for _, s := range summaries {
			_ = a.out.line(struct {
				scores.Summary
				Dataset    string `json:"dataset"`
				ManifestID string `json:"manifest_id,omitempty"`
				Skipped    int    `json:"skipped_rows"`
			}{s, e.Dataset, e.ManifestID, len(e.Skipped)})
		}
		return a.out.err
	}
	if summaries[0].N == 0 {
		return a.out.text("No bug was ranked.\n")
	}
	var text strings.Builder
	if a.verbose {
		text.WriteString(ranksTable(e) + "\n")
	}
	heading := strings.TrimSpace(e.Dataset+" "+e.ManifestID) + ": " + report.Count(summaries[0].N, "report") + ", with 95% intervals"
	text.WriteString(report.Columns{}.Row(heading) + "\n" + summaryTable(summaries, e.Rankers))
	return a.out.text(text.String())
}

func ranksTable(e *scores.Evaluation) string {
	rows := [][]string{append([]string{"best rank", "files"}, e.Rankers...)}
	for _, bug := range e.Bugs {
		row := []string{bug.ID, strconv.Itoa(bug.Files)}
		for _, name := range e.Rankers {
			switch r, ranked := bug.Rankings[name]; {
			case !ranked:
				row = append(row, "error")
			case r.Best == 0:
				row = append(row, "-")
			default:
				row = append(row, strconv.Itoa(r.Best))
			}
		}
		rows = append(rows, row)
	}
	return report.Table(rows)
}

// summaryTable has a column for each ranker.
func summaryTable(summaries []scores.Summary, rankers []string) string {
	rows := [][]string{append([]string{""}, rankers...)}
	add := func(title string, cell func(s *scores.Summary) string) {
		row := []string{title}
		for i := range summaries {
			row = append(row, cell(&summaries[i]))
		}
		if strings.Join(row[1:], "") != "" {
			rows = append(rows, row)
		}
	}
	share := func(title, key string, of func(s *scores.Summary) float64) {
		add(title, func(s *scores.Summary) string {
			return fmt.Sprintf("%.1f%% (%.0f-%.0f)", 100*of(s), 100*s.Intervals[key][0], 100*s.Intervals[key][1])
		})
	}
	mean := func(key string, of func(s *scores.Summary) float64) {
		add(strings.ToUpper(key), func(s *scores.Summary) string {
			return fmt.Sprintf("%.3f (%.2f-%.2f)", of(s), s.Intervals[key][0], s.Intervals[key][1])
		})
	}
	for _, k := range scores.Cutoffs {
		share(fmt.Sprint("hit@", k), fmt.Sprint("hit_at_", k), func(s *scores.Summary) float64 { return s.HitAt[k] })
	}
	for _, k := range scores.Cutoffs {
		share(fmt.Sprint("recall@", k), fmt.Sprint("recall_at_", k), func(s *scores.Summary) float64 { return s.RecallAt[k] })
	}
	mean("mrr", func(s *scores.Summary) float64 { return s.MRR })
	mean("map", func(s *scores.Summary) float64 { return s.MAP })
	share("precision", "precision", func(s *scores.Summary) float64 { return s.Precision })
	share("recall", "recall", func(s *scores.Summary) float64 { return s.Recall })
	mean("f1", func(s *scores.Summary) float64 { return s.F1 })
	for _, band := range scores.Bands {
		add(band, func(s *scores.Summary) string { return strconv.Itoa(s.Difficulty[band]) })
	}
	use := func(title string, of func(m *scores.ModelUse) int) {
		add(title, func(s *scores.Summary) string {
			if s.Model == nil {
				return ""
			}
			return strconv.Itoa(of(s.Model))
		})
	}
	use("invented paths", func(m *scores.ModelUse) int { return m.Invented })
	use("unusable replies", func(m *scores.ModelUse) int { return m.Unusable })
	use("tokens", func(m *scores.ModelUse) int { return m.PromptTokens + m.ReplyTokens })
	add("time a report", func(s *scores.Summary) string { return report.Seconds(s.Seconds) })
	return report.Table(rows)
}
