package report

import (
	"maps"
	"slices"

	"drydock/agents"
	"drydock/cmd/internal/runs"
	"drydock/cmd/internal/scores"
)

// sizeClasses overlap: a fix is SM or MM, and SF or MF, and may be SH and SL as well.
var sizeClasses = []string{"SL", "SH", "SM", "MM", "SF", "MF"}

// Tally counts some of a run's bugs.
type Tally struct {
	Selected int `json:"selected"`
	Admitted int `json:"admitted"`
	// Repaired counts the bugs with a plausible patch.
	Repaired int `json:"repaired"`
	Matches  int `json:"matches_reference"`
	Errors   int `json:"errors"`
	// Resolved counts the bugs that SWE-bench's rules call so, if any has hidden tests.
	Resolved *int `json:"resolved,omitempty"`
	// Correct and Unreviewed, which count repaired bugs, are set only where there are labels.
	Correct    *int `json:"correct,omitempty"`
	Unreviewed *int `json:"unreviewed,omitempty"`
}

func tally(entries []*Entry, labels *Labels) Tally {
	count := func(test func(*Entry) bool) int { return len(where(entries, test)) }
	t := Tally{
		Selected: len(entries),
		Admitted: count(func(e *Entry) bool { return e.Admitted }),
		Repaired: count(func(e *Entry) bool { return e.Repaired }),
		Matches:  count((*Entry).Matches),
		Errors:   count((*Entry).Erred),
	}
	for _, e := range entries {
		t.Resolved = runs.CountResolved(t.Resolved, &e.Result)
	}
	if labels != nil {
		t.Correct = new(count(func(e *Entry) bool { return labels.Review(e) == Correct }))
		t.Unreviewed = new(count(func(e *Entry) bool { return labels.Review(e) == Unreviewed }))
	}
	return t
}

