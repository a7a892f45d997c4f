package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drydock/agents/localize"
	"drydock/bench/reports"
	"drydock/cmd/internal/evaluation"
	"drydock/cmd/internal/report"
	"drydock/cmd/internal/scores"
	"drydock/cmd/internal/shard"
	"drydock/internal/clean"
	"drydock/internal/store"
)

type evalFlags struct {
	sampleFlags
	maxFiles int
	shard    shard.Shard
}

func (a *app) evalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval",
		Short: "Score rankers on a dataset of bug reports",
		Long: "Rank the files of each report's snapshot, and compare that with the files that its fix\n" +
			"changed. With -v, each bug's result is printed too.",
		Example: "  drydock localize eval --dataset swebench-lite --repos mirrors --ranker fused,skeleton\n" +
			"  drydock localize eval --manifest sample.json --model qwen3-coder:30b --output results/sample",
		Args: cobra.NoArgs,
	}
	f.register(cmd)
	cmd.Flags().IntVar(&f.maxFiles, "max-files", 0, "keep only the first `N` files of a ranking, and show a model no more")
	f.registerOutput(cmd, "write the results to `PATH`: a .json file, or a folder, which the same command resumes")
	cmd.Flags().Var(&f.shard, "shard", "do only part `I/N` of the bugs, with I from 1")
	a.rankingCommand(cmd, func(ctx context.Context, _ []string) error { return a.eval(ctx, cmd, &f) })
	a.showFlags(cmd, sampleHelp)
	return cmd
}

func (a *app) eval(ctx context.Context, cmd *cobra.Command, f *evalFlags) error {
	toFolder := f.output != "" && !strings.HasSuffix(strings.ToLower(f.output), ".json")
	if !f.shard.Whole() && !toFolder {
		return usagef("shards put their results together in a folder; name it with --output")
	}
	if !toFolder {
		if err := checkOutput(f.output); err != nil {
			return err
		}
	}
	s, err := a.sample(ctx, cmd, &f.sampleFlags)
	if err != nil {
		return err
	}
	panel, err := a.panel(ctx, s.Config, localize.Fused, f.maxFiles)
	if err != nil {
		return err
	}
	plan, mine := a.evalPlan(s, panel), shardOf(s.Instances, f.shard)
	var e *scores.Evaluation
	if toFolder {
		e, err = a.evalInFolder(ctx, s, panel, plan, mine, f)
	} else {
		e = &scores.Evaluation{Plan: plan, Bugs: make([]scores.Bug, len(mine))}
		err = a.evaluate(ctx, s, panel, mine, func(i int, bug scores.Bug) error { e.Bugs[i] = bug; return nil })
		if err == nil && f.output != "" {
			err = e.Write(f.output)
		}
	}
	if err != nil {
		return err
	}
	a.noteUnsaved(panel.Index)
	if gap := e.Unfinished(); gap != "" {
		a.display.Note("note: %s", gap)
	}
	failed := a.noteFaults(e.Bugs, mine)
	return cmp.Or(a.printEvaluation(e), a.outcome(failed, false))
}

func (a *app) evalPlan(s *sample, p *evaluation.Panel) scores.Plan {
	plan := scores.Plan{
		Drydock: versionText(), Dataset: s.Name, ManifestID: s.manifestID, Rankers: p.Names(), Skipped: s.Skipped,
		Settings: map[string]string{"keep_tests": strconv.FormatBool(s.KeepTests), "max_files": strconv.Itoa(p.MaxFiles)},
	}
	var content []any
	for _, in := range s.Instances {
		plan.Selected, content = append(plan.Selected, in.Key), append(content, []any{in.Commit, in.Report, in.Labels})
	}
	plan.Settings["data"] = store.Key(content)[:12]
	for _, e := range s.absent {
		plan.Skipped = append(plan.Skipped, e.ID+": it is in the manifest and not in the dataset")
	}
	if e := p.Options.Embedder; e != nil {
		plan.Settings["embed_model"] = e.Info().Name + " " + e.Info().Digest
	}
	for _, m := range p.Models {
		info := m.Model.Info()
		plan.Settings["model "+info.Name] = fmt.Sprintf("digest %s, top_k %d, seed %d, temperature %g, window %d, max_tokens %d, think %t, prompts %.8s",
			info.Digest, p.TopK, m.Seed, s.Temperature, info.Window, info.MaxTokens, s.Think, store.Key(m.Prompts))
	}
	return plan
}

