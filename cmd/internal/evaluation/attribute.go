package evaluation

import (
	"context"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"drydock/agents/localize"
	"drydock/bench/reports"
	"drydock/cmd/internal/scores"
)

// What became of a true file, and of a bug.
const (
	Reached          = "reached_candidate_set"
	RetrievalFailure = "retrieval_failure"
	RerankingFailure = "reranking_failure"
	Found            = "found"
	NotLocalizable   = "no_localizable_gt"
)

// Outcomes lists what can become of a bug.
var Outcomes = []string{Found, RerankingFailure, RetrievalFailure, NotLocalizable}

// Attribution says at which stage one ranker loses a sample's true files.
type Attribution struct {
	Version       int    `json:"version"`
	Dataset       string `json:"dataset"`
	ManifestID    string `json:"manifest_id,omitempty"`
	Ranker        string `json:"ranker"`
	Model         string `json:"model,omitempty"`
	CandidateSize int    `json:"candidate_size"`
	Reach         struct {
		CandidateSize int            `json:"candidate_size"`
		Files         map[string]int `json:"file_level_counts"`
		Localizable   int            `json:"instances_with_localizable_gt"`
		Unreachable   int            `json:"instances_fully_unreachable"`
	} `json:"retrieval_reach_summary"`
	Outcomes map[string]int `json:"outcome_counts"`
	Bugs     []*Case        `json:"per_instance"`
	// OracleTokens is the estimate for the oracle's prompts.
	OracleTokens int              `json:"oracle_estimated_prompt_tokens,omitempty"`
	Oracle       []*OracleResult  `json:"oracle_results,omitempty"`
	Use          *scores.ModelUse `json:"model_use,omitempty"`
}

// Case is one bug of an Attribution.
type Case struct {
	ID    string `json:"instance_id"`
	Repo  string `json:"repo"`
	Error string `json:"error,omitempty"`
	// Outcome is Found if a true file comes first in the end, RerankingFailure if one
	// is a candidate but not first, and RetrievalFailure if none is a candidate.
	Outcome string            `json:"outcome,omitempty"`
	Files   map[string]string `json:"files,omitempty"`
	Ranks   map[string]int    `json:"gt_ranks,omitempty"`
	Missing []string          `json:"missing_content,omitempty"`

	report string
	// shown are the candidates, and injected the same with the other true files among them.
	shown, injected []localize.Candidate
	oracle          *OracleResult
	use             *scores.ModelUse
}

// OracleResult is how a model does on a bug when retrieval cannot fail.
type OracleResult struct {
	ID            string   `json:"instance_id"`
	Repo          string   `json:"repo"`
	CandidateSize int      `json:"candidate_set_size"`
	Injected      int      `json:"injected_count"`
	Localizable   int      `json:"localizable_gt_count"`
	Predicted     []string `json:"predicted_candidate_files"`
	Top1          bool     `json:"top1_hit"`
	Top10         int      `json:"top10_hit_count"`
	Top10Share    float64  `json:"top10_hit_fraction"`
}

// Inquiry is an attribution's settings. Its panel has one ranker, and at most one model.
type Inquiry struct {
	Panel
	CandidateSize int
	Oracle        bool
	Seed          uint64
}

// Retrieve ranks one report and notes which true files are among the candidates. It
// asks no chat model. An error means that no other report can be ranked either.
func (q *Inquiry) Retrieve(ctx context.Context, c *Corpus, in reports.Instance) (*Case, error) {
	k := &Case{ID: in.Key, Repo: in.Repo, report: in.Report}
	err := q.retrieve(ctx, c, in, k)
	if err != nil {
		*k = Case{ID: in.Key, Repo: in.Repo, Error: err.Error()}
	}
	return k, fatal(ctx, err)
}

func (q *Inquiry) retrieve(ctx context.Context, c *Corpus, in reports.Instance, k *Case) error {
	s, err := c.candidates(ctx, in)
	if err != nil {
		return err
	}
	panel, shows := q.Panel, q.Oracle || len(q.Models) > 0
	if panel.Options.Explain = 0; shows {
		// An injected file must look like any other.
		panel.Options.Explain = len(s.Files)
	}
	ranking, err := panel.rank(ctx, s, in.Report, q.Rankers[0])
	if err != nil {
		return err
	}
	scored := scores.Score(ranking.Paths(), c.truth(ctx, in, s))
	k.Ranks, k.Missing, k.Files = scored.Ranks, ranking.Missing, map[string]string{}
	size := min(len(ranking.Matches), q.CandidateSize)
	matches := slices.Clone(ranking.Matches[:size])
	for i, m := range ranking.Matches {
		if k.Ranks[m.Path] > size {
			k.Files[m.Path], matches = RetrievalFailure, append(matches, ranking.Matches[i])
		} else if k.Ranks[m.Path] > 0 {
			k.Files[m.Path] = Reached
		}
	}
	switch {
	case scored.Best == 0:
		k.Outcome = NotLocalizable
		return nil
	case scored.Best > size:
		k.Outcome = RetrievalFailure
	case scored.Best > 1:
		k.Outcome = RerankingFailure
	default:
		k.Outcome = Found
	}
	if !shows {
		return nil
	}
	files, err := localize.Candidates(ctx, s, matches)
	if k.shown = files[:size]; q.Oracle {
		k.injected = inject(k.shown, files[size:], q.Seed, in.Key)
	}
	return err
}

