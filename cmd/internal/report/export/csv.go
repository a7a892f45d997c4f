package export

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"drydock/cmd/internal/report"
	"drydock/internal/clean"
)

// formula matches where a spreadsheet would start to compute: at the start of a cell, or
// after a semicolon, which is what separates cells in much of the world.
var formula = regexp.MustCompile(`(^|;)([ "]*[=+@\-＝＋＠－])`)

// csvText puts a cell on one line, and an apostrophe before what could be a formula.
func csvText(s string) string {
	s = clean.Line(s, maxCell)
	if _, err := strconv.ParseFloat(s, 64); err == nil || s == "-" {
		return s
	}
	return formula.ReplaceAllString(s, "$1'$2")
}

type table struct{ bytes.Buffer }

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if f, ok := cell.(float64); ok {
			cell = strconv.FormatFloat(f, 'f', 4, 64)
		}
		texts[i] = csvText(fmt.Sprint(cell))
	}
	_ = csv.NewWriter(t).WriteAll([][]string{texts}) // A buffer takes everything.
}

func cells(texts []string) []any {
	all := make([]any, len(texts))
	for i, text := range texts {
		all[i] = text
	}
	return all
}

// SheetCSV returns one table as it is shown.
func SheetCSV(s report.Sheet) []byte {
	var t table
	t.row(cells(s.Head)...)
	for _, row := range s.Rows {
		t.row(cells(row)...)
	}
	return t.Bytes()
}

// BugsCSV returns a row for each bug of each run.
func BugsCSV(study *report.Study) []byte {
	var t table
	head := strings.Fields(`run strategy model seed bug project language size state admitted repaired error repaired_stage matches_reference
		localization candidates plausible prompt_tokens reply_tokens tokens_to_repair seconds image detail`)
	if study.Labels != nil {
		head = append(head, "review")
	}
	head = append(head, "model_seconds", "test_seconds", "seconds_to_repair", "cached_verdicts")
	t.row(cells(head)...)
	for _, r := range study.Runs {
		for _, e := range r.Entries {
			var matches, toRepair, secondsToRepair any = "", "", ""
			if e.MatchesReference != nil {
				matches = e.Matches()
			}
			if e.ToRepair != nil {
				toRepair, secondsToRepair = e.ToRepair.Tokens, e.ToRepair.Seconds()
			}
			row := []any{
				r.Name, r.Method(), r.Model.Name, r.Folder.Manifest.Seed, e.Bug, report.Project(e.Bug), e.Language, strings.Join(e.Size, " "),
				e.State, e.Admitted, e.Repaired, e.Erred(), e.RepairedStage, matches, e.Localization, e.Candidates(), len(e.Plausible()),
				e.PromptTokens, e.ReplyTokens, toRepair, e.Seconds, e.Image, e.Detail,
			}
			if study.Labels != nil {
				row = append(row, study.Labels.Review(e))
			}
			t.row(append(row, e.Spent.ModelSeconds, e.Spent.TestSeconds, secondsToRepair, e.Spent.Cached)...)
		}
	}
	return t.Bytes()
}

// RanksCSV returns a row for each report and ranker of each evaluation.
func RanksCSV(study *report.Study) []byte {
	var t table
	t.row("evaluation", "ranker", "instance_id", "repo", "best_rank", "reciprocal_rank", "average_precision", "difficulty", "error")
	for _, e := range study.Evaluations {
		for _, ranker := range e.Rankers {
			for _, bug := range e.Bugs {
				row := []any{e.Name, ranker, bug.ID, bug.Repo, "", "", "", "", bug.Error}
				if r, ok := bug.Rankings[ranker]; ok {
					if copy(row[5:], []any{r.ReciprocalRank, r.AveragePrecision, r.Difficulty}); r.Best > 0 {
						row[4] = r.Best
					}
				}
				t.row(row...)
			}
		}
	}
	return t.Bytes()
}
