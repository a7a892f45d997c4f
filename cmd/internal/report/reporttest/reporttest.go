// Package reporttest writes run folders for tests, with no engine and no model.
package reporttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/cmd/internal/runs"
	"drydock/cmd/internal/scores"
	"drydock/sandbox/judge"
)

// Run describes a run of `repair`. All but Bugs may be left out.
type Run struct {
	Strategy, Model string
	Seed            int64
	Settings        map[string]any
	// Bugs gives each bug's candidates, a letter each: p plausible, m plausible and matching the
	// reference, f plausible and flagged, t trigger failed, k the same from the cache and with a test set aside,
	// c compile failed, u unparsable. A | starts the second stage.
	// It may also be "pending", "error" or "not admitted".
	Bugs map[string]string
	// Text, if set, gives every text that a bug, a patch or a model would, in about so many lines.
	Text func(what string, lines int) string
	// Change, if set, may alter each result before it is written.
	Change func(*runs.Result)
}

// Hostile is text that would act if it were taken for HTML, Markdown, LaTeX, a formula or terminal codes.
const Hostile = "=1+1;@A1</script><!--<script>window.ran=1</script><img src=x onerror=\"window.ran=1\">" +
	"|[a](javascript:b)\\input{x}$%&\x1b]0;t\a\u202e"

