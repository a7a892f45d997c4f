package relrepair

import (
	"context"
	"fmt"

	"drydock/agents"
	"drydock/agents/prompt"
	"drydock/internal/code"
	"drydock/internal/retrieve"
)

type snipView struct {
	bugView
	Snippet struct{ Name, Path, Text string }
}

// pool is one source of snippets.
type pool struct {
	name       string
	files      []string
	candidates []*code.Symbol
	keep       int
}

// snipPlan shows one snippet a prompt: those of the same file first, the best first. A
// pool is embedded only when its turn comes.
func snipPlan(ctx context.Context, r *repair) (agents.Plan, error) {
	plan := agents.Plan{Stage: snipStage, Costly: true}
	if r.snipAttempts() == 0 {
		return plan, nil
	}
	site, err := r.site(ctx, snipStage)
	if err != nil {
		return plan, err
	}
	var files []string
	if r.SnipOtherFiles > 0 {
		files = site.SimilarFiles(r.SnipFileChoice, r.SnipFiles)
	}
	var pools []pool
	for _, p := range []pool{{"the same file", nil, site.OwnBodies(), r.SnipSameFile}, {"other files", files, site.Bodies(files), r.SnipOtherFiles}} {
		if p.keep = min(p.keep, len(p.candidates)); p.keep > 0 {
			pools, plan.Attempts = append(pools, p), plan.Attempts+p.keep*r.SnipPatches
		}
	}
	if len(pools) == 0 {
		r.Record(ctx, agents.Step{Stage: snipStage, Kind: "snippets", Summary: "no other function to retrieve"})
	}
	var hits []retrieve.Hit
	plan.Propose = func(ctx context.Context, attempt int) (agents.Candidate, error) {
		turn := (attempt - 1) / r.SnipPatches
		if turn == len(hits) {
			more, err := r.snippets(ctx, site, pools[0])
			if err != nil {
				return agents.Candidate{}, err
			}
			hits, pools = append(hits, more...), pools[1:]
		}
		return r.draftBeside(ctx, attempt, hits[turn].Symbol)
	}
	return plan, nil
}

func (r *repair) snippets(ctx context.Context, site retrieve.Site, p pool) ([]retrieve.Hit, error) {
	weighting := retrieve.Weighting{Start: r.SnipWeight, Passes: r.SnipPasses, Rate: r.SnipRate, Target: r.SnipTarget}
	hits, weight, err := site.Snippets(ctx, r.Similar, p.candidates, weighting, p.keep)
	if err != nil {
		return nil, err
	}
	r.record(ctx, agents.Step{Stage: snipStage, Kind: "snippets", Summary: fmt.Sprintf("kept %d of %s in %s, led by %s; code has the weight %.2f",
		len(hits), counted(len(p.candidates), "function"), p.name, hits[0].FullName, weight),
	}, struct {
		Files      []string `json:"files,omitempty"`
		Candidates int      `json:"candidates"`
		Weight     float64  `json:"weight"`
		Retrieved  []found  `json:"retrieved"`
	}{p.files, len(p.candidates), weight, listed(hits)})
	return hits, nil
}

// draftBeside asks for a patch with one snippet in the prompt.
func (r *repair) draftBeside(ctx context.Context, attempt int, snippet *code.Symbol) (agents.Candidate, error) {
	var v snipView
	v.Snippet.Name, v.Snippet.Path, v.Snippet.Text = snippet.FullName, snippet.Path, snippet.Text()
	shorten := func(limit int) []prompt.Cut {
		return []prompt.Cut{prompt.Shorten("the snippet", &v.Snippet.Text, limit)}
	}
	cuts := r.show(&v.bugView).around(shorten(6000), shorten(1500), shorten(0))
	c, err := r.draft(ctx, snipStage, attempt, snipTemplate.Versions(r.Prompts, &v, cuts...))
	if v.Snippet.Text != "" {
		c.Notes = append(c.Notes, "with the snippet "+snippet.Label())
	}
	return c, err
}
