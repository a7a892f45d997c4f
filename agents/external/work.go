package external

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/clean"
	"drydock/internal/code"
	"drydock/internal/patch"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

const (
	defaultStage = "exec"
	// maxText bounds the evidence, and the detail of a note.
	maxText = 64 << 10
)

// stageName has no capitals, as it is part of the names of files.
var stageName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// staged is the start of a request that belongs to a stage.
type staged struct {
	envelope
	Stage string `json:"stage"`
}

func (s staged) stage() (string, error) {
	if s.Stage != "" && !stageName.MatchString(s.Stage) {
		return "", bad("the stage %q must be up to 40 small letters, digits, _ and -, starting with a letter", s.Stage)
	}
	return cmp.Or(s.Stage, defaultStage), nil
}

var errRepaired = refusal{codeStop, "a patch is plausible, so the work on this bug is over"}

func (v *service) ask(ctx context.Context, r request) (object, error) {
	var q struct {
		staged
		Prompt      string          `json:"prompt"`
		Messages    []llm.Message   `json:"messages"`
		Temperature *float64        `json:"temperature"`
		MaxTokens   int             `json:"max_tokens"`
		Tools       []llm.Tool      `json:"tools"`
		Format      json.RawMessage `json:"format"`
	}
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	req := llm.Request{Messages: q.Messages, Temperature: q.Temperature, MaxTokens: q.MaxTokens, Tools: q.Tools}
	if q.Prompt != "" {
		req.Messages = append(req.Messages, llm.Message{Role: llm.User, Content: q.Prompt})
	}
	if string(q.Format) != "null" {
		req.Format = q.Format
	}
	stage, err := q.stage()
	switch err = cmp.Or(err, req.Check()); {
	case err != nil:
		return nil, err
	case v.repaired():
		return nil, errRepaired
	case v.Model == nil:
		return nil, refusal{codeUnavailable, "the run has no model; name one with --model"}
	}
	v.Tell("%s: asking the model", stage)
	e, err := v.Ask(ctx, stage, v.asked[stage]+1, req)
	if err != nil {
		return nil, err
	}
	v.asked[stage]++
	v.exchanges[e.Key] = e
	return object{
		"exchange": e.Key, "text": e.Text, "thinking": e.Thinking, "tool_calls": list(e.ToolCalls), "cut_off": e.CutOff, "too_long": e.TooLong,
		"prompt_tokens": e.PromptTokens, "reply_tokens": e.ReplyTokens,
	}, nil
}

// draft is a request for a verdict. It gives the patch in one of four ways.
type draft struct {
	staged
	Diff  *string            `json:"diff"`
	Files map[string]*string `json:"files"`
	// Code is read as a model's reply is, for the code at Locations. So is the reply in
	// Exchange, if nothing else is given.
	Code      *string          `json:"code"`
	Exchange  string           `json:"exchange"`
	Locations []bench.Location `json:"locations"`
	Note      string           `json:"note"`
}

func (v *service) judge(ctx context.Context, r request) (object, error) {
	var q draft
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	stage, err := q.stage()
	if err != nil {
		return nil, err
	}
	if v.repaired() {
		return nil, errRepaired
	}
	c, err := v.candidate(q)
	if err != nil {
		return nil, err
	}
	if q.Note != "" {
		c.Notes = append(c.Notes, clean.Line(q.Note, 1000))
	}
	c.Stage, c.Attempt = stage, v.tried[stage]+1
	v.Tell("%s attempt %d: testing", stage, c.Attempt)
	if c, err = v.Try(ctx, c); err != nil {
		return nil, err
	}
	v.tried[stage]++
	v.result.Add(c)
	return answerOf(c), nil
}

// answerOf leaves out what differs from run to run, or a prompt that quotes it would too.
func answerOf(c agents.Candidate) object {
	verdict := *cmp.Or(c.Verdict, &judge.Verdict{})
	return object{
		"outcome": c.Outcome, "detail": agents.Scrub(c.Detail), "attempt": c.Attempt, "diff": c.Diff,
		"failures": scrubbed(verdict.Failures), "diagnostics": list(verdict.Diagnostics), "output": agents.Scrub(verdict.Output),
	}
}