func where[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// Figures add up one run. Their JSON form is the command's.
type Figures struct {
	Name     string `json:"name"`
	Run      string `json:"run"`
	Strategy string `json:"strategy"`
	Model    string `json:"model"`
	Seed     int64  `json:"seed"`
	// Saw names what the strategy was shown that SWE-bench keeps from it.
	Saw []string `json:"saw,omitempty"`
	// Complete is set when no bug is pending, damaged or in error.
	Complete bool       `json:"complete"`
	Shards   *runs.Gaps `json:"shards,omitempty"`
	Tally
	RateSelected     *float64         `json:"rate_selected"`
	IntervalSelected *scores.Interval `json:"interval_selected"`
	RateAdmitted     *float64         `json:"rate_admitted"`
	IntervalAdmitted *scores.Interval `json:"interval_admitted"`
	// States puts each bug in one count.
	States map[State]int `json:"states"`
	// ErrorDetails gives the cause for each bug in error.
	ErrorDetails map[string]string `json:"error_details"`
	Localization map[string]int    `json:"localization"`

	ByStage   []StageFigures   `json:"by_stage"`
	ByProject map[string]Tally `json:"by_project"`
	BySize    map[string]Tally `json:"by_size"`

	// Patches counts the candidates that have a diff, and Distinct those that are a bug's first with it.
	Candidates int            `json:"candidates"`
	Patches    int            `json:"patches"`
	Distinct   int            `json:"distinct_patches"`
	Outcomes   map[string]int `json:"outcomes"`
	PassAt     []PassAt       `json:"pass_at,omitempty"`

	PromptTokens int     `json:"prompt_tokens"`
	ReplyTokens  int     `json:"reply_tokens"`
	Seconds      float64 `json:"seconds"`
	Time         Time    `json:"time"`
	// Cached counts the verdicts that came from the cache, and so took no time.
	Cached int `json:"cached_verdicts,omitempty"`
}

// StageFigures add up one stage of a strategy over the bugs that reached it.
type StageFigures struct {
	agents.StageTotal
	Reached int `json:"reached"`
	// Repaired counts the bugs whose first plausible patch came from the stage.
	Repaired int `json:"repaired"`
}

// Time splits the work, in seconds. Its parts overlap where candidates are judged at once.
type Time struct {
	Prepare float64 `json:"prepare"`
	Model   float64 `json:"model"`
	Tests   float64 `json:"tests"`
	Other   float64 `json:"other"`
}

// PassAt is the expected share of Bugs that K of their samples repair.
type PassAt struct {
	K        int             `json:"k"`
	Bugs     int             `json:"bugs"`
	Rate     float64         `json:"rate"`
	Interval scores.Interval `json:"interval"`
	// Short counts the bugs that have fewer than K samples.
	Short int `json:"short"`
}

func figuresOf(r *Run, labels *Labels) Figures {
	f := Figures{
		Name: r.Name, Run: r.Path, Strategy: r.Method(), Model: r.Model.Name, Seed: r.Folder.Manifest.Seed, Tally: tally(r.Entries, labels),
		States: map[State]int{}, ErrorDetails: map[string]string{}, Localization: map[string]int{}, Outcomes: map[string]int{},
		ByStage: []StageFigures{}, ByProject: map[string]Tally{}, BySize: map[string]Tally{}, PassAt: passRates(r),
	}
	f.Saw = r.saw()
	if gaps := r.Folder.Gaps(); gaps.Count > 0 {
		f.Shards = &gaps
	}
	f.RateSelected, f.IntervalSelected = rate(float64(f.Repaired), f.Selected)
	f.RateAdmitted, f.IntervalAdmitted = rate(float64(f.Repaired), f.Admitted)
	for _, e := range r.Entries {
		f.add(e)
	}
	f.Complete = f.Errors+f.States[Pending]+f.States[Damaged] == 0
	for _, entries := range groupBy(r.Entries, func(e *Entry) string { return Project(e.Bug) }) {
		f.ByProject[Project(entries[0].Bug)] = tally(entries, labels)
	}
	for _, class := range sizeClasses {
		f.BySize[class] = tally(where(r.Entries, func(e *Entry) bool { return slices.Contains(e.Size, class) }), labels)
	}
	return f
}

func (f *Figures) add(e *Entry) {
	f.States[e.State]++
	if e.Erred() {
		f.ErrorDetails[e.Bug] = e.Detail
	}
	if e.Localization != "" {
		f.Localization[e.Localization]++
	}
	for outcome, n := range e.Outcomes {
		f.Outcomes[outcome] += n
		f.Candidates += n
	}
	distinct := map[string]bool{}
	for _, s := range e.Samples {
		if s.Patch != "" {
			f.Patches++
			distinct[s.Patch] = true
		}
	}
	f.Distinct += len(distinct)
	f.PromptTokens += e.PromptTokens
	f.ReplyTokens += e.ReplyTokens
	f.Seconds += e.Seconds
	f.Time.Prepare += e.Timing["prepare"]
	f.Time.Model += e.Spent.ModelSeconds
	f.Time.Tests += e.Spent.TestSeconds
	f.Time.Other += max(e.Seconds-e.Timing["prepare"]-e.Spent.Seconds(), 0)
	f.Cached += e.Spent.Cached

	// A stage that is new goes after the one that it followed, as bugs may skip stages.
	next := 0
	for _, stage := range e.Stages {
		i := slices.IndexFunc(f.ByStage, func(s StageFigures) bool { return s.Name == stage.Name })
		if i < 0 {
			i, f.ByStage = next, slices.Insert(f.ByStage, next, StageFigures{StageTotal: agents.StageTotal{Name: stage.Name}})
		}
		next = i + 1
		s := &f.ByStage[i]
		s.Reached++
		s.Candidates += stage.Candidates
		s.Plausible += stage.Plausible
		s.PromptTokens += stage.PromptTokens
		s.ReplyTokens += stage.ReplyTokens
		if e.RepairedStage == stage.Name {
			s.Repaired++
		}
	}
}

// passRates is nil unless the run went on after a plausible patch: otherwise the samples
// are no fair draw.
func passRates(r *Run) []PassAt {
	entries := where(r.Entries, func(e *Entry) bool { return e.judged() && !e.Erred() })
	most := 0
	for _, e := range entries {
		most = max(most, len(e.Samples))
	}
	if sampled := r.settings["all_patches"] == "true" && !r.validates() || r.validates() && most > 1; !sampled || most == 0 {
		return nil
	}
	ks := map[int]bool{most: true}
	for _, k := range []int{1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000} {
		ks[min(k, most)] = true
	}
	var rates []PassAt
	for _, k := range slices.Sorted(maps.Keys(ks)) {
		p, expected := PassAt{K: k, Bugs: len(entries)}, 0.0
		for _, e := range entries {
			expected += passAt(k, len(e.Samples), len(e.Plausible()))
			if len(e.Samples) < k {
				p.Short++
			}
		}
		// Chances between 0 and 1 vary less than hits and misses, so Wilson's interval is safe.
		p.Rate, p.Interval = expected/float64(p.Bugs), scores.Wilson(expected, float64(p.Bugs))
		rates = append(rates, p)
	}
	return rates
}
