package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/sandbox/judge"
)

// The outcomes of a Candidate that has no verdict.
const (
	CutOff        = "cut_off"
	Unparsable    = "unparsable"
	PromptTooLong = "prompt_too_long"
	NotJudged     = "not_judged"
	// Repeated is a draft that failed before, in another layout or with other comments.
	Repeated = "repeated"
	// NotHandedIn broke none of the tests at hand, but another candidate went to the hidden ones.
	NotHandedIn = "not_handed_in"
)

// Candidate is one attempt at a patch.
type Candidate struct {
	// Scope is that of the Setup which made it.
	Scope string `json:"scope,omitempty"`
	Stage string `json:"stage"`
	// Attempt counts from 1 within the stage.
	Attempt int    `json:"attempt"`
	Diff    string `json:"diff,omitempty"`
	// Outcome and Detail are the verdict's, or say why there is none.
	Outcome string         `json:"outcome"`
	Detail  string         `json:"detail,omitempty"`
	Verdict *judge.Verdict `json:"verdict,omitempty"`
	// SameAs is the Name of the candidate that a Repeated one repeats.
	SameAs string `json:"same_as,omitempty"`
	// MatchesReference is set, once the strategy has ended, for a plausible candidate of
	// a bug that has a reference fix.
	MatchesReference *bool `json:"matches_reference,omitempty"`
	// Notes say how the candidate came about, such as which edit a mutant is.
	Notes []string `json:"notes,omitempty"`
	// Omitted lists what was shortened in the prompt or left out of it.
	Omitted []string `json:"omitted,omitempty"`
	// Exchange is the key under which Memory holds the prompt and the reply.
	Exchange     string `json:"exchange,omitempty"`
	PromptTokens int    `json:"prompt_tokens"`
	ReplyTokens  int    `json:"reply_tokens"`
	// Seconds is the model's time and the judge's together.
	Seconds float64 `json:"seconds"`
}

// Name tells the candidate from the bug's others, as in "sig 3".
func (c Candidate) Name() string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %d", c.Scope, c.Stage, c.Attempt))
}

// Plausible reports whether the candidate passed every admitted test.
func (c Candidate) Plausible() bool { return c.Outcome == string(judge.Plausible) }

// SetVerdict gives the candidate its outcome, in the place of any earlier verdict.
func (c *Candidate) SetVerdict(v judge.Verdict) {
	if c.Verdict != nil {
		c.Seconds -= c.Verdict.Seconds
	}
	c.Verdict, c.Outcome, c.Detail = &v, string(v.Outcome), v.Detail
	c.Seconds += v.Seconds
}

// Step is one line of a bug's story: something that was looked up, asked or decided.
type Step struct {
	Stage string `json:"stage"`
	// Kind is a word of the strategy's choosing. An exchange that nothing describes is "ask".
	Kind    string `json:"kind"`
	Summary string `json:"summary,omitempty"`
	// Exchange is the key of the prompt and the reply behind the step, if there are any.
	Exchange string `json:"exchange,omitempty"`
	// Detail is anything more that a reader may want, as JSON.
	Detail json.RawMessage `json:"detail,omitempty"`

	// The rest is filled in by Run. After counts the candidates that came before the step.
	After        int     `json:"after"`
	PromptTokens int     `json:"prompt_tokens,omitempty"`
	ReplyTokens  int     `json:"reply_tokens,omitempty"`
	Seconds      float64 `json:"seconds,omitempty"`
	// OtherPrompt is set if a replay used a reply that was stored for a different prompt.
	OtherPrompt bool `json:"other_prompt,omitempty"`

	// charged marks the step that Ask entered for an exchange.
	charged bool
}

// Record adds a step to the bug's story. One that names an Exchange takes its place in
// the story and its tokens. Within Plan.Propose, ctx must be the attempt's own.
func (s Setup) Record(ctx context.Context, step Step) {
	step.PromptTokens, step.ReplyTokens, step.Seconds = 0, 0, 0
	s.account().enter(pageOf(ctx), usage{}, step)
}

// StageTotal adds up one stage's work on one bug.
type StageTotal struct {
	Name         string `json:"name"`
	Candidates   int    `json:"candidates"`
	Plausible    int    `json:"plausible"`
	PromptTokens int    `json:"prompt_tokens"`
	ReplyTokens  int    `json:"reply_tokens"`
}

