package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"drydock/agents"
	"drydock/cmd/internal/runs"
	"drydock/sandbox/judge"
)

// Study is all that one report covers.
type Study struct {
	Runs        []*Run
	Evaluations []*Evaluation
	// Labels is nil unless a reader's marks were given.
	Labels *Labels
	// Problems are what could not be read. The rest is reported without them.
	Problems []Problem
}

// Problem names a file or a folder that could not be read.
type Problem struct {
	Path   string `json:"path"`
	Detail string `json:"detail"`
}

// Run is one model's part of a run folder.
type Run struct {
	// Name is unique in its study.
	Name string
	// Path is the folder as the user gave it.
	Path   string
	Folder *runs.Run
	Model  runs.Model
	// Entries has one for each selected bug, in order.
	Entries []*Entry

	// given is the user's name for the folder, and family the name less the seed.
	given, family string
	// settings holds the JSON of each setting that can change a result.
	settings map[string]string
	byBug    map[string]*Entry
}

// Entry returns what became of a bug, or nil if the run did not select it.
func (r *Run) Entry(bug string) *Entry { return r.byBug[bug] }

func (r *Run) add(e *Entry) {
	if r.byBug == nil {
		r.byBug = map[string]*Entry{}
	}
	r.Entries, r.byBug[e.Bug] = append(r.Entries, e), e
}

// Method is the strategy, or the command if there is none.
func (r *Run) Method() string { return cmp.Or(r.Folder.Manifest.Strategy, r.Folder.Manifest.Command) }

func (r *Run) validates() bool { return r.Folder.Manifest.Command == "validate" }

// State is what became of a bug in a run.
type State string

// The states. An error that came after a plausible patch leaves a bug Repaired.
const (
	Repaired    State = "repaired"
	Unrepaired  State = "unrepaired"
	Untested    State = "untested"
	NoPatch     State = "no_patch"
	NotAdmitted State = "not_admitted"
	Pending     State = "pending"
	Failed      State = "error"
	Damaged     State = "damaged"
)

// Entry is one bug in one run. That of a Pending or Damaged bug has little but its ID.
type Entry struct {
	runs.Result
	State State
	Slot  runs.Slot
	// Samples are what figures need of the candidates.
	Samples []Sample
	// Spent is the cost of all the work, and ToRepair that until the first plausible patch.
	Spent    Cost
	ToRepair *Cost

	// source, if set, is the only model whose patches in Slot are the entry's.
	source *string
}

// Sample is a candidate without its texts.
type Sample struct {
	Outcome string
	// Patch is the Digest of its diff, or "" if it has none.
	Patch string
	// Flags name the signs that it only games the tests, and Reasons say what each rests on.
	Flags, Reasons []string
	// Disagreement says why SWE-bench's verdict is not as Outcome, if so.
	Disagreement string
}

// Plausible reports whether the sample passed every admitted test.
func (s Sample) Plausible() bool { return s.Outcome == string(judge.Plausible) }

// Digest names a diff in a file of marks.
func Digest(diff string) string {
	sum := sha256.Sum256([]byte(diff))
	return hex.EncodeToString(sum[:])
}

func stateOf(r *runs.Result) State {
	switch {
	case r.Repaired:
		return Repaired
	case r.Status == runs.Failed:
		return Failed
	case r.Status == runs.NotAdmitted:
		return NotAdmitted
	case r.Status == runs.NoPatch:
		return NoPatch
	case r.Untested:
		return Untested
	}
	return Unrepaired
}

// judged reports whether the run had its full say on the bug. Giving no patch is a say.
func (e *Entry) judged() bool {
	return e != nil && (e.State == Repaired || e.State == Unrepaired || e.State == NoPatch)
}

// Erred reports whether the work ended in an error, even if that came after a repair.
func (e *Entry) Erred() bool { return e.Status == runs.Failed }

// Matches reports whether some plausible patch matches the reference fix.
func (e *Entry) Matches() bool { return e.MatchesReference != nil && *e.MatchesReference }

// Plausible lists the digests of the plausible patches.
func (e *Entry) Plausible() []string {
	var patches []string
	for _, s := range e.Samples {
		if s.Plausible() {
			patches = append(patches, s.Patch)
		}
	}
	return patches
}

// Project returns the group that a bug is counted in. Where a dataset has no projects,
// its bugs are grouped by language.
func Project(bug string) string {
	parts := strings.Split(bug, ":")
	switch {
	case parts[0] == "project":
		return bug
	case InstanceID(bug) != bug:
		return bug[:max(strings.LastIndexByte(bug, '-'), len(parts[0]))]
	case len(parts) == 3:
		return parts[0] + ":" + parts[1]
	case len(parts) == 4:
		return parts[0] + ":" + parts[2]
	}
	return parts[0]
}

// Candidate is a stored candidate of either command. That of `validate` has the patch's
// name for a stage, and no number.
type Candidate struct {
	agents.Candidate
	// Model is the one that a prediction names.
	Model string
}

// Title tells the candidate from the bug's others.
func (c Candidate) Title() string {
	if c.Attempt == 0 {
		return c.Stage
	}
	return c.Name()
}

func decodeCandidate(raw []byte, validated bool) (c Candidate, err error) {
	if !validated {
		err = json.Unmarshal(raw, &c.Candidate)
		return c, err
	}
	var stored struct {
		Patch, Model string
		Matches      *bool `json:"matches_reference"`
		judge.Verdict
	}
	err = json.Unmarshal(raw, &stored)
	c.Model, c.Stage, c.Diff, c.MatchesReference = stored.Model, stored.Patch, stored.Diff, stored.Matches
	if c.SetVerdict(stored.Verdict); stored.Patch == "gold" {
		c.Model = "gold" // A reference fix must never count towards the patches beside it.
	}
	return c, err
}

// Sources lists the files and folders that hold the study's results.
func (s *Study) Sources() []string {
	var paths []string
	for _, r := range s.Runs {
		for _, name := range []string{"run.json", "summary.json", "drydock.lock", "shards", "inputs", "slurm", r.Model.Folder} {
			paths = append(paths, filepath.Join(r.Folder.Dir, name))
		}
	}
	for _, e := range s.Evaluations {
		stored, _ := fs.Glob(os.DirFS(e.Path), "shard-*.jsonl") // The pattern is well formed.
		for _, name := range append(stored, "plan.json", "results.json") {
			paths = append(paths, filepath.Join(e.Path, name))
		}
		if info, err := os.Stat(e.Path); err == nil && !info.IsDir() {
			paths = append(paths, e.Path)
		}
	}
	return paths
}
