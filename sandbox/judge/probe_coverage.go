package judge

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"math/bits"
	"slices"
)

// Coverage runs the admitted tests on the buggy tree, and counts the failing and the
// passing ones that run each line of these files. It marks every line for the chief
// triggers, and then only the lines that those ran for the other tests.
func (s *Session) Coverage(ctx context.Context, files []string) (Coverage, error) {
	c, note, err := observe(ctx, s, []any{"coverage", files}, func(p *probe) (Coverage, error) { return p.coverage(ctx, files) })
	if note != "" {
		c = Coverage{Note: note}
	}
	return c, err
}

// place is a line of a file. A plan's places, in order, are its slots.
type place struct {
	path string
	line int
}

// planFor returns the plan that marks the places, which are in order within each file.
func (p *probe) planFor(places []place) probePlan {
	plan := probePlan{Tests: p.methods()}
	for i, at := range places {
		if i == 0 || places[i-1].path != at.path {
			plan.Files = append(plan.Files, probedFile{Path: at.path})
		}
		f := &plan.Files[len(plan.Files)-1]
		if n := len(f.Spans); n > 0 && f.Spans[n-1][1] == at.line-1 {
			f.Spans[n-1][1]++
		} else {
			f.Spans = append(f.Spans, [2]int{at.line, at.line})
		}
	}
	return plan
}

func (p *probe) coverage(ctx context.Context, files []string) (Coverage, error) {
	var places []place
	for _, path := range files {
		if f, ok := p.subject.recipe.Tree[path]; ok && !f.IsLink() && plannable(path) {
			for line := range bytes.Count(f.Data, []byte("\n")) + 1 {
				places = append(places, place{path, line + 1})
			}
		}
	}
	if len(places) == 0 {
		return Coverage{}, unobserved("the project has no source file outside its tests")
	}
	failing, loading, cutShort, err := p.coverFailing(ctx, places)
	if err != nil {
		return Coverage{}, err
	}
	var ran []place
	for slot, at := range places {
		if failing.counts[slot] > 0 {
			ran = append(ran, at)
		}
	}
	passing, note, err := p.coverPassing(ctx, ran, cutShort)
	if err != nil {
		return Coverage{}, err
	}
	c := Coverage{Failed: failing.tests, Passed: passing.tests, Files: map[string][]CoveredLine{}, Note: note}
	next := 0
	for slot, at := range places {
		if failing.counts[slot] > 0 {
			c.Files[at.path] = append(c.Files[at.path], CoveredLine{Line: at.line, Failed: failing.counts[slot], Passed: passing.counts[next]})
			next++
		} else if loading.counts[slot] > 0 {
			c.Files[at.path] = append(c.Files[at.path], CoveredLine{Line: at.line, Loading: true})
		}
	}
	if len(c.Files) == 0 {
		return c, unobserved("the failing tests ran no line of the project's source")
	}
	return c, nil
}

// coverFailing runs the chief triggers alone or, if they fail only there, in the whole suite.
func (p *probe) coverFailing(ctx context.Context, places []place) (failing, loading tally, cutShort bool, err error) {
	var chief []string
	for _, f := range p.admission.Failures {
		chief = append(chief, f.Test)
	}
	for _, request := range []testRequest{p.request(chief), p.whole(p.admission.Tests)} {
		rep, log, err := p.stage(ctx, p.planFor(places), request)
		if err != nil {
			return failing, loading, false, err
		}
		failures := slices.DeleteFunc(slices.Clone(chief), func(test string) bool { return !failedIn(rep, test) })
		if len(failures) == 0 {
			continue
		}
		failing, loading = newTally(places), newTally(places)
		wanted := namesOf(failures)
		for r := range records(log) {
			switch {
			case r[0] == "test" && wanted[r[1]] && failing.tests < len(failures):
				failing.add(r[2], 1)
			case r[0] == "rest" && failing.tests < len(failures):
				// These hung, ended the process, or failed before their method began.
				failing.add(r[2], len(failures)-failing.tests)
			case r[0] == "load":
				loading.add(r[2], 1)
			}
		}
		return failing, loading, !rep.finished, nil
	}
	return failing, loading, false, unobserved("the trigger tests do not fail while they are observed")
}

func (p *probe) coverPassing(ctx context.Context, places []place, avoidTriggers bool) (passing tally, note string, err error) {
	passing, triggers := newTally(places), setOf(p.admission.Triggers)
	tests := slices.DeleteFunc(slices.Clone(p.admission.Tests), func(test string) bool { return triggers[test] })
	if len(tests) == 0 || len(places) == 0 {
		return passing, "", nil
	}
	request := p.whole(tests)
	if avoidTriggers {
		// A build tool runs what it is not told to skip.
		request.Skip = slices.Concat(request.Skip, p.admission.Triggers)
	}
	rep, log, err := p.stage(ctx, p.planFor(places), request)
	if err != nil {
		return passing, "", err
	}
	wanted := namesOf(tests)
	for r := range records(log) {
		if r[0] == "test" && wanted[r[1]] {
			passing.add(r[2], 1)
		}
	}
	if fault := rep.interruption(); fault != "" {
		p.fleeting = true
		note = fmt.Sprintf("only %d of the %d passing tests were observed: their run %s", passing.tests, len(tests), fault)
	}
	return passing, note, nil
}

// whole asks for tests as the full stage does.
func (p *probe) whole(tests []string) testRequest {
	r := p.request(tests)
	r.Whole, r.Skip, r.First = true, p.admission.skippedGroups(), p.admission.First
	return r
}

// namesOf returns what the log may call the tests: a JVM does not know their parameters.
func namesOf(tests []string) set {
	names := setOf(tests)
	for _, test := range tests {
		names[withoutParameters(test)] = true
	}
	return names
}

// tally counts tests, and for each slot those that ran it.
type tally struct {
	tests  int
	counts []int
}

func newTally(places []place) tally { return tally{counts: make([]int, len(places))} }

// add counts n tests that ran the slots whose bits are set. A record of the wrong size is not the probe's.
func (t *tally) add(slots string, n int) {
	data, err := hex.DecodeString(slots)
	if err != nil || len(data) != (len(t.counts)+7)/8 {
		return
	}
	t.tests += n
	for i, b := range data {
		for ; b != 0; b &= b - 1 {
			if slot := 8*i + 7 - bits.TrailingZeros8(b); slot < len(t.counts) {
				t.counts[slot] += n
			}
		}
	}
}
