package report

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"drydock/agents"
	"drydock/cmd/internal/runs"
	"drydock/internal/clean"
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
	if r.Resolved != nil {
		title += ": " + Resolved(*r.Resolved)
	}
	b.WriteString(clean.Text(fmt.Sprintf("%s: %s\n", title, verdictOf(r))))
	b.WriteString(replayed(r.Replay))
	if verbose || !r.Repaired {
		text, err := attempts(slot, verbose)
		if err != nil {
			return "", err
		}
		b.WriteString(text)
	}
	if r.Repaired {
		diff, err := os.ReadFile(slot.PatchPath())
		if err != nil {
			return "", err
		}
		flags, err := flagNotes(slot)
		if err != nil {
			return "", err
		}
		b.WriteString(flags + "\n" + Indent(0, string(diff)) + "\n")
	}
	return b.String(), nil
}

// attempts lists a bug's first few candidates, or with verbose all, each after the steps that led to it.
func attempts(slot runs.Slot, verbose bool) (string, error) {
	var texts []string
	var nearest agents.Candidate
	count := 0
	whole, err := slot.Read(func(raw json.RawMessage) error {
		var c agents.Candidate
		err := json.Unmarshal(raw, &c)
		if count++; verbose || count <= fewAttempts {
			texts = append(texts, attempt(c, verbose))
		}
		if c.Verdict != nil && len(c.Verdict.Mended) > 0 && (nearest.Verdict == nil || c.Verdict.Tests.Failed < nearest.Verdict.Tests.Failed) {
			nearest = c
		}
		return err
	})
	if err != nil || whole == nil {
		return "", err
	}
	if more := count - len(texts); more > 0 {
		texts = append(texts, Indent(1, fmt.Sprintf("and %d more; -v shows them all", more)))
	}
	var steps []agents.Step
	if verbose && len(whole.Story.Steps) > 0 {
		err = json.Unmarshal(whole.Story.Steps, &steps)
	}
	texts = append(texts, "")
	for _, step := range slices.Backward(steps) {
		if at := min(max(step.After, 0), len(texts)-1); step.Summary != "" {
			texts[at] = Indent(1, "· "+clean.Line(step.Summary, 2*maxCell)) + texts[at]
		}
	}
	if nearest.Verdict != nil && !whole.Repaired {
		texts = append(texts, partialRepair(nearest))
	}
	return strings.Join(texts, ""), err
}

// partialRepair shows a candidate that mends some of the triggers and breaks nothing.
func partialRepair(c agents.Candidate) string {
	return "\n" + Indent(1, c.Name()+": "+c.Detail) + Indent(1, c.Verdict.Advice()) + "\n" + Indent(0, c.Diff)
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
		if r.MatchesReference != nil {
			text += map[bool]string{true: "; it matches the reference fix", false: "; it differs from the reference fix"}[*r.MatchesReference]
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
