package main

import (
	"context"

	"github.com/spf13/cobra"

	"drydock/cmd/internal/report"
)

// fetchReports downloads a dataset of bug reports and mirrors the repositories of its sample.
func (a *app) fetchReports(ctx context.Context, cmd *cobra.Command, f sampleFlags) error {
	f.archives = true
	s, err := a.sample(ctx, cmd, &f)
	if err != nil {
		return err
	}
	errs, err := s.corpus.Mirror(ctx, s.Instances)
	if err != nil {
		return err
	}
	if err := a.catalog(catalogOptions(&s.Settings)).FetchHarness(ctx, s.Name); err != nil {
		a.display.Note("note: the reports can be ranked, but no patch can be judged: %v", err)
	}
	var faults []string
	var lines []map[string]any
	for i, in := range s.Instances {
		if errs[i] != nil {
			faults, a.partial = append(faults, in.Key+": "+errs[i].Error()), true
		}
		lines = append(lines, map[string]any{"bug": in.Key, "dataset": s.Name, "fetched": errs[i] == nil})
	}
	a.noteSome("the code of "+report.Count(len(faults), "report")+" could not be fetched", faults)
	return printAll(a, lines, "At hand: "+report.Count(len(s.Instances)-len(faults), "report")+" of "+s.Name+".\n")
}
