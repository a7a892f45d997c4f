package evaluation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"drydock/agents/llm"
	"drydock/agents/localize"
	"drydock/bench/reports"
	"drydock/cmd/internal/scores"
	"drydock/internal/snapshot"
)

// Panel is the rankers that are run side by side, each alone and then with each model.
type Panel struct {
	Index   *localize.Index
	Rankers []string
	// Options apply to each ranker.
	Options localize.Options
	Models  []localize.Reranker
	// TopK is how many files a model reranks.
	TopK int
	// MaxFiles, if set, cuts each ranking short before a model sees it.
	MaxFiles int
}

// Result is one ranking by a panel.
type Result struct {
	Name string
	localize.Ranking
	// Choice is set if a model had the last word.
	Choice  *localize.Choice
	Seconds float64
}

func reranked(ranker string, model localize.Reranker) string {
	return ranker + "+" + model.Model.Info().Name
}

// Names lists those of the panel's results.
func (p *Panel) Names() (names []string) {
	for _, ranker := range p.Rankers {
		if ranker != localize.None {
			names = append(names, ranker)
		}
		for _, model := range p.Models {
			names = append(names, reranked(ranker, model))
		}
	}
	return names
}

func (p *Panel) rank(ctx context.Context, s *snapshot.Snapshot, report, ranker string) (localize.Ranking, error) {
	options := p.Options
	options.Ranker = ranker
	r, err := p.Index.Rank(ctx, s, report, options)
	if p.MaxFiles > 0 {
		r.Matches = r.Matches[:min(len(r.Matches), p.MaxFiles)]
	}
	// A few files that are too large are named. With more, the ranking is another ranker's.
	if n := len(r.Missing); err == nil && n > 0 && (n > max(len(s.Files)/10, 1) || n == len(s.Files)) {
		err = fmt.Errorf("the content of %d of %d files is missing, such as %s; a mirror must not be a partial clone, "+
			"and only path_only ranks without content", len(r.Missing), len(s.Files), r.Missing[0])
	}
	return r, err
}

// Rank returns the results in the order of Names.
func (p *Panel) Rank(ctx context.Context, s *snapshot.Snapshot, report string) (results []Result, err error) {
	for _, ranker := range p.Rankers {
		start := time.Now()
		first := Result{Name: ranker}
		if first.Ranking, err = p.rank(ctx, s, report, ranker); err != nil {
			return nil, err
		}
		if first.Seconds = time.Since(start).Seconds(); ranker != localize.None {
			results = append(results, first)
		}
		for _, model := range p.Models {
			start := time.Now()
			matches, choice, err := model.Rerank(ctx, s, report, ranker, first.Matches, p.TopK)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", model.Model.Info().Name, err)
			}
			second := Result{reranked(ranker, model), first.Ranking, &choice, first.Seconds + time.Since(start).Seconds()}
			second.Matches = matches
			results = append(results, second)
		}
	}
	return results, nil
}

// fatal returns err if it would meet every other bug too. Any other is one bug's fault.
func fatal(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, llm.ErrNoServer) || errors.Is(err, llm.ErrNoModel) {
		return err
	}
	return nil
}

// Evaluate scores the panel on one report. An error means that no other can be scored either.
func (p *Panel) Evaluate(ctx context.Context, c *Corpus, in reports.Instance) (scores.Bug, error) {
	bug := scores.Bug{ID: in.Key, Repo: in.Repo, Commit: in.Commit}
	var results []Result
	s, err := c.candidates(ctx, in)
	if err == nil {
		bug.Files, bug.History, bug.Truth = len(s.Files), s.Repo != nil, c.truth(ctx, in, s)
		results, err = p.Rank(ctx, s, in.Report)
	}
	if err != nil {
		bug.Error = err.Error()
		return bug, fatal(ctx, err)
	}
	bug.Rankings = map[string]scores.Ranking{}
	for _, r := range results {
		scored := scores.Score(r.Paths(), bug.Truth)
		scored.Seconds, scored.Model = r.Seconds, useOf(r.Choice)
		bug.History = bug.History && r.NoHistory == nil
		if bug.Rankings[r.Name] = scored; len(r.Missing) > 0 {
			bug.Missing = r.Missing
		}
	}
	return bug, ctx.Err()
}

func useOf(c *localize.Choice) *scores.ModelUse {
	if c == nil {
		return nil
	}
	return &scores.ModelUse{Invented: len(c.Invented), Unusable: 1 - min(len(c.Paths), 1), PromptTokens: c.PromptTokens, ReplyTokens: c.ReplyTokens}
}
