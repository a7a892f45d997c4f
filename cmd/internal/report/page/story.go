package page

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/cmd/internal/report"
	"drydock/cmd/internal/runs"
	"drydock/sandbox/judge"
)

// story is one bug in one run.
type story struct {
	Detail       string           `json:"detail,omitempty"`
	Report       string           `json:"report,omitempty"`
	Failures     []judge.Failure  `json:"failures,omitempty"`
	Localization string           `json:"localization,omitempty"`
	Locations    []bench.Location `json:"locations,omitempty"`
	Analysis     json.RawMessage  `json:"analysis,omitempty"`
	Reference    string           `json:"reference,omitempty"`
	Facts        [][2]string      `json:"facts"`
	Items        []item           `json:"items"`
	// Pieces are the paragraphs of prompts and replies, each once, as prompts repeat most of theirs.
	Pieces []string `json:"pieces"`
}

// text lists places in Pieces.
type text []int

// item is a candidate, which has an outcome, or some other step.
type item struct {
	Title   string          `json:"title"`
	Kind    string          `json:"kind,omitempty"`
	Outcome string          `json:"outcome,omitempty"`
	Summary string          `json:"summary,omitempty"`
	Notes   []string        `json:"notes,omitempty"`
	Detail  json.RawMessage `json:"detail,omitempty"`
	Diff    string          `json:"diff,omitempty"`
	// Patch is the digest of a diff that can be marked.
	Patch    string         `json:"patch,omitempty"`
	Matches  bool           `json:"matches,omitempty"`
	Verdict  *judge.Verdict `json:"verdict,omitempty"`
	Exchange *exchange      `json:"exchange,omitempty"`
	Tokens   int            `json:"tokens,omitempty"`
	Seconds  float32        `json:"seconds,omitempty"`
}

type exchange struct {
	About    string    `json:"about"`
	Prompt   []message `json:"prompt"`
	Thinking text      `json:"thinking,omitempty"`
	Reply    text      `json:"reply,omitempty"`
}

type message struct {
	Role string `json:"role"`
	Text text   `json:"text"`
}

// teller puts a story together.
type teller struct {
	story
	entry    *report.Entry
	places   map[string]int
	problems []report.Problem
}

func newTeller(e *report.Entry) *teller {
	t := &teller{entry: e, places: map[string]int{}, story: story{
		Detail: e.Detail, Report: e.Story.Report, Localization: e.Localization, Locations: e.Locations,
		Analysis: e.Story.Analysis, Reference: e.Story.Reference, Facts: [][2]string{}, Items: []item{},
	}}
	t.decode(e.Story.Failures, &t.Failures)
	for _, key := range slices.Sorted(maps.Keys(e.Facts)) {
		t.Facts = append(t.Facts, [2]string{key, e.Facts[key]})
	}
	for _, fact := range [][2]string{{"stopped by the cap on", e.Stopped}, {"runtime", e.Runtime}, {"platform", e.Platform}, {"image", e.Image}} {
		if fact[1] != "" {
			t.Facts = append(t.Facts, fact)
		}
	}
	return t
}

func (t *teller) decode(raw json.RawMessage, v any) {
	if err := json.Unmarshal(raw, v); len(raw) > 0 && err != nil {
		t.problems = append(t.problems, report.ProblemWith("", &runs.DamagedError{Path: t.entry.Slot.ResultPath(), Cause: err}))
	}
}

// tell merges the steps and the candidates. The step that asked for a candidate becomes part of it.
func (t *teller) tell(candidates []report.Candidate) {
	var steps []agents.Step
	t.decode(t.entry.Story.Steps, &steps)
	asked := map[string]agents.Step{}
	for _, c := range candidates {
		asked[c.Exchange] = agents.Step{}
	}
	steps = slices.DeleteFunc(steps, func(s agents.Step) bool {
		_, merged := asked[s.Exchange]
		if merged = merged && s.Exchange != ""; merged {
			asked[s.Exchange] = s
		}
		return merged
	})
	for i := range len(candidates) + 1 {
		for ; len(steps) > 0 && (steps[0].After <= i || i == len(candidates)); steps = steps[1:] {
			s := steps[0]
			t.add(item{Title: s.Stage, Kind: s.Kind, Summary: s.Summary, Detail: s.Detail, Tokens: s.PromptTokens + s.ReplyTokens, Seconds: float32(s.Seconds)}, s.Exchange)
		}
		if i < len(candidates) {
			t.add(itemOf(candidates[i], asked[candidates[i].Exchange]), candidates[i].Exchange)
		}
	}
}