// Diff returns a patch that puts lines in the place of one.
func Diff(lines string) string {
	return fmt.Sprintf("--- a/m.py\n+++ b/m.py\n@@ -3,2 +3,%d @@\n def f(a):\n-    return a - 1\n+%s\n", 2+strings.Count(lines, "\n"), strings.ReplaceAll(lines, "\n", "\n+"))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func raw(t testing.TB, v any) json.RawMessage {
	data, err := json.MarshalIndent(v, "", "  ")
	must(t, err)
	return data
}

// Write makes the run in dir, and returns dir.
func (r Run) Write(t testing.TB, dir string) string {
	t.Helper()
	r.Strategy, r.Model = cmp.Or(r.Strategy, "base"), cmp.Or(r.Model, "m")
	if r.Text == nil {
		r.Text = func(what string, _ int) string { return what }
	}
	folder, err := runs.Create(dir)
	must(t, err)
	defer folder.Close()
	bugs := slices.Sorted(maps.Keys(r.Bugs))
	must(t, folder.Begin(runs.Manifest{Command: "repair", Strategy: r.Strategy, Bugs: bugs, Seed: r.Seed, Models: []runs.Model{{Name: r.Model}}, Settings: raw(t, r.Settings)}))
	for _, bug := range bugs {
		if r.Bugs[bug] != "pending" {
			r.writeBug(t, folder.Slot(folder.Manifest.Models[0], bug), bug)
		}
	}
	return dir
}

var outcomes = map[rune]judge.Outcome{'p': judge.Plausible, 'f': judge.Plausible, 'm': judge.Plausible, 't': judge.TriggerFailed, 'k': judge.TriggerFailed, 'c': judge.CompileFailed}

func (r Run) writeBug(t testing.TB, slot runs.Slot, bug string) {
	result := runs.Result{
		Bug: bug, Language: "python", Model: r.Model, Strategy: r.Strategy, Status: runs.Done, Admitted: true, Image: "sha256:1",
		Size: []string{"SL", "SH", "SM", "SF"}, Localization: agents.Perfect, Budget: &runs.Budget{Patches: 30}, Outcomes: map[string]int{},
		Seconds: 10, Timing: map[string]float64{"prepare": 2, "repair": 8},
	}
	letters, failure := r.Bugs[bug], judge.Failure{Test: r.Text("test_f", 1), Message: r.Text("assert 1 == 2", 1), Trace: r.Text("Traceback", 30)}
	switch letters {
	case "error":
		letters, result.Status, result.Detail = "", runs.Failed, r.Text("the server went away", 1)
	case "not admitted":
		letters, result.Status, result.Detail, result.Admitted = "", runs.NotAdmitted, r.Text("no test fails", 1), false
	}
	var made agents.Result
	stage, attempt, context := "base", 0, r.Text("the prompt", 120)
	for _, letter := range letters {
		if attempt++; letter == '|' {
			stage, attempt = "sig", 0
			made.Steps = append(made.Steps, agents.Step{Stage: stage, Kind: "retrieve", Summary: r.Text("25 signatures", 1), After: len(made.Candidates),
				Detail: raw(t, map[string]any{r.Text("query", 1): []string{r.Text("a cause", 1)}})})
			continue
		}
		c := agents.Candidate{Stage: stage, Attempt: attempt, Outcome: agents.Unparsable, PromptTokens: 100, ReplyTokens: 10, Seconds: 1}
		c.Exchange = fmt.Sprintf("exchange-%s-%04d", stage, attempt)
		if outcome, judged := outcomes[letter]; judged {
			c.Diff = Diff(r.Text("    return a + 1  # "+c.Name(), 8))
			v := judge.Verdict{Outcome: outcome, Stage: "full", Diff: c.Diff, Tests: judge.Counts{Selected: 7, Passed: 7}, Seconds: 0.5}
			if outcome != judge.Plausible {
				v.Detail, v.Failures, v.Output, v.Tests = failure.Message, []judge.Failure{failure}, r.Text("output", 20), judge.Counts{Selected: 1, Failed: 1}
			} else if c.MatchesReference = new(letter == 'm'); letter == 'm' || result.MatchesReference == nil {
				result.MatchesReference = c.MatchesReference
			}
			if letter == 'k' {
				v.Cached, v.Seconds, v.SetAside = true, 0, []string{"test_clock"}
			}
			if letter == 'f' {
				v.Flags, v.Notes = []string{"always-equal"}, []string{"a leniency", "flagged as always-equal: " + r.Text("a reason", 1)}
			}
			c.SetVerdict(v)
		}
		request := llm.Request{Messages: []llm.Message{{Role: llm.User, Content: context + "\n\n" + r.Text("what was retrieved", 25)}}}
		step := map[string]any{"version": 1, "request": request, "response": llm.Reply{Text: r.Text("the reply", 35), PromptTokens: 100}}
		// Not by Save, which waits for the disk.
		must(t, os.MkdirAll(slot.StepsDir(), 0o755))
		must(t, os.WriteFile(slot.StepPath(c.Exchange), raw(t, map[string]any{"version": runs.Version, "value": step}), 0o644))
		made.Steps = append(made.Steps, agents.Step{Stage: stage, Kind: "ask", Exchange: c.Exchange, After: len(made.Candidates), PromptTokens: 100, ReplyTokens: 10, Seconds: 1})
		made.Add(c)
		result.Outcomes[c.Outcome]++
	}
	made.Total()
	result.Repaired, result.PromptTokens, result.ReplyTokens, result.ModelSeconds = made.Repaired, made.PromptTokens, made.ReplyTokens, made.ModelSeconds
	result.RepairedStage, result.TokensToRepair = made.FirstRepair()
	result.Stages = made.Stages
	result.Story = runs.Story{
		Report: r.Text("f is off by two", 10), Reference: Diff(r.Text("    return a + 1", 3)), Failures: raw(t, []judge.Failure{failure}),
		Analysis: raw(t, map[string]string{"root_cause": r.Text("the sign", 3)}), Steps: raw(t, made.Steps),
	}
	if r.Change != nil {
		r.Change(&result)
	}
	must(t, slot.Write(result, func(yield func(any, error) bool) {
		for _, c := range made.Candidates {
			if !yield(c, nil) {
				return
			}
		}
	}))
}

// Evaluation writes a file in which each ranker puts each report's faulty file at that rank, or with 0 nowhere.
func Evaluation(t testing.TB, path string, ranks map[string][]int) string {
	e := scores.Evaluation{Plan: scores.Plan{Dataset: "reports", Rankers: slices.Sorted(maps.Keys(ranks))}}
	for i := range ranks[e.Rankers[0]] {
		bug := scores.Bug{ID: fmt.Sprint("report-", i), Truth: map[string]scores.Class{"bad": scores.Exists}, Rankings: map[string]scores.Ranking{}}
		for ranker, list := range ranks {
			ranked := slices.Repeat([]string{"good"}, list[i])
			if list[i] > 0 {
				ranked[list[i]-1] = "bad"
			}
			bug.Rankings[ranker] = scores.Score(ranked, bug.Truth)
		}
		e.Selected, e.Bugs = append(e.Selected, bug.ID), append(e.Bugs, bug)
	}
	must(t, e.Write(path))
	return path
}

// Large writes a run the size of Defects4J: 854 bugs with 30 candidates each. A prompt has
// 7 KB, of which a sixth is new each time, a reply 1.7 KB and a verdict 3 KB. The text is
// random words, which compress worse than code does.
func Large(t testing.TB) string {
	random := rand.New(rand.NewPCG(1, 1))
	words := make([]string, 2000)
	for i := range words {
		for range 3 + random.IntN(6) {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	word := func() string { return words[random.IntN(1+random.IntN(len(words)))] }
	r := Run{Strategy: "relrepair", Settings: map[string]any{"all_patches": true}, Bugs: map[string]string{}, Text: func(_ string, lines int) string {
		var b strings.Builder
		for range lines {
			fmt.Fprintf(&b, "        %s = %s.%s(%s, \"%s\")\n", word(), word(), word(), word(), word())
		}
		return strings.TrimRight(b.String(), "\n")
	}}
	for i := range 854 {
		letters, choice := []byte("t|"), []string{"tttccu", "ttttttttttccupm"}[i%2]
		for range 29 {
			letters = append(letters, choice[random.IntN(len(choice))])
		}
		r.Bugs[fmt.Sprintf("defects4j:Project%d:%d", i%17, 1+i/17)] = string(letters)
	}
	return r.Write(t, filepath.Join(t.TempDir(), "large"))
}
