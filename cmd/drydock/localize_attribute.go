package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"drydock/agents/localize"
	"drydock/cmd/internal/evaluation"
	"drydock/cmd/internal/report"
	"drydock/internal/clean"
)

func (a *app) attributeCommand() *cobra.Command {
	var (
		f sampleFlags
		q evaluation.Inquiry
	)
	cmd := &cobra.Command{
		Use:   "attribute",
		Short: "Tell the bugs lost in retrieval from those lost in reranking",
		Long: "A bug is a retrieval failure if no file of its fix is among the candidates, and a\n" +
			"reranking failure if one is, but the model (or, without one, the ranker) puts another first.",
		Example: "  drydock localize attribute --manifest sample.json --ranker fused --candidate-size 20\n" +
			"  drydock localize attribute --manifest sample.json --oracle --model qwen3-coder:30b",
		Args: cobra.NoArgs,
	}
	f.register(cmd)
	cmd.Flags().IntVar(&q.CandidateSize, "candidate-size", 100, "take the best `N` files as the candidates")
	cmd.Flags().BoolVar(&q.Oracle, "oracle", false, "put the true files among the candidates and ask the model; without --model, only estimate the tokens")
	f.registerOutput(cmd, "write the results to `FILE`, as JSON")
	a.rankingCommand(cmd, func(ctx context.Context, _ []string) error { return a.attribute(ctx, cmd, &f, &q) })
	a.showFlags(cmd, sampleHelp)
	cmd.Flags().Lookup("ranker").Usage = "take the candidates from the ranker `NAME`; repeatable (default path_only, as published)"
	hideFlags(cmd, "top-k")
	return cmd
}

func (a *app) attribute(ctx context.Context, cmd *cobra.Command, f *sampleFlags, q *evaluation.Inquiry) error {
	if err := checkOutput(f.output); err != nil {
		return err
	}
	s, err := a.sample(ctx, cmd, f)
	if err != nil {
		return err
	}
	panel, err := a.panel(ctx, s.Config, localize.PathOnly, 0)
	switch {
	case err != nil:
		return err
	case len(panel.Models) > 1:
		return usagef("attribute takes one --model; run it once for each")
	case len(panel.Rankers) > 1 && f.output != "":
		return usagef("--output holds one ranker's attribution; give one --ranker, or print them all with --json")
	case a.flags.Has("top_k"):
		return usagef("attribute takes the number of candidates as --candidate-size, not --top-k")
	}
	failed := false
	for i, ranker := range panel.Rankers {
		q.Panel, q.Seed = *panel, a.localizeSeed(s.Config)
		q.Rankers = []string{ranker}
		result, err := a.inquire(ctx, s, q)
		if err != nil {
			return err
		}
		var faults, missing []string
		for _, k := range result.Bugs {
			if k.Error != "" {
				faults, failed = append(faults, k.ID+": "+k.Error), true
			} else if len(k.Missing) > 0 {
				missing = append(missing, k.ID+": "+clean.Some(k.Missing, 3))
			}
		}
		a.noteUnranked(faults, missing)
		text := attributionText(result, a.verbose)
		if i > 0 {
			text = "\n" + text
		}
		if err := a.deliver(f.output, result, text); err != nil {
			return err
		}
	}
	a.noteUnsaved(panel.Index)
	return a.outcome(failed, false)
}

func (a *app) inquire(ctx context.Context, s *sample, q *evaluation.Inquiry) (*evaluation.Attribution, error) {
	cases := make([]*evaluation.Case, len(s.Instances))
	err := a.eachReport(ctx, s, s.Instances, func(ctx context.Context, i int) (err error) {
		cases[i], err = q.Retrieve(ctx, s.corpus, s.Instances[i])
		return err
	})
	var requests, tokens int
	if err == nil && q.Oracle {
		window, next := s.NumCtx, "; add --model to send them"
		if len(q.Models) > 0 {
			window, next = q.Models[0].Model.Info().Window, ""
		}
		if requests, tokens, err = evaluation.Estimate(cases, localize.Reranker{Prompts: s.Prompts}, window); err == nil {
			a.display.Note("Token estimate for the oracle: about %d prompt tokens in %s%s.", tokens, report.Count(requests, "request"), next)
		}
	}
	if err == nil && len(q.Models) > 0 {
		err = a.eachReport(ctx, s, s.Instances, func(ctx context.Context, i int) error { return q.Ask(ctx, cases[i]) })
	}
	if err != nil {
		return nil, err
	}
	result := q.Sum(cases)
	result.Dataset, result.ManifestID, result.OracleTokens = s.Name, s.manifestID, tokens
	return result, nil
}

func attributionText(r *evaluation.Attribution, perBug bool) string {
	var bugs [][]string
	for _, k := range r.Bugs {
		if perBug {
			bugs = append(bugs, []string{k.ID, cmp.Or(k.Outcome, "error")})
		}
	}
	rows := [][]string{
		{"candidates", fmt.Sprintf("the best %d by %s", r.CandidateSize, r.Ranker)},
		{"reranked by", cmp.Or(r.Model, "no model")},
		{"files among the candidates", strconv.Itoa(r.Reach.Files[evaluation.Reached])},
		{"files not retrieved", strconv.Itoa(r.Reach.Files[evaluation.RetrievalFailure])},
	}
	for _, outcome := range evaluation.Outcomes {
		rows = append(rows, []string{outcome, report.Count(r.Outcomes[outcome], "bug")})
	}
	if len(r.Oracle) > 0 {
		first, share := 0, 0.0
		for _, o := range r.Oracle {
			if share += o.Top10Share; o.Top1 {
				first++
			}
		}
		rows = append(rows, []string{"oracle: a true file first", fmt.Sprintf("%d of %s", first, report.Count(len(r.Oracle), "bug"))},
			[]string{"oracle: recall@10", fmt.Sprintf("%.1f%%", 100*share/float64(len(r.Oracle)))})
	}
	if r.Use != nil {
		rows = append(rows, []string{"invented paths", strconv.Itoa(r.Use.Invented)}, []string{"tokens", strconv.Itoa(r.Use.PromptTokens + r.Use.ReplyTokens)})
	}
	return report.Table(bugs) + report.Table(rows)
}
