package runs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"drydock/agents"
	"drydock/bench"
	"drydock/internal/store"
)

// Status says how far the work on a bug came.
type Status string

// The statuses. Only Failed is taken up again by a resumed run.
const (
	Done        Status = "done"
	NotAdmitted Status = "not_admitted"
	NoPatch     Status = "no_patch"
	Failed      Status = "error"
)

// Result is <model>/<bug>.json, but for the key "candidates", which can be too large
// to hold. The keys of Story follow that one.
type Result struct {
	Version  int    `json:"version"`
	Bug      string `json:"bug"`
	Language string `json:"language"`
	Model    string `json:"model"`
	Strategy string `json:"strategy"`
	Status   Status `json:"status"`
	// Detail says why the bug was not admitted, not repaired or not done.
	Detail   string `json:"detail,omitempty"`
	Admitted bool   `json:"admitted"`
	// Untested is set where the dataset's tests were not at hand, so nothing was judged.
	Untested bool `json:"untested,omitempty"`
	// Repaired is set if a candidate was plausible. Patch is the repair's file, beside this one.
	Repaired bool   `json:"repaired"`
	Patch    string `json:"patch,omitempty"`
	// RepairedStage is that of the first plausible candidate, and TokensToRepair what had
	// been spent when it came.
	RepairedStage  string `json:"repaired_stage,omitempty"`
	TokensToRepair int    `json:"tokens_to_repair,omitempty"`
	// MatchesReference says whether some plausible candidate has the syntax tree of the
	// reference fix. It is missing unless there are both.
	MatchesReference *bool `json:"matches_reference,omitempty"`
	// Resolved is set for an admitted bug with hidden tests, and says whether a patch resolves it by SWE-bench's rules.
	Resolved *bool `json:"resolved,omitempty"`
	// Saw names what the strategy was shown that SWE-bench keeps from it.
	Saw []string `json:"saw,omitempty"`

	Facts    map[string]string `json:"facts,omitempty"`
	Size     []string          `json:"size,omitempty"`
	Image    string            `json:"image,omitempty"`
	Platform string            `json:"platform,omitempty"`
	Runtime  string            `json:"runtime,omitempty"`
	// Localization is "perfect" if the fault locations came from the reference fix,
	// "given" if from the user, and otherwise says how they were found.
	Localization string           `json:"localization,omitempty"`
	Locations    []bench.Location `json:"locations,omitempty"`

	// Outcomes counts the candidates.
	Outcomes     map[string]int `json:"outcomes"`
	PromptTokens int            `json:"prompt_tokens"`
	ReplyTokens  int            `json:"reply_tokens"`
	// Stages are in the order in which they began.
	Stages []agents.StageTotal `json:"stages,omitempty"`
	Budget *Budget             `json:"budget,omitempty"`
	// Stopped names the cap that ended the work, if one did: patches, tokens or time.
	Stopped string `json:"stopped,omitempty"`
	// ModelSeconds is the time that the model took over its replies.
	ModelSeconds float64 `json:"model_seconds,omitempty"`
	// Seconds is the sum of Timing, which splits the work by step.
	Seconds float64            `json:"seconds"`
	Timing  map[string]float64 `json:"timing"`

	// Replay is set in a run that replays another.
	Replay *Replay `json:"replay,omitempty"`

	// Story is read only with the candidates.
	Story Story `json:"-"`
}

// What Result.Saw can name.
const (
	SawHiddenTests = "the hidden tests"
	SawFixLocation = "the fix's location"
)

// Replay says how a bug's result compares with that of the run which was replayed.
type Replay struct {
	// Judged counts the verdicts that were given afresh.
	Judged      int          `json:"judged"`
	Differences []Difference `json:"differences"`
	// Notes say where the conditions were not the same.
	Notes []string `json:"notes,omitempty"`
}

// Difference is one way in which a replay came out otherwise.
type Difference struct {
	// Candidate is named as in "sig 3". It is empty for the bug as a whole.
	Candidate string `json:"candidate,omitempty"`
	Was       string `json:"was"`
	Now       string `json:"now"`
	Detail    string `json:"detail,omitempty"`
}

// Budget holds the caps on one bug, with the strategy's own default for patches. 0 is no cap.
type Budget struct {
	Patches int     `json:"patches"`
	Tokens  int     `json:"tokens"`
	Seconds float64 `json:"seconds"`
}

// Story is what a reader needs beside the candidates. It is written when the work on
// the bug has ended, so that no strategy finds the reference fix in the run's folder.
type Story struct {
	Report string `json:"report,omitempty"`
	// Failures are the first few of the trigger tests on the buggy tree, as []judge.Failure.
	Failures  json.RawMessage `json:"failures,omitempty"`
	Reference string          `json:"reference,omitempty"`
	// Analysis is the strategy's own, and Steps is an []agents.Step.
	Analysis json.RawMessage `json:"analysis,omitempty"`
	Steps    json.RawMessage `json:"steps,omitempty"`
}

