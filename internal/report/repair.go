package report

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"drydock/agents"
	"drydock/internal/clean"
	"drydock/internal/runs"
	"drydock/sandbox/judge"
)

// fewAttempts is how many of a bug's attempts are listed unless all are asked for.
const fewAttempts = 5

// Evidence returns the indented compiler errors and failed tests behind a verdict.
func Evidence(level int, v *judge.Verdict) string {
	var b strings.Builder
	for _, d := range v.Diagnostics {
		b.WriteString(Indent(level, fmt.Sprintf("%s:%d: %s", d.File, d.Line, d.Message)))
	}
	for _, f := range v.Failures {
		b.WriteString(Indent(level, f.Test+": "+f.Message) + Indent(level+1, f.Trace))
	}
	if b.Len() == 0 && v.Outcome != judge.Plausible {
		return Indent(level, v.Output)
	}
	return b.String()
}

// Repair describes one bug's result for one model: the verdict, then the repair or
// the attempts. With verbose it shows every attempt with its diff.
func Repair(r runs.Result, slot runs.Slot, withModel, verbose bool) (string, error) {
	title := r.Bug
	if withModel {
		title += " with " + r.Model
	}
	var b strings.Builder
	b.WriteString(clean.Text(fmt.Sprintf("%s: %s\n", title, verdictOf(r))))
	b.WriteString(replayed(r.Replay))
	shown := 0
	if verbose || !r.Repaired {
		_, err := slot.Read(func(raw json.RawMessage) error {
			if shown++; !verbose && shown > fewAttempts {
				return nil
			}
			var c agents.Candidate
			err := json.Unmarshal(raw, &c)
			b.WriteString(attempt(c, verbose))
			return err
		})
		if err != nil {
			return "", err
		}
	}
	if !verbose && shown > fewAttempts {
		b.WriteString(Indent(1, fmt.Sprintf("and %d more; -v shows them all", shown-fewAttempts)))
	}
	if r.Repaired {
		diff, err := os.ReadFile(slot.PatchPath())
		if err != nil {
			return "", err
		}
		b.WriteString("\n" + Indent(0, string(diff)) + "\n")
	}
	return b.String(), nil
}

func verdictOf(r runs.Result) string {
	switch {
	case r.Status == runs.Failed:
		return "error: " + r.Detail
	case r.Status == runs.NotAdmitted:
		return "not admitted: " + r.Detail
	case r.Untested:
		return fmt.Sprintf("%s, none judged: the dataset's tests are not at hand", Count(r.Candidates(), "candidate"))
	case r.Repaired:
		text := fmt.Sprintf("repaired: a plausible patch after %s (%s)", Count(r.Candidates(), "candidate"), Seconds(r.Seconds))
		if len(r.Stages) > 1 {
			text += ", in the stage " + r.RepairedStage
		}
		if r.MatchesReference != nil && *r.MatchesReference {
			text += "; it matches the reference fix"
		}
		return text
	}
	return fmt.Sprintf("not repaired: %s (%s)", clean.Line(r.Detail, maxCell), Seconds(r.Seconds))
}

func attempt(c agents.Candidate, verbose bool) string {
	line := fmt.Sprintf("%s: %s", c.Name(), c.Outcome)
	if c.Detail != "" {
		line += ": " + c.Detail
	}
	text := Indent(1, clean.Line(line, maxCell))
	if !verbose {
		return text
	}
	for _, note := range c.Notes {
		text += Indent(2, note)
	}
	for _, omitted := range c.Omitted {
		text += Indent(2, "not in the prompt: "+omitted)
	}
	if c.Outcome != string(judge.Plausible) {
		text += Indent(2, c.Diff)
	}
	return text
}

// Stages gives the repairs and the tokens of each stage, for a strategy that has several.
func Stages(s runs.Summary) string {
	text := ""
	for _, t := range s.Models {
		if len(t.Stages) < 2 {
			continue
		}
		rows := [][]string{{"STAGE", "REPAIRED", "CANDIDATES", "PROMPT TOKENS", "REPLY TOKENS"}}
		for _, stage := range t.Stages {
			rows = append(rows, []string{
				stage.Name, strconv.Itoa(stage.Repaired), strconv.Itoa(stage.Candidates), strconv.Itoa(stage.PromptTokens), strconv.Itoa(stage.ReplyTokens),
			})
		}
		if text += "\n"; len(s.Models) > 1 {
			text += t.Model + ":\n"
		}
		text += Table(rows)
	}
	return clean.Text(text)
}
