package relrepair

import (
	"context"
	"fmt"
	"strings"

	"drydock/agents"
	"drydock/agents/prompt"
	"drydock/internal/clean"
	"drydock/internal/code"
	"drydock/internal/retrieve"
)

type sigView struct {
	bugView
	Signatures []signatureView
}

type signatureView struct {
	Name, Signature, Class, Path string
	// Summary is the start of Doc, on one line.
	Summary, Doc string
}

// sigPlan retrieves signatures afresh for each round.
func sigPlan(ctx context.Context, r *repair) (agents.Plan, error) {
	plan := agents.Plan{Stage: sigStage, Costly: true}
	if r.sigAttempts() == 0 {
		return plan, nil
	}
	site, err := r.site(ctx, sigStage)
	if err != nil {
		return plan, err
	}
	candidates := site.Candidates(r.SigPools)
	if len(candidates) == 0 {
		r.Record(ctx, agents.Step{Stage: sigStage, Kind: "signatures", Summary: "no function to retrieve in the pools " + strings.Join(r.SigPools, ", ")})
		return plan, nil
	}
	var hits []retrieve.Hit
	plan.Attempts = r.sigAttempts()
	plan.Propose = func(ctx context.Context, attempt int) (c agents.Candidate, err error) {
		round := (attempt-1)/r.SigPatches + 1
		if (attempt-1)%r.SigPatches == 0 && !r.unfit {
			if hits, err = r.signatures(ctx, round, candidates); err != nil {
				return c, err
			}
		}
		v := sigView{Signatures: signatureViews(hits)}
		keep := func(n int) []prompt.Cut { return []prompt.Cut{prompt.Keep("signatures", &v.Signatures, n)} }
		cuts := r.show(&v.bugView).around(keep((len(hits)+1)/2), keep((len(hits)+4)/5), keep(0))
		c, err = r.draft(ctx, sigStage, attempt, sigTemplate.Versions(r.Prompts, &v, cuts...))
		if len(v.Signatures) > 0 {
			c.Notes = append(c.Notes, fmt.Sprintf("round %d, with %s", round, counted(len(v.Signatures), "signature")))
		}
		return c, err
	}
	return plan, nil
}

func (r *repair) signatures(ctx context.Context, round int, candidates []*code.Symbol) ([]retrieve.Hit, error) {
	query, err := r.rewriteQuery(ctx, round)
	if err != nil {
		return nil, err
	}
	hits, err := retrieve.Signatures(ctx, r.Similar, query, candidates, r.SigTop)
	if err != nil || len(hits) == 0 {
		return nil, err
	}
	r.record(ctx, agents.Step{Stage: sigStage, Kind: "signatures",
		Summary: fmt.Sprintf("round %d: kept %d of %s, led by %s", round, len(hits), counted(len(candidates), "signature"), hits[0].FullName),
	}, map[string]any{"round": round, "query": query, "candidates": len(candidates), "retrieved": listed(hits)})
	return hits, nil
}

const maxSummary = 160

func signatureViews(hits []retrieve.Hit) []signatureView {
	var views []signatureView
	for _, h := range hits {
		v := signatureView{Name: h.Name, Signature: h.Signature, Path: h.Path, Doc: h.Doc}
		if h.Owner().Kind == code.Class {
			v.Class = h.Owner().FullName
		}
		// The first paragraph, without Javadoc's tags or Sphinx's.
		summary := "\n" + h.Doc
		for _, end := range []string{"\n\n", "\n@", "\n:", "\n<p>"} {
			summary, _, _ = strings.Cut(summary, end)
		}
		v.Summary = clean.Line(summary, maxSummary)
		views = append(views, v)
	}
	return views
}