// inject puts each of extra at a random place among files: a fixed one would measure
// the model's taste for that place. The places depend on the seed and the bug alone.
func inject(files, extra []localize.Candidate, seed uint64, bug string) []localize.Candidate {
	h := fnv.New64a()
	h.Write([]byte(bug))
	random, files := rand.New(rand.NewPCG(seed, h.Sum64())), slices.Clone(files)
	for _, f := range extra {
		files = slices.Insert(files, random.IntN(len(files)+1), f)
	}
	return files
}

// Estimate returns the number of requests that the oracle makes, and their prompts' tokens.
func Estimate(cases []*Case, r localize.Reranker, window int) (requests, tokens int, err error) {
	for _, k := range cases {
		if k.injected == nil {
			continue
		}
		n, err := r.Estimate(k.report, k.injected, window)
		if err != nil {
			return 0, 0, err
		}
		requests, tokens = requests+1, tokens+n
	}
	return requests, tokens, nil
}

// Ask has the model choose for one bug, in one request: with the true files injected
// under Oracle, and otherwise only if one of them is a candidate.
func (q *Inquiry) Ask(ctx context.Context, k *Case) error {
	files := k.injected
	if !q.Oracle && k.Outcome != RetrievalFailure {
		files = k.shown
	}
	if files == nil {
		return nil
	}
	choice, err := q.Models[0].Choose(ctx, k.report, files)
	if err != nil {
		*k = Case{ID: k.ID, Repo: k.Repo, Error: err.Error()}
		return fatal(ctx, err)
	}
	k.use = useOf(&choice)
	top := append([]string{}, choice.Paths[:min(len(choice.Paths), 10)]...)
	first := len(top) > 0 && k.Files[top[0]] != ""
	if k.Outcome != RetrievalFailure {
		// An injected file that comes first would not have been there to find.
		own := slices.DeleteFunc(slices.Clone(choice.Paths), func(p string) bool { return k.Files[p] == RetrievalFailure })
		if k.Outcome = RerankingFailure; len(own) > 0 && k.Files[own[0]] == Reached {
			k.Outcome = Found
		}
	}
	if q.Oracle {
		hits := len(slices.DeleteFunc(slices.Clone(top), func(p string) bool { return k.Files[p] == "" }))
		k.oracle = &OracleResult{
			ID: k.ID, Repo: k.Repo, CandidateSize: len(files), Injected: len(files) - len(k.shown), Localizable: len(k.Files),
			Predicted: top, Top1: first, Top10: hits, Top10Share: float64(hits) / float64(len(k.Files)),
		}
	}
	return nil
}

// Sum returns the attribution of the cases.
func (q *Inquiry) Sum(cases []*Case) *Attribution {
	a := &Attribution{Version: scores.Version, Ranker: q.Rankers[0], CandidateSize: q.CandidateSize, Outcomes: map[string]int{}, Bugs: cases}
	if len(q.Models) > 0 {
		a.Model = q.Models[0].Model.Info().Name
	}
	a.Reach.CandidateSize, a.Reach.Files = q.CandidateSize, map[string]int{Reached: 0, RetrievalFailure: 0}
	for _, outcome := range Outcomes {
		a.Outcomes[outcome] = 0
	}
	for _, k := range cases {
		if k.Error != "" {
			continue
		}
		a.Outcomes[k.Outcome]++
		for _, fate := range k.Files {
			a.Reach.Files[fate]++
		}
		if a.Use = a.Use.Plus(k.use); k.oracle != nil {
			a.Oracle = append(a.Oracle, k.oracle)
		}
	}
	a.Reach.Unreachable = a.Outcomes[RetrievalFailure]
	a.Reach.Localizable = a.Outcomes[Found] + a.Outcomes[RerankingFailure] + a.Reach.Unreachable
	return a
}
