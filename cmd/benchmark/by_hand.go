package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"

	"drydock/bench"
	"drydock/images"
	"drydock/internal/clean"
	"drydock/sandbox/judge"
)

//go:embed by_hand.py
var byHandScript string

// byHand runs a candidate's triggers as a person would, in a cold container.
type byHand struct {
	env *images.Environment
	// launcher is the compiled class that runs single JUnit tests.
	launcher []byte
}

type byHandAnswer struct {
	Launcher []byte
	Passed   bool
	Seconds  float64
}

func newByHand(ctx context.Context, s *judge.Session, env *images.Environment) (*byHand, error) {
	h := &byHand{env: env}
	if env.Bug.Language != bench.Java {
		return h, nil
	}
	answer, _, err := h.call(ctx, s, nil, map[string]any{})
	h.launcher = answer.Launcher
	return h, err
}

// run returns the seconds that the commands took within the container. Their result
// must agree with the verdict, or they are not doing the same work.
func (h *byHand) run(ctx context.Context, s *judge.Session, c candidate, v judge.Verdict) (float64, error) {
	limit := 600.0
	if v.Outcome == judge.Timeout || v.Outcome == judge.ResourceLimit {
		limit = v.Seconds
	}
	answer, output, err := h.call(ctx, s, c.diff, map[string]any{"changed": c.paths, "limit": limit})
	if err == nil && (v.Outcome == judge.Plausible && !answer.Passed || v.Outcome == judge.TriggerFailed && answer.Passed) {
		err = fmt.Errorf("the triggers by hand contradict the verdict %s: %s", v.Outcome, output)
	}
	return answer.Seconds, err
}

func (h *byHand) call(ctx context.Context, s *judge.Session, diff []byte, job map[string]any) (answer byHandAnswer, output string, err error) {
	job["driver"], job["triggers"], job["launcher"] = h.env.Recipe.Tests.Driver, h.env.Admission.Triggers, h.launcher
	argument, err := json.Marshal(job)
	if err != nil {
		return answer, "", err
	}
	var stdout, stderr bytes.Buffer
	command := []string{"/opt/venv/bin/python", "-c", byHandScript, string(argument)}
	_, err = s.Shell(ctx, judge.ShellOptions{Patch: diff, Command: command, Stdout: &stdout, Stderr: &stderr})
	output = clean.Cut(clean.Text(stderr.String()), 2000)
	if err == nil && json.Unmarshal(stdout.Bytes(), &answer) != nil {
		err = fmt.Errorf("cannot run the triggers by hand: %s", output)
	}
	return answer, output, err
}
