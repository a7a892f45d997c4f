package multifixer

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/internal/tooluse"
	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/internal/clean"
	"drydock/internal/code"
	"drydock/internal/code/replies"
)

type analyzeView struct {
	contextView
	// Tools are described in the prompt only for a model that is not sent them.
	Tools []tooluse.IndexTool
	Steps int
}

// analyzer is the conversation in which a root cause is looked for.
type analyzer struct {
	*material
	index  *code.Index
	native bool
	talk   tooluse.Conversation
	// start is the budget that the analysis began with.
	start     agents.Left
	concluded bool
	asked     int
	made      []call
	// read holds the definitions whose source the model asked for.
	read   []*code.Symbol
	result Analysis
}

// maxFruitless is how many turns in a row may bring nothing new.
const maxFruitless = 2

// What the analyzer is told between turns.
const (
	sayNudge    = "That is neither a tool call nor a conclusion. Call a tool, or answer with a line that starts with ROOT CAUSE: and one that starts with RELEVANT:."
	sayRepeated = "You made this call before, and its answer is above."
	sayNoMore   = "No calls are left."
	sayConclude = `No more look-ups. Give your conclusion now, as a JSON object. Under "root_cause", explain the fault in this code. Under "relevant", list the names of the functions that bear on it.`
)

var conclusionFormat = json.RawMessage(`{"type":"object","properties":{"root_cause":{"type":"string"},` +
	`"relevant":{"type":"array","items":{"type":"string"}}},"required":["root_cause","relevant"],"additionalProperties":false}`)

func (z *analyzer) run(ctx context.Context) error {
	z.start = z.Left()
	z.talk = tooluse.Conversation{Nudge: sayNudge, Patience: maxFruitless, MaxCalls: z.AnalysisSteps, MaxSaid: 2000}
	if _, err := z.talk.Run(ctx, lookups{z}); err != nil || z.concluded {
		return err
	}
	a, err := z.ask(ctx, true)
	if err != nil {
		return err
	}
	t := z.readTurn(a)
	if len(t.calls) == 0 {
		t.cause = cmp.Or(t.cause, z.unlabelled(a))
	}
	z.conclude(ctx, a, t)
	return nil
}

// readTurn takes a root cause that only repeats the instructions for none.
func (z *analyzer) readTurn(a answer) turn {
	t := readTurn(a.Reply)
	if parrots(t.cause, cmp.Or(z.prompts["multi-analyze"], analyzeText)+sayConclude) {
		t.cause = ""
	}
	return t
}

// unlabelled returns a whole reply in plain words if it names some of the suspect code, or "".
func (z *analyzer) unlabelled(a answer) string {
	text := strings.TrimSpace(replies.WithoutThinking(a.Text))
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n\t.,:;()`'\"*", r) })
	about := slices.ContainsFunc(z.buggy.Places, func(h replies.Place) bool {
		at := z.buggy.Sheet(h.Number).Surroundings(h.Number)
		return slices.Contains(words, at.Function) || strings.Contains(text, h.Path)
	})
	if !about || a.CutOff != "" || strings.HasPrefix(text, "```") || strings.HasPrefix(text, "{") {
		return ""
	}
	return text
}

func (z *analyzer) ask(ctx context.Context, last bool) (answer, error) {
	z.asked++
	z.Tell("analyzing: request %d", z.asked)
	all := z.buggy.Numbers()
	view := analyzeView{contextView: z.view(z.buggy, all, nil), Steps: z.AnalysisSteps}
	req := llm.Request{Temperature: new(0.0), Reserve: 2 * replyRoom}
	switch {
	case last:
		req.Format = conclusionFormat
	case z.native:
		for _, t := range tooluse.IndexTools {
			req.Tools = append(req.Tools, t.Native())
		}
		req.Reserve += replyRoom
	}
	if !z.native && z.AnalysisSteps > 0 {
		view.Tools = tooluse.IndexTools
	}
	ending := ""
	if last {
		ending = sayConclude
	}
	cuts := append(z.cuts(&view.contextView, z.buggy, all), prompt.Keep("excerpts", &view.Code, 3))
	return ask(ctx, z.Setup, agents.Question{Step: analysisStage, Attempt: z.asked, Model: z.AnalyzerModel, Request: req},
		withTurns(analyzePrompt.Versions(z.prompts, &view, cuts...), z.talk.Turns, ending))
}

// withTurns goes on from each version of the first prompt with the conversation. Older
// turns are shortened before anything else is, and the latest only at the end. An ending
// joins the last message, since some servers want the model's turn after every other.
func withTurns(versions iter.Seq2[prompt.Version, error], turns []llm.Message, ending string) iter.Seq2[prompt.Version, error] {
	with := func(v prompt.Version, older, latest int) prompt.Version {
		cut := false
		v.Messages = slices.Clone(v.Messages)
		for i, m := range turns {
			limit := older
			if i >= len(turns)-2 {
				limit = latest
			}
			short := clean.Cut(m.Content, limit)
			m.Content, cut = short, cut || short != m.Content
			v.Messages = append(v.Messages, m)
		}
		if n := len(v.Messages); n > 0 && ending != "" {
			v.Messages[n-1].Content = strings.TrimSpace(strings.TrimSuffix(v.Messages[n-1].Content, sayNudge) + "\n\n" + ending)
		}
		if cut {
			v.Omitted = append(slices.Clone(v.Omitted), "the answers of tools were shortened")
		}
		return v
	}
	return func(yield func(prompt.Version, error) bool) {
		const whole = 1 << 20
		var last prompt.Version
		for v, err := range versions {
			if last.Messages == nil && len(turns) > 2 && !yield(with(v, whole, whole), err) || !yield(with(v, 1000, whole), err) || err != nil {
				return
			}
			last = v
		}
		if len(turns) > 0 {
			yield(with(last, 300, 1000), nil)
		}
	}
}