// Result is what a strategy made of one bug.
type Result struct {
	Repaired bool `json:"repaired"`
	// Patch is the diff of the first plausible candidate.
	Patch string `json:"patch,omitempty"`
	// Candidates are all that Search and Try returned, in that order.
	Candidates []Candidate `json:"candidates"`
	// PromptTokens and ReplyTokens are the sums over Candidates. After Run they are
	// those of every exchange, whether or not it led to one.
	PromptTokens int `json:"prompt_tokens"`
	ReplyTokens  int `json:"reply_tokens"`
	// Detail sums up the attempts in one line.
	Detail string `json:"detail,omitempty"`
	// Localization says where Locations came from, such as Perfect or Given.
	Localization string           `json:"localization,omitempty"`
	Locations    []bench.Location `json:"locations,omitempty"`
	// Analysis is the strategy's account of the bug's cause, as a JSON object.
	Analysis json.RawMessage `json:"analysis,omitempty"`

	// Chosen is the number, from 1, of the candidate that the strategy hands in for a Blind task, if it has a choice.
	Chosen int `json:"-"`

	// The rest is filled in by Run. Stages are in the order in which they began.
	Steps  []Step       `json:"steps,omitempty"`
	Stages []StageTotal `json:"stages,omitempty"`
	// Stopped names the cap that ended the work, if one did.
	Stopped      string  `json:"stopped,omitempty"`
	ModelSeconds float64 `json:"model_seconds,omitempty"`
}

// Add appends candidates, and brings Repaired, Patch, the tokens and Detail up to date.
func (r *Result) Add(candidates ...Candidate) {
	r.Candidates = append(r.Candidates, candidates...)
	r.Repaired, r.Patch, r.PromptTokens, r.ReplyTokens = false, "", 0, 0
	counts := map[string]int{}
	for _, c := range r.Candidates {
		counts[c.Outcome]++
		r.PromptTokens += c.PromptTokens
		r.ReplyTokens += c.ReplyTokens
		if c.Plausible() && !r.Repaired {
			r.Repaired, r.Patch = true, c.Diff
		}
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
	}
	r.Detail = cmp.Or(strings.Join(parts, ", "), "no candidates")
	if counts[NotJudged] > 0 {
		r.Detail += "; no patch was judged, because the bug's tests are not at hand"
	}
}

// Run runs a strategy on one bug within the budget in s.Settings, and completes its
// Result. With an error, the Result holds what came before it.
func Run(ctx context.Context, strategy Strategy, s Setup) (Result, error) {
	s.ledger = newLedger(s.Settings)
	r, err := s.Located(ctx, strategy)
	if errors.Is(err, ErrBudget) {
		err = nil
	}
	if r.Detail == "" {
		r.Add()
	}
	if s.ledger.stopped != "" && (!r.Repaired || s.Settings.AllPatches) {
		r.Stopped = s.ledger.stopped
		if r.Stopped != PatchCap {
			r.Detail += "; stopped by the cap on " + r.Stopped
		}
	}
	r.Steps = story(s.ledger.kept.steps)
	r.Total()
	return r, err
}

// story puts each step that describes an exchange in that exchange's place. An
// exchange that was recalled twice is told twice, as it was charged twice.
func story(entries []Step) []Step {
	var steps []Step
	untold := map[string]int{}
	for _, e := range entries {
		i, describes := untold[e.Exchange]
		switch {
		case e.charged:
			untold[e.Exchange] = len(steps)
		case describes:
			delete(untold, e.Exchange)
			told := &steps[i]
			told.Stage, told.Kind, told.Summary, told.Detail = cmp.Or(e.Stage, told.Stage), e.Kind, e.Summary, e.Detail
			continue
		}
		e.charged = false
		steps = append(steps, e)
	}
	return steps
}

// Total derives the tokens, the model's time and Stages from Steps and Candidates.
func (r *Result) Total() {
	r.PromptTokens, r.ReplyTokens, r.ModelSeconds, r.Stages = 0, 0, 0, nil
	stage := func(name string) *StageTotal {
		i := slices.IndexFunc(r.Stages, func(t StageTotal) bool { return t.Name == name })
		if i < 0 {
			i, r.Stages = len(r.Stages), append(r.Stages, StageTotal{Name: name})
		}
		return &r.Stages[i]
	}
	counted := 0
	countTo := func(n int) {
		for ; counted < min(n, len(r.Candidates)); counted++ {
			t := stage(stageOf(r.Candidates[counted].Stage))
			t.Candidates++
			if r.Candidates[counted].Plausible() {
				t.Plausible++
			}
		}
	}
	for _, step := range r.Steps {
		countTo(step.After)
		if step.PromptTokens+step.ReplyTokens > 0 {
			t := stage(step.Stage)
			t.PromptTokens += step.PromptTokens
			t.ReplyTokens += step.ReplyTokens
		}
		r.PromptTokens += step.PromptTokens
		r.ReplyTokens += step.ReplyTokens
		r.ModelSeconds += step.Seconds
	}
	countTo(len(r.Candidates))
}

// FirstRepair returns the stage of the first plausible candidate and the tokens that
// had been spent when it came, or "" and 0.
func (r *Result) FirstRepair() (stage string, tokens int) {
	first := slices.IndexFunc(r.Candidates, Candidate.Plausible)
	if first < 0 {
		return "", 0
	}
	for _, step := range r.Steps {
		if step.After <= first {
			tokens += step.PromptTokens + step.ReplyTokens
		}
	}
	return stageOf(r.Candidates[first].Stage), tokens
}
