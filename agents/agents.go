// Package agents is the core that repair strategies share: what a strategy is
// given, how its attempts are asked for, judged and remembered, and what it returns.
//
// A strategy sees neither the reference fix nor the container engine.
package agents

import (
	"context"
	"log/slog"

	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

// Strategy is one method of repair. Repair returns an error only if the work could
// not be done; the Result then holds the attempts that came before the error.
type Strategy struct {
	Name       string
	NeedsModel bool
	Repair     func(ctx context.Context, s Setup) (Result, error)
}

// Task is a strategy's view of a bug.
type Task struct {
	Bug, Language, Report string
	Facts                 map[string]string
	Tree                  tree.Tree
	// Locations are the suspect lines, if any are known, and FromFix says that they
	// were taken from the reference fix.
	Locations []bench.Location
	FromFix   bool
	// Failures are the trigger tests' failures on the buggy tree, the chief ones first.
	Failures []judge.Failure
}

// Model gives samples. It reports a prompt that does not fit as llm.ErrPromptTooLong.
type Model interface {
	Chat(ctx context.Context, req llm.Request) (llm.Reply, error)
}

// Judge gives verdicts on one bug's patches, several at once.
type Judge interface {
	Validate(ctx context.Context, diff []byte) (judge.Verdict, error)
	// Expect hints that about n more patches are coming.
	Expect(n int)
}

// Memory keeps one bug's and one model's exchanges and verdicts as JSON, so that a
// strategy run again repeats none. Keys are safe as file names. It must be safe for
// concurrent use with different keys.
type Memory interface {
	Load(key string, v any) (found bool, err error)
	Save(key string, v any) error
}

// Settings are the user's choices for a strategy.
type Settings struct {
	// Patches is how many attempts to make at most; 0 is the strategy's default.
	Patches int
	// AllPatches goes on after the first plausible patch.
	AllPatches bool
	Seed       int64
	// Jobs is how many candidates may be judged at once. It changes no result.
	Jobs int
}

// Setup is all that a strategy works with. Only Task is always required.
type Setup struct {
	Task  Task
	Model Model
	// Judge is nil if the bug's tests are not at hand: patches are then only counted.
	Judge    Judge
	Memory   Memory
	Settings Settings
	Log      *slog.Logger
	// Progress is told what is being done, in a few words, one call at a time.
	Progress func(string)
}

// The outcomes of a Candidate that has no verdict.
const (
	CutOff        = "cut_off"
	Unparsable    = "unparsable"
	PromptTooLong = "prompt_too_long"
	NotJudged     = "not_judged"
)

// Candidate is one attempt at a patch.
type Candidate struct {
	Stage string `json:"stage"`
	// Attempt counts from 1 within the stage.
	Attempt int    `json:"attempt"`
	Diff    string `json:"diff,omitempty"`
	// Outcome and Detail are the verdict's, or say why there is none.
	Outcome string         `json:"outcome"`
	Detail  string         `json:"detail,omitempty"`
	Verdict *judge.Verdict `json:"verdict,omitempty"`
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

// Result is what a strategy made of one bug.
type Result struct {
	Repaired bool `json:"repaired"`
	// Patch is the diff of the first plausible candidate.
	Patch      string      `json:"patch,omitempty"`
	Candidates []Candidate `json:"candidates"`
	// PromptTokens and ReplyTokens are the sums over Candidates.
	PromptTokens int `json:"prompt_tokens"`
	ReplyTokens  int `json:"reply_tokens"`
	// Detail sums up the attempts in one line.
	Detail string `json:"detail,omitempty"`
	// Localization says where Locations came from: Perfect, Given, Traced or Called.
	Localization string           `json:"localization,omitempty"`
	Locations    []bench.Location `json:"locations,omitempty"`
}

// The kinds of localization.
const (
	Perfect = "perfect" // the lines that the reference fix changes
	Given   = "given"   // the lines that the user named
	Traced  = "trace"   // the project's frames in the failures' traces
	Called  = "calls"   // the project's functions that the failing tests call
)

func (s Setup) log() *slog.Logger {
	if s.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return s.Log
}