// candidate gives a draft's diff, or the outcome of a draft that makes none.
func (v *service) candidate(q draft) (c agents.Candidate, err error) {
	e, known := v.exchanges[q.Exchange]
	if known {
		c = e.Candidate()
	} else if q.Exchange != "" {
		return c, bad("there is no exchange %q; give the one from the answer to an ask", q.Exchange)
	}
	ways := len(slices.DeleteFunc([]bool{q.Diff != nil, q.Files != nil, q.Code != nil}, func(given bool) bool { return !given }))
	switch {
	case ways > 1 || ways == 0 && !known:
		return c, bad(`give the patch as one of "diff", "files" and "code", or give an "exchange" alone`)
	case ways == 1:
		c.Outcome, c.Detail = "", "" // The program has made something of the reply, whole or not.
	case c.Outcome == agents.PromptTooLong:
		return c, nil
	}
	switch {
	case q.Diff != nil:
		c.Diff = *q.Diff
	case q.Files != nil:
		c.Diff, err = v.rewrite(q.Files)
	default:
		locations, err := v.places(q.Locations)
		if err != nil {
			return c, err
		}
		units, missed := v.source.Units(locations)
		if len(units) == 0 {
			return c, bad("no location is in code that can be rewritten: %s", strings.Join(missed, "; "))
		}
		if q.Code != nil {
			e.Text, e.CutOff, e.TooLong = *q.Code, "", ""
		}
		c = v.source.Read(e, units)
	}
	if c.Outcome == "" && strings.TrimSpace(c.Diff) == "" {
		c.Outcome, c.Detail = string(judge.NotApplied), "the patch changes nothing"
	}
	return c, err
}

// rewrite returns the diff that gives files their new text, or deletes those with none.
func (v *service) rewrite(files map[string]*string) (string, error) {
	var changes []patch.Change
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !fs.ValidPath(path) || path == "." {
			return "", bad("%q is no path in the tree; give it from the tree's top, as in \"files\" of the first line", path)
		}
		change := patch.Change{Path: path}
		old, exists := v.Task.Tree[path]
		if exists {
			change.Old = &old
		}
		if text := files[path]; text != nil {
			_, _, encode := code.Decode(path, old.Data)
			change.New = &tree.File{Data: encode(*text), Mode: cmp.Or(old.Mode, tree.Regular)}
		}
		if exists != (change.New != nil) || exists && !slices.Equal(old.Data, change.New.Data) {
			changes = append(changes, change)
		}
	}
	return string(patch.Format(changes)), nil
}

func (v *service) note(ctx context.Context, r request) (object, error) {
	var q struct {
		staged
		Kind     string          `json:"kind"`
		Summary  string          `json:"summary"`
		Detail   json.RawMessage `json:"detail"`
		Exchange string          `json:"exchange"`
	}
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	stage, err := q.stage()
	switch _, known := v.exchanges[q.Exchange]; {
	case err != nil:
		return nil, err
	case strings.TrimSpace(q.Summary) == "":
		return nil, bad(`a note needs a "summary"`)
	case len(q.Detail) > maxText:
		return nil, bad(`the "detail" of a note is limited to %d bytes`, maxText)
	case q.Exchange != "" && !known:
		return nil, bad("there is no exchange %q; give the one from the answer to an ask", q.Exchange)
	case q.Exchange != "" && q.Stage == "":
		stage = "" // It stays the exchange's own.
	}
	stage, _, _ = strings.Cut(stage, "-")
	v.Record(ctx, agents.Step{Stage: stage, Kind: clean.Line(cmp.Or(q.Kind, "note"), 40), Summary: clean.Line(q.Summary, 1000), Detail: q.Detail, Exchange: q.Exchange})
	return object{}, nil
}

func (v *service) similar(ctx context.Context, r request) (object, error) {
	var q struct {
		envelope
		Queries   []string `json:"queries"`
		Documents []string `json:"documents"`
	}
	switch err := r.decode(&q); {
	case err != nil:
		return nil, err
	case len(q.Queries) == 0 || len(q.Documents) == 0 || len(q.Queries)*len(q.Documents) > 1e6:
		return nil, bad(`give some "queries" and some "documents", which make at most a million pairs`)
	case v.Embedder == nil:
		return nil, refusal{codeUnavailable, "the run has no embedding model; name one with --embed-model"}
	}
	cosines, err := v.Similar(ctx, q.Queries, q.Documents)
	return object{"cosines": cosines}, err
}

func (v *service) evidence(ctx context.Context, r request) (object, error) {
	var q struct {
		envelope
		Locations []bench.Location `json:"locations"`
	}
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	locations, err := v.places(q.Locations)
	if err != nil {
		return nil, err
	}
	v.Tell("watching the failing test")
	e, err := v.Evidence(ctx, locations, true)
	return object{"text": e.Text(maxText), "note": e.Note}, err
}