// shardOf returns a shard's instances. A repository's stay together where they can, as they share their index.
func shardOf(all []reports.Instance, part shard.Shard) []reports.Instance {
	if part.Whole() {
		return all
	}
	var items []shard.Item
	for _, in := range all {
		items = append(items, shard.Item{ID: in.Key, Group: []string{in.Repo}})
	}
	mine := slices.Sorted(slices.Values(shard.Split(items, part.Count)[part.Index-1]))
	return slices.DeleteFunc(slices.Clone(all), func(in reports.Instance) bool {
		_, found := slices.BinarySearch(mine, in.Key)
		return !found
	})
}

// evalInFolder does those of the instances that have no result in the folder yet, and returns all that it holds.
func (a *app) evalInFolder(ctx context.Context, s *sample, panel *evaluation.Panel, plan scores.Plan, mine []reports.Instance, f *evalFlags) (*scores.Evaluation, error) {
	journal, err := scores.Open(ctx, f.output, plan, f.shard)
	if err != nil {
		return nil, err
	}
	before, err := scores.Read(f.output)
	if err == nil {
		a.noteSome("these lines are damaged, so their bugs are done again", before.Damaged)
		done := map[string]bool{}
		for _, bug := range before.Bugs {
			done[bug.ID] = bug.Error == ""
		}
		left := slices.DeleteFunc(slices.Clone(mine), func(in reports.Instance) bool { return done[in.Key] })
		if kept := len(mine) - len(left); kept > 0 {
			a.display.Note("Keeping the results of %s in %s.", report.Count(kept, "bug"), f.output)
		}
		err = a.evaluate(ctx, s, panel, left, func(_ int, bug scores.Bug) error { return journal.Add(bug) })
	}
	e, unsaved := journal.Close(ctx)
	if err != nil && unsaved == nil {
		a.display.Note("The results so far are kept in %s. The same command goes on from there.", f.output)
	}
	return e, cmp.Or(err, unsaved)
}

func (a *app) evaluate(ctx context.Context, s *sample, panel *evaluation.Panel, instances []reports.Instance, keep func(int, scores.Bug) error) error {
	return a.eachReport(ctx, s, instances, func(ctx context.Context, i int) error {
		bug, err := panel.Evaluate(ctx, s.corpus, instances[i])
		if err != nil {
			return err
		}
		return keep(i, bug)
	})
}

// eachReport is evaluation.Each with a count on the display.
func (a *app) eachReport(ctx context.Context, s *sample, instances []reports.Instance, do func(context.Context, int) error) error {
	a.display.Expect(len(instances), "reports")
	return evaluation.Each(ctx, instances, s.jobs, func(ctx context.Context, i int) error {
		err := do(ctx, i)
		if err == nil {
			a.display.Advance()
		}
		return err
	})
}

// noteFaults names the bugs that have no result or lack content, and reports whether one of mine has no result.
func (a *app) noteFaults(bugs []scores.Bug, mine []reports.Instance) (failed bool) {
	own := map[string]bool{}
	for _, in := range mine {
		own[in.Key] = true
	}
	var faults, missing []string
	for _, bug := range bugs {
		if bug.Error != "" {
			faults, failed = append(faults, bug.ID+": "+bug.Error), failed || own[bug.ID]
		} else if len(bug.Missing) > 0 {
			missing = append(missing, bug.ID+": "+clean.Some(bug.Missing, 3))
		}
	}
	a.noteUnranked(faults, missing)
	return failed
}

func (a *app) noteUnranked(faults, missing []string) {
	a.noteSome("the content of these files is missing, so they were ranked by path alone", missing)
	a.noteSome("the figures leave out "+report.Count(len(faults), "bug")+" that could not be ranked", faults)
}