// lookups is the analyzer as it takes turns, until it has a conclusion.
type lookups struct{ *analyzer }

// GoesOn leaves most of a budget to the repair that the analysis serves.
func (z lookups) GoesOn() bool {
	start, now := z.start, z.Left()
	lavish := start.Tokens > 0 && now.Tokens < start.Tokens*3/4 || start.Time > 0 && now.Time < start.Time*3/4
	return len(z.made) < z.AnalysisSteps && !lavish
}

func (z lookups) Ask(ctx context.Context) (answer, error) { return z.ask(ctx, false) }

func (z lookups) Read(ctx context.Context, a answer) (calls []tooluse.Call, ends bool) {
	if a.TooLong != "" {
		tell(ctx, z.Setup, analysisStage, "no_call", a, nil, "%s", a.TooLong)
		return nil, true
	}
	t := z.readTurn(a)
	if len(t.calls) > 0 {
		return t.calls, false
	}
	if strings.Contains(strings.ToLower(a.Text), "root cause") {
		t.cause = cmp.Or(t.cause, z.unlabelled(a))
	}
	if z.concluded = t.cause != ""; z.concluded {
		z.conclude(ctx, a, t)
	} else {
		tell(ctx, z.Setup, analysisStage, "no_call", a, nil, "the reply is neither a tool call nor a conclusion: %s", cmp.Or(a.CutOff, clean.Line(a.Text, 120), "it is empty"))
	}
	return nil, z.concluded
}

// Answer counts faulty and repeated calls against the limit too.
func (z lookups) Answer(ctx context.Context, a answer, written tooluse.Call) (tooluse.Answer, error) {
	c := callOf(written)
	found, answered := tooluse.Lookup{Text: sayRepeated}, tooluse.Answer{Title: c.tool + " " + c.argument, Text: sayNoMore}
	if len(z.made) >= z.AnalysisSteps {
		return answered, nil
	}
	if !slices.Contains(z.made, c) {
		found, answered.Fruitful = tooluse.LookUp(z.index, c.tool, c.argument)
	}
	answered.Text, z.made, z.read = found.Text, append(z.made, c), append(z.read, found.Shown...)
	gist, _, _ := strings.Cut(found.Text, "\n")
	z.result.Calls = append(z.result.Calls, Call{Tool: c.tool, Argument: c.argument, Answer: clean.Line(gist, 200)})
	tell(ctx, z.Setup, analysisStage, "tool", a, details{"tool": c.tool, "argument": c.argument, "answer": found.Text}, "%s %s: %s", c.tool, c.argument, gist)
	return answered, nil
}

// maxNamesakes is how many definitions a name may stand for before it says nothing.
const maxNamesakes = 4

const maxSnippets, maxSnippetBytes, maxCauseBytes = 6, 3000, 3000

// conclude takes the root cause, and the source of what it calls relevant. That comes
// from the index, as a model's own quotation may be made up.
func (z *analyzer) conclude(ctx context.Context, a answer, t turn) {
	var symbols []*code.Symbol
	for _, name := range t.relevant[:min(len(t.relevant), 100)] {
		if found := z.index.Find(name); len(found) <= maxNamesakes {
			symbols = append(symbols, slices.DeleteFunc(found, func(s *code.Symbol) bool { return s.Local || !strings.HasSuffix(name, s.Name) })...)
		}
	}
	if len(symbols) == 0 {
		symbols = z.read
	}
	var labels []string
	for _, s := range symbols {
		text := s.Text()
		if s.Kind == code.Class {
			text = s.Outline()
		}
		if len(labels) < maxSnippets && !slices.Contains(labels, s.Label()) {
			labels = append(labels, s.Label())
			z.result.Snippets = append(z.result.Snippets, Snippet{s.Path, s.FullName, s.Start, s.End, clean.Cut(strings.ToValidUTF8(text, "\uFFFD"), maxSnippetBytes)})
		}
	}
	z.result.RootCause = clean.Cut(clean.Text(t.cause), maxCauseBytes)
	if _, detail := faultOf(a); t.cause == "" {
		z.result.Detail = "the model gave no root cause: " + cmp.Or(detail, "its last reply is no conclusion")
		tell(ctx, z.Setup, analysisStage, "no_root_cause", a, details{"snippets": labels}, "%s", z.result.Detail)
		return
	} else if detail != "" {
		z.result.Detail = "the conclusion may be incomplete: " + detail
	}
	tell(ctx, z.Setup, analysisStage, "root_cause", a, details{"snippets": labels}, "root cause: %s", t.cause)
}
