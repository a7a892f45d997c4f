package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report"
	"drydock/cmd/internal/scores"
)

func (a *app) coverageCommand() *cobra.Command {
	var f sampleFlags
	cmd := &cobra.Command{
		Use:     "coverage",
		Short:   "Count the files that fixes changed and that no ranker could have found",
		Example: "  drydock localize coverage --dataset beetlebox --sample-size 100",
		Args:    cobra.NoArgs,
	}
	f.register(cmd)
	f.registerOutput(cmd, "write the results to `FILE`, as JSON")
	a.command(cmd, config.Paths, func(ctx context.Context, _ []string) error { return a.coverage(ctx, cmd, &f) })
	a.showFlags(cmd, sampleHelp)
	return cmd
}

func (a *app) coverage(ctx context.Context, cmd *cobra.Command, f *sampleFlags) error {
	if err := checkOutput(f.output); err != nil {
		return err
	}
	s, err := a.sample(ctx, cmd, f)
	if err != nil {
		return err
	}
	a.display.Expect(len(s.Instances), "reports")
	c, err := s.corpus.Coverage(ctx, s.Instances, localizeCache(s.Config), s.jobs, a.display.Advance)
	if err != nil {
		return err
	}
	c.Dataset, c.ManifestID = s.Name, s.manifestID
	var faults []string
	var files [][]string
	for _, in := range s.Instances {
		bug := c.Bugs[in.Key]
		for _, p := range slices.Sorted(maps.Keys(bug.Classes)) {
			if bug.Classes[p] == scores.APIError {
				faults = append(faults, in.Key+": "+cmp.Or(bug.Error, "the fixed commit "+in.After+" cannot be listed; get it with `drydock fetch`"))
			}
			if a.verbose {
				files = append(files, []string{in.Key, p, string(bug.Classes[p])})
			}
		}
	}
	faults = slices.Compact(faults)
	a.noteSome("the classes of "+report.Count(len(faults), "bug")+" are not all known", faults)
	rows := [][]string{{"reports", strconv.Itoa(c.SampleSize)}}
	for _, class := range scores.Classes {
		rows = append(rows, []string{string(class), report.Count(c.Counts[class], "file")})
	}
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	rows = append(rows, []string{"raw coverage", percent(c.Raw)}, []string{"available corpus coverage", percent(c.Available)},
		[]string{"localizable coverage", percent(c.Localizable)})
	return cmp.Or(a.deliver(f.output, c, report.Table(files)+report.Table(rows)), a.outcome(len(faults) > 0, false))
}