// Check refuses a stored result that no run can have written.
func (r *Result) Check() error {
	switch {
	case !slices.Contains([]Status{Done, NotAdmitted, NoPatch, Failed}, r.Status):
		return fmt.Errorf("its status is %q", r.Status)
	case r.Repaired && !r.Admitted && r.Status != Failed:
		return errors.New("it is repaired but not admitted")
	}
	return nil
}

// Candidates counts the candidates.
func (r *Result) Candidates() int {
	total := 0
	for _, n := range r.Outcomes {
		total += n
	}
	return total
}

const stepsSuffix = ".steps"

// Slot holds the work of one model on one bug. It is safe for concurrent use.
type Slot struct{ stem string }

// Slot returns the place of the bug with that ID.
func (r *Run) Slot(m Model, bug string) Slot { return Slot{r.path(m.Folder, bench.FileName(bug))} }

// StepsDir is the folder of the stored model exchanges and verdicts.
func (s Slot) StepsDir() string { return s.stem + stepsSuffix }

// PatchPath is where the repair's diff is kept.
func (s Slot) PatchPath() string { return s.stem + ".diff" }

// ResultPath is where the Result and its candidates are kept.
func (s Slot) ResultPath() string { return s.stem + ".json" }

type step struct {
	Version int `json:"version"`
	Value   any `json:"value"`
}

// Check lets the value check itself.
func (s *step) Check() error {
	if record, ok := s.Value.(store.Checker); ok {
		return record.Check()
	}
	if s.Value == nil {
		return errors.New("its value is null")
	}
	return nil
}

// StepPath is where the step with that key is kept.
func (s Slot) StepPath(key string) string { return filepath.Join(s.StepsDir(), safeName(key)+".json") }

// Load reads the step stored under key into v, and reports whether there is one.
func (s Slot) Load(key string, v any) (bool, error) {
	return readFile(s.StepPath(key), &step{Value: v})
}

// Save stores one step, durably.
func (s Slot) Save(key string, v any) error {
	return store.WriteJSON(s.StepPath(key), step{Version: Version, Value: v})
}

// Steps counts the stored steps.
func (s Slot) Steps() int {
	names, _ := fs.Glob(os.DirFS(s.StepsDir()), "*.json")
	return len(names)
}

// Write stores the result with its candidates, taking them one at a time.
func (s Slot) Write(r Result, candidates iter.Seq2[any, error]) error {
	r.Version = Version
	head, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	story, err := json.MarshalIndent(r.Story, "", "  ")
	if err != nil {
		return err
	}
	tail := "\n}"
	if len(story) > len("{}") {
		tail = "," + string(story[1:])
	}
	err = store.Stream(s.ResultPath(), func(w *bufio.Writer) error {
		// A bufio.Writer keeps its first error for Flush.
		_, _ = fmt.Fprintf(w, "%s,\n  \"candidates\": [", bytes.TrimSuffix(head, []byte("\n}")))
		separator := ""
		for c, err := range candidates {
			if err != nil {
				return err
			}
			data, err := json.MarshalIndent(c, "    ", "  ")
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(w, "%s\n    %s", separator, data)
			separator = ","
		}
		_, _ = w.WriteString("\n  ]" + tail + "\n")
		return w.Flush()
	})
	if err != nil {
		return store.Explain(fmt.Errorf("write %s: %w", s.ResultPath(), err))
	}
	return nil
}

// Read returns the stored result, or nil. With each set, it is called for every
// candidate; otherwise neither they nor the story are read at all.
func (s Slot) Read(each func(candidate json.RawMessage) error) (*Result, error) {
	f, err := os.Open(s.ResultPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	d := json.NewDecoder(f)
	head, err := readHead(d)
	if err != nil {
		return nil, damaged(f.Name(), err)
	}
	r := &Result{}
	if err := decode(f.Name(), head, r); err != nil || each == nil {
		return r, err
	}
	if _, err := d.Token(); err != nil {
		return nil, damaged(f.Name(), err)
	}
	for d.More() {
		var candidate json.RawMessage
		if err := d.Decode(&candidate); err != nil {
			return nil, damaged(f.Name(), err)
		}
		if err := each(candidate); err != nil {
			return nil, err
		}
	}
	if _, err := d.Token(); err != nil {
		return nil, damaged(f.Name(), io.ErrUnexpectedEOF)
	}
	tail, err := readKeys(d)
	if err == nil {
		err = json.Unmarshal(tail, &r.Story)
	}
	if err != nil {
		return nil, damaged(f.Name(), err)
	}
	return r, nil
}

// readHead returns, as an object, the keys that come before "candidates".
func readHead(d *json.Decoder) ([]byte, error) {
	if open, err := d.Token(); err != nil || open != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	return readKeys(d)
}

// readKeys returns, as an object, the next keys up to "candidates" or the end.
func readKeys(d *json.Decoder) ([]byte, error) {
	head := map[string]json.RawMessage{}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if key == "candidates" {
			return json.Marshal(head)
		}
		var value json.RawMessage
		if err := d.Decode(&value); err != nil {
			return nil, err
		}
		head[key] = value
	}
	if _, err := d.Token(); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	return json.Marshal(head)
}
