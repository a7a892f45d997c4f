// Package agents is the core that repair strategies share: what a strategy is
// given, how its attempts are asked for, judged and remembered, and what it returns.
//
// A strategy sees neither the reference fix nor the container engine.
package agents

import (
	"context"
	"fmt"
	"log/slog"
	"time"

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
	// NeedsEmbeddings has the embedding model checked before the run begins.
	NeedsEmbeddings bool
	// Deprecated: FindsFault has no effect. Every strategy runs even where no suspect
	// line is found, and one that needs a location returns ErrNoLocation.
	FindsFault bool
	// Explores gives the strategy all suspects at once, where another is run on each in turn.
	Explores bool
	// OtherModels are opened as Setup.Others.
	OtherModels []string
	// Patches is the most candidates that the strategy makes for one place when
	// Settings.Patches is 0, for the record.
	Patches int
	Repair  func(ctx context.Context, s Setup) (Result, error)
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
	// Localization is set if Locations are a guess, and says how it was made.
	Localization string
	// Failures are the trigger tests' failures on the buggy tree, the chief ones first.
	Failures []judge.Failure
	// Blind is set if hidden tests will grade one patch. A plausible verdict then only says that the
	// patch breaks none of the tests at hand.
	Blind bool
}

// NewTask returns what a strategy may see of a bug, whose triggers fail as given. Of a bug with
// hidden tests that is neither their failures nor the place of its fix.
func NewTask(bug *bench.Bug, recipe *bench.Recipe, failures []judge.Failure) (task Task, err error) {
	task = Task{Bug: bug.ID, Language: bug.Language, Report: bug.Report, Facts: bug.Facts, Tree: recipe.Tree}
	if task.Blind = recipe.Tests.Hidden != nil; task.Blind {
		return task, nil
	}
	task.Failures = failures
	if task.Locations, task.FromFix, err = recipe.Suspects(); err != nil {
		return Task{}, err
	}
	return task, nil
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
	// Patches caps a bug's candidates over all stages; 0 is the strategy's default.
	Patches int
	// Tokens caps a bug's prompt and reply tokens, and Time its working time; 0 is no cap.
	Tokens int
	Time   time.Duration
	// AllPatches goes on after the first plausible patch.
	AllPatches bool
	Seed       int64
	// Jobs is how many candidates may be judged at once. It changes no result.
	Jobs  int
	Probe ProbeSettings
}

// Setup is all that a strategy works with. Only Task is always required.
type Setup struct {
	Task  Task
	Model Model
	// Info describes Model: its digest, its window, and whether it takes tools.
	Info llm.Info
	// Others are the models of Strategy.OtherModels, by name.
	Others map[string]Peer
	// Embedder is behind Similar, which a strategy calls in its place.
	Embedder Embedder
	// Judge is nil if the bug's tests are not at hand: patches are then only counted.
	Judge Judge
	// Probe is nil where Judge is, and in a replay.
	Probe Probe
	// NewWorkspace is behind Workbench, which a strategy calls in its place. It is nil where Judge is.
	NewWorkspace func() *judge.Workspace
	Memory       Memory
	// Analyses outlives the run, and is this bug's own. A key must stand for all that its
	// value depends on. What a run first finds under a key, it finds ever after.
	Analyses Memory
	// CacheDir is where indexes are kept, or "".
	CacheDir string
	// Scope tells apart the steps of a strategy that is run more than once on one bug.
	// It is part of their keys and seeds, and must be safe in a file name.
	Scope string
	// Replay says that Memory holds a finished run, and that no server is at hand.
	Replay   bool
	Settings Settings
	Log      *slog.Logger
	// Progress is told what is being done, in a few words, one call at a time.
	Progress func(string)

	ledger *ledger
	// lastPatch, if set, is where the patches of this Share end.
	lastPatch int
}

// Embedder turns texts into vectors of length 1.
type Embedder interface {
	Embed(ctx context.Context, kind llm.Kind, texts []string) ([][]float32, error)
}

// Peer is a model that a strategy may ask besides the run's own.
type Peer struct {
	Model Model
	Info  llm.Info
}

// The kinds of localization.
const (
	Perfect = "perfect" // the lines that the reference fix changes
	Given   = "given"   // the lines that the user named
	Traced  = "trace"   // the project's frames in the failures' traces
	Called  = "calls"   // the project's functions that the failing tests call
	Worded  = "report"  // the functions that match the report's words, where no test fails
)

// Tell passes a few words on what is being done to Progress, if that is set.
func (s Setup) Tell(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

func (s Setup) log() *slog.Logger {
	if s.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return s.Log
}