func itemOf(c report.Candidate, step agents.Step) item {
	it := item{
		Title: c.Title(), Outcome: cmp.Or(c.Outcome, agents.NotJudged), Summary: c.Detail, Notes: slices.Clone(c.Notes), Detail: step.Detail, Diff: c.Diff,
		Matches: c.MatchesReference != nil && *c.MatchesReference, Tokens: c.PromptTokens + c.ReplyTokens, Seconds: float32(c.Seconds),
	}
	if c.Plausible() {
		it.Patch = report.Digest(c.Diff)
	}
	if step.Summary != "" {
		it.Notes = append(it.Notes, step.Summary)
	}
	for _, omitted := range c.Omitted {
		it.Notes = append(it.Notes, "not in the prompt: "+omitted)
	}
	if c.Verdict != nil {
		v := *c.Verdict
		it.Notes = append(it.Notes, v.Notes...)
		if v.Resolved != nil {
			it.Notes = append(it.Notes, v.Disagreement())
		}
		it.Notes = slices.DeleteFunc(it.Notes, func(note string) bool { return note == "" })
		v.Detail, v.Diff, v.Notes, v.Timing, v.Resolution = "", "", nil, nil, nil
		it.Verdict = &v
	}
	return it
}

// add appends an item with the exchange that is stored under key, if there is one.
func (t *teller) add(it item, key string) {
	if key != "" {
		var err error
		if it.Exchange, err = t.exchange(key); errors.Is(err, errAbsent) {
			it.Notes = append(it.Notes, err.Error())
		} else if err != nil {
			it.Notes = append(it.Notes, "the file of its prompt and reply cannot be read")
			t.problems = append(t.problems, report.ProblemWith(t.entry.Slot.StepPath(key), err))
		}
	}
	t.Items = append(t.Items, it)
}

// errAbsent is no damage: people leave the steps out when they pass a run on.
var errAbsent = errors.New("its prompt and reply are not in the run's folder")

func (t *teller) exchange(key string) (*exchange, error) {
	var stored report.StoredExchange
	if found, err := t.entry.Slot.Load(key, &stored); err != nil || !found {
		return nil, cmp.Or(err, errAbsent)
	}
	request, reply := stored.Request, stored.Response
	x := &exchange{About: report.Count(reply.PromptTokens, "token"), Prompt: []message{}, Thinking: t.text(reply.Thinking), Reply: t.text(spoken(reply.Message()))}
	if reply.Model != "" {
		x.About += ", to " + reply.Model
	}
	if request.Temperature != nil {
		x.About += fmt.Sprintf(", at temperature %g", *request.Temperature)
	}
	if request.Earlier != "" {
		x.About += ", of which the earlier turns are above"
	}
	var tools strings.Builder
	for _, tool := range request.Tools {
		fmt.Fprintf(&tools, "%s: %s\n", tool.Name, tool.Description)
	}
	if tools.Len() > 0 {
		x.Prompt = append(x.Prompt, message{"tools on offer", t.text(tools.String())})
	}
	for _, m := range request.Messages {
		x.Prompt = append(x.Prompt, message{strings.TrimSpace(m.Role + " " + m.ToolName), t.text(spoken(m))})
	}
	return x, nil
}

// spoken is a message's text with its tool calls.
func spoken(m llm.Message) string {
	said := m.Content
	for _, call := range m.ToolCalls {
		said = strings.TrimLeft(fmt.Sprintf("%s\n→ %s(%s)", said, call.Name, call.Arguments), "\n")
	}
	return said
}

func (t *teller) text(s string) text {
	var places text
	for piece := range strings.SplitAfterSeq(s, "\n\n") {
		if piece == "" {
			continue
		}
		if _, known := t.places[piece]; !known {
			t.places[piece], t.Pieces = len(t.Pieces), append(t.Pieces, piece)
		}
		places = append(places, t.places[piece])
	}
	return places
}

func (t *teller) pack() []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, 3) // The level is valid.
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(t.story), w.Close()); err != nil {
		t.problems = append(t.problems, report.ProblemWith("", &runs.DamagedError{Path: t.entry.Slot.ResultPath(), Cause: err}))
		return nil
	}
	return b.Bytes()
}
