package report

import (
	"encoding/json"
	"slices"

	"drydock/agents"
)

// Cost is what some work on a bug took. The page, the tables and the exports all take their costs from here.
type Cost struct {
	Tokens     int `json:"tokens"`
	Candidates int `json:"candidates"`
	// ModelSeconds are those of every request, whether or not it led to a candidate.
	ModelSeconds float64 `json:"model_seconds"`
	TestSeconds  float64 `json:"test_seconds"`
	// Cached counts the verdicts that came from the cache, and so took no time.
	Cached int `json:"cached,omitempty"`
}

// Seconds is the working time: the model's and the tests'.
func (c Cost) Seconds() float64 { return c.ModelSeconds + c.TestSeconds }

func costOf(tokens int, modelSeconds float64, candidates []Candidate) Cost {
	cost := Cost{Tokens: tokens, ModelSeconds: modelSeconds, Candidates: len(candidates)}
	for _, c := range candidates {
		if c.Verdict == nil {
			continue
		}
		if cost.TestSeconds += c.Verdict.Seconds; c.Verdict.Cached {
			cost.Cached++
		}
	}
	return cost
}

// addUp sets the entry's costs, while it still has its story.
func (e *Entry) addUp(candidates []Candidate) {
	e.Spent = costOf(e.PromptTokens+e.ReplyTokens, e.ModelSeconds, candidates)
	first := slices.IndexFunc(candidates, Candidate.Plausible)
	if first < 0 {
		return
	}
	var steps []agents.Step
	_ = json.Unmarshal(e.Story.Steps, &steps) // A run without a model may have none, and the page names a damaged story.
	modelSeconds := 0.0
	for _, step := range steps {
		if step.After <= first {
			modelSeconds += step.Seconds
		}
	}
	e.ToRepair = new(costOf(e.TokensToRepair, modelSeconds, candidates[:first+1]))
}
