package external

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/clean"
	"drydock/internal/code"
	"drydock/sandbox/judge"
)

// The codes of an answer whose type is "error".
const (
	codeBad         = "bad_request"
	codeUnavailable = "unavailable"
	codeStop        = "stop"
)

type object = map[string]any

// refusal is an answer to a request that was not carried out. The program may go on.
type refusal struct{ code, message string }

func (r refusal) Error() string { return r.message }

func bad(format string, args ...any) error { return refusal{codeBad, fmt.Sprintf(format, args...)} }

// envelope holds the keys that any request may have.
type envelope struct {
	Type    string          `json:"type"`
	ID      json.RawMessage `json:"id"`
	Version *int            `json:"version"`
}

type request struct {
	envelope
	line []byte
}

// parse fails on what is not this protocol at all, which no answer would mend.
func parse(line []byte) (request, error) {
	line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
	r := request{line: line}
	if err := json.Unmarshal(line, &r.envelope); err != nil || r.Type == "" {
		return r, fmt.Errorf(`the program wrote %q, which is no JSON object with a "type"; print anything else to standard error`, clean.Line(string(line), 120))
	}
	if r.Version != nil && *r.Version != Version {
		return r, fmt.Errorf("the program speaks version %d of the protocol, and this Drydock version %d", *r.Version, Version)
	}
	return r, nil
}

// decode reads a request into a struct that embeds envelope. A key that it does not
// know is refused, since a misspelt one would quietly change an experiment.
func (r request) decode(v any) error {
	d := json.NewDecoder(bytes.NewReader(r.line))
	d.DisallowUnknownFields()
	err := d.Decode(v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return bad("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return bad("%s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

var handlers = map[string]struct {
	handle func(*service, context.Context, request) (object, error)
	// recorded requests leave something in the run's folder, so a replay makes them too.
	recorded bool
}{
	"read":     {handle: (*service).read},
	"index":    {handle: (*service).index},
	"similar":  {(*service).similar, true},
	"evidence": {(*service).evidence, true},
	"ask":      {(*service).ask, true},
	"judge":    {(*service).judge, true},
	"note":     {(*service).note, true},

	judge.ToolRun:     {(*service).act, true},
	judge.ToolEdit:    {(*service).act, true},
	judge.ToolWrite:   {(*service).act, true},
	judge.ToolDiff:    {(*service).act, true},
	judge.ToolReset:   {(*service).act, true},
	agents.ToolSubmit: {(*service).submit, true},
}

// service answers one program's requests about one bug.
type service struct {
	agents.Setup
	source *agents.Source
	// units cover the suspect lines. There may be none.
	units  []code.Unit
	result agents.Result
	// bench is nil until a request needs the workspace.
	bench *agents.Workbench

	requests int
	// asked and tried count by stage, and exchanges holds the replies by key.
	asked, tried map[string]int
	exchanges    map[string]agents.Exchange
}

func newService(s agents.Setup) *service {
	v := &service{Setup: s, source: s.Task.Source(), asked: map[string]int{}, tried: map[string]int{}, exchanges: map[string]agents.Exchange{}}
	// A program may have its own way to find the fault, so it is no error that we have none.
	v.result.Locations, v.result.Localization, _ = s.Task.Locate()
	v.units, _ = v.source.Units(v.result.Locations)
	return v
}

// answer returns an error only if the bug's work cannot go on.
func (v *service) answer(ctx context.Context, r request) (object, error) {
	var answer object
	err := bad("there is no request %q; choose one of done, %s", r.Type, strings.Join(slices.Sorted(maps.Keys(handlers)), ", "))
	if h, ok := handlers[r.Type]; ok {
		answer, err = h.handle(v, ctx, r)
	}
	switch {
	case errors.Is(err, agents.ErrBudget):
		err = refusal{codeStop, err.Error()}
	case errors.Is(err, llm.ErrBadRequest):
		err = bad("%v", err)
	case errors.Is(err, agents.ErrNoWorkspace):
		err = refusal{codeUnavailable, err.Error()}
	}
	if no, ok := errors.AsType[refusal](err); ok {
		answer = object{"type": "error", "code": no.code, "message": clean.Line(no.message, 500)}
	} else if err != nil {
		return nil, err
	} else {
		answer["type"] = r.Type
	}
	if r.ID != nil {
		answer["id"] = r.ID
	}
	left := v.Left()
	answer["left"], answer["stop"] = budget(left), v.repaired() || left.Patches == 0 || left.Tokens == 0 || left.Time == 0
	return answer, nil
}

// repaired reports whether nothing more is wanted of the program.
func (v *service) repaired() bool { return v.result.Repaired && !v.Settings.AllPatches }

func budget(left agents.Left) object {
	all := object{"patches": left.Patches, "tokens": nil, "seconds": nil}
	if left.Tokens >= 0 {
		all["tokens"] = left.Tokens
	}
	if left.Time >= 0 {
		all["seconds"] = left.Time.Seconds()
	}
	return all
}

// opening is the first line that a program reads.
func (v *service) opening() object {
	t := v.Task
	var tests []code.Unit
	for _, failure := range t.Failures {
		if u, ok := v.source.Test(failure); ok && !slices.ContainsFunc(tests, func(seen code.Unit) bool { return seen.Label() == u.Label() }) {
			tests = append(tests, u)
		}
	}
	facts := map[string]string{}
	maps.Copy(facts, t.Facts)
	var model object
	if v.Model != nil {
		model = object{"name": v.Info.Name, "window": v.Info.Window, "max_tokens": v.Info.MaxTokens, "tools": v.Info.Tools, "fixed_temperature": v.Info.FixedTemperature}
	}
	return object{
		"type": "start", "version": Version, "bug": t.Bug, "language": t.Language, "report": t.Report, "facts": facts,
		"localization": v.result.Localization, "locations": list(v.result.Locations), "suspects": described(v.units),
		"failures": scrubbed(t.Failures), "tests": described(tests), "files": list(t.Tree.Paths()),
		"model": model, "seed": v.Seed("program", 0), "all_patches": v.Settings.AllPatches, "hidden_tests": t.Blind, "left": budget(v.Left()),
	}
}

// list makes an empty list [] in JSON, and not null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func scrubbed(failures []judge.Failure) []judge.Failure {
	failures = list(failures)
	for i, f := range failures {
		failures[i].Message, failures[i].Trace = agents.Scrub(f.Message), agents.Scrub(f.Trace)
	}
	return failures
}

func described(units []code.Unit) []object {
	all := []object{}
	for _, u := range units {
		all = append(all, object{"path": u.Path, "name": u.Name, "start": u.Start, "end": u.End, "text": u.Text})
	}
	return all
}

// places returns the locations that a request gives, or else the suspect ones.
func (v *service) places(given []bench.Location) ([]bench.Location, error) {
	if len(given) == 0 && len(v.result.Locations) == 0 {
		return nil, bad(`no fault location is known, so the request needs "locations"`)
	}
	if len(given) == 0 {
		return v.result.Locations, nil
	}
	for i, l := range given {
		given[i].End = cmp.Or(l.End, l.Start)
		if !v.Task.Tree.Has(l.File) || l.Start < 0 || l.Start == 0 && !l.Insert || given[i].End < l.Start {
			return nil, bad(`%s:%d-%d is no location; give a "file" of the tree, and its lines as "start" and "end", from 1`, l.File, l.Start, l.End)
		}
	}
	return given, nil
}
