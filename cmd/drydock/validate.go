package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"drydock/cmd/internal/campaign"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/predictions"
	"drydock/cmd/internal/report"
	"drydock/cmd/internal/runs"
	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/internal/usage"
	"drydock/sandbox/judge"
)

type validateFlags struct {
	runFlags
	patches []string
}

func (a *app) validateCommand() *cobra.Command {
	var f validateFlags
	cmd := &cobra.Command{
		Use:   "validate BUGS... --patch P",
		Short: "Judge patches, each in a container that is used once",
		Long: `Apply each patch to its bug and run the admitted tests in a new container with no
network. A patch that passes them all is plausible, which is not to say correct.`,
		Example: `  drydock validate ./my-project --patch fix.diff
  git diff | drydock validate ./clean-copy --patch -
  drydock validate bugsinpy --patch predictions.jsonl --json
  drydock validate --resume results/validate_20260101-120000`,
	}
	cmd.Flags().StringArrayVar(&f.patches, "patch", nil, "`P` is a diff, a folder of diffs, predictions (.jsonl or .json), gold, or - for standard input; repeatable")
	f.register(cmd.Flags())
	cmd.Flags().BoolVar(&a.check, "check", false, "exit 3 if some patch is not plausible")
	return a.command(cmd, config.Paths|config.Filters|config.Engine|config.Build|config.Judging,
		func(ctx context.Context, selectors []string) error { return a.validate(ctx, selectors, f) })
}

var errNoPatch = usagef("--patch is missing; give a diff, a folder of diffs, a predictions file, or gold for the reference fix")

func (a *app) validate(ctx context.Context, selectors []string, f validateFlags) error {
	if len(f.patches) == 0 && f.resume == "" {
		return errNoPatch
	}
	if i := slices.IndexFunc(selectors, func(s string) bool { return filepath.Ext(s) == ".diff" || filepath.Ext(s) == ".patch" }); i >= 0 {
		return usagef("%s is a patch, not a bug; repeat --patch for each diff, or give their folder", selectors[i])
	}
	r, err := a.openRun(ctx, "validate", f.runFlags, selectors, func(*config.Settings) ([]string, error) { return []string{"validate"}, nil })
	if err != nil {
		return err
	}
	defer r.close()
	set, err := a.runPatches(ctx, r, f.patches)
	if err != nil {
		return err
	}
	m := runs.Manifest{Strategy: "validate", Models: []runs.Model{{Name: "patches"}}, Unjudged: slices.Concat(set.Unselected, set.Unknown)}
	if m.Patches, err = json.Marshal(set.Inputs); err != nil {
		return err
	}
	h, err := a.start(ctx, r, m)
	if err != nil {
		return err
	}
	defer h.close()
	columns := report.Columns{r.idWidth(), nameWidth(set), len(judge.TriggerFailed), 6}
	err = h.Validate(ctx, set.ByBug, func(j campaign.Judged) error { return a.printVerdict(columns, j, r.Dir) })
	summary, err := a.finish(r, err, func(s runs.Summary) string { return report.Validation(s.Models[0]) })
	if err != nil {
		return err
	}
	t := summary.Models[0]
	return a.outcome(t.Outcomes[string(judge.Error)] > 0 || len(t.Errors) > 0, t.Outcomes[string(judge.Plausible)] < t.Candidates)
}

// runPatches finds a run's patches, and reports what will not be judged.
func (a *app) runPatches(ctx context.Context, r *run, args []string) (set *predictions.Set, err error) {
	var inputs []predictions.Input
	if r.resumed {
		inputs, err = storedInputs(r.Manifest, args)
	} else {
		inputs, err = r.resolveInputs(args, a.input(ctx))
	}
	if err == nil {
		set, err = predictions.Index(ctx, inputs, r.InputsDir(), r.patchTargets())
	}
	if err != nil {
		return nil, usage.Mark(err)
	}
	var bare []string
	for _, bug := range r.bugs {
		if len(set.ByBug[bug.ID]) == 0 {
			bare = append(bare, bug.ID)
		}
	}
	for _, part := range []struct {
		text, noun string
		names      []string
	}{
		{"skipped %s without the extension .diff or .patch", "file", set.Skipped},
		{"not judged: %s for bugs that are not selected", "patch", set.Unselected},
		{"not judged: %s for no known bug", "patch", set.Unknown},
		{"no patch for %s", "bug", bare},
	} {
		few := 5
		if a.verbose {
			few = len(part.names)
		}
		if len(part.names) > 0 {
			a.display.Note("note: %s: %s", fmt.Sprintf(part.text, report.Count(len(part.names), part.noun)), clean.Some(part.names, few))
		}
	}
	if set.Count == 0 {
		return nil, usagef("no patch is for a selected bug; an instance_id, or a diff's file or folder, must name its bug, as in %s", r.bugs[0].ID)
	}
	return set, nil
}

// resolveInputs is predictions.Resolve. Its copies are moved into place whole, as
// other shards may be reading their own copies of the same there.
func (r *run) resolveInputs(args []string, stdin io.Reader) ([]predictions.Input, error) {
	staging := filepath.Join(r.Dir, store.TempPrefix+rand.Text())
	defer os.RemoveAll(staging)
	inputs, err := predictions.Resolve(args, stdin, staging)
	copies, _ := os.ReadDir(staging) // Most inputs need no copy.
	for _, file := range copies {
		err = cmp.Or(err, os.MkdirAll(r.InputsDir(), 0o755), os.Rename(filepath.Join(staging, file.Name()), filepath.Join(r.InputsDir(), file.Name())))
	}
	return inputs, err
}

func (s *selection) patchTargets() predictions.Bugs {
	return predictions.Bugs{Selected: idsOf(s.bugs), Normalize: s.catalog.Normalize}
}

// storedInputs returns a resumed run's inputs, which args may repeat but not change.
func storedInputs(m runs.Manifest, args []string) ([]predictions.Input, error) {
	var inputs []predictions.Input
	if err := json.Unmarshal(m.Patches, &inputs); err != nil {
		return nil, fmt.Errorf("the run's list of patches is damaged: %w", err)
	}
	same := func(in predictions.Input, arg string) bool {
		path, _ := filepath.Abs(arg)
		return in.Name == arg || in.Path == path
	}
	if len(args) > 0 && !slices.EqualFunc(inputs, args, same) {
		return nil, fmt.Errorf("--patch %s is not what the run began with; give --resume alone, or start a new run", strings.Join(args, " --patch "))
	}
	return inputs, nil
}

// input returns standard input, read only on demand and in a way that ctx can end.
func (a *app) input(ctx context.Context) io.Reader { return interruptible{ctx, a.stdin} }

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	var n int
	buffer, done := make([]byte, len(p)), make(chan error, 1)
	go func() {
		var err error
		n, err = i.r.Read(buffer)
		done <- err
	}()
	select {
	case <-i.ctx.Done():
		return 0, i.ctx.Err()
	case err := <-done:
		return copy(p, buffer[:n]), err
	}
}

func nameWidth(set *predictions.Set) int {
	width := 0
	for _, patches := range set.ByBug {
		for _, p := range patches {
			width = max(width, len(p.Name))
		}
	}
	return min(width, 60)
}

func (a *app) printVerdict(columns report.Columns, j campaign.Judged, dir string) error {
	if a.json {
		return a.out.line(struct {
			campaign.Judged
			Run string `json:"run"`
		}{j, dir})
	}
	cells := []string{j.Bug, j.Patch, string(j.Outcome), report.Seconds(j.Seconds)}
	if j.Cached {
		cells[3] = "cached"
	}
	// An error's detail ends with the next step, so it is never shortened.
	if j.Outcome == judge.Error {
		return a.out.text(columns.Row(cells[:3]...) + report.Indent(1, j.Detail))
	}
	if j.MatchesReference != nil && *j.MatchesReference {
		j.Detail = strings.TrimPrefix(j.Detail+"; matches the reference fix", "; ")
	}
	if j.Resolved != nil {
		j.Detail = report.Resolved(*j.Resolved) + "; " + j.Detail
	}
	if j.Outcome == judge.Plausible && j.Disagreement != "" {
		j.Notes = append(j.Notes, j.Disagreement)
	}
	text := columns.Row(append(cells, j.Detail)...) + report.Indent(1, strings.Join(j.Notes, "\n"))
	text += report.Indent(1, judge.Verdict{Mended: j.Mended}.Advice())
	if a.verbose {
		var step struct{ Value judge.Verdict }
		if err := store.ReadJSON(j.File, &step); err != nil {
			return err
		}
		text += report.Evidence(1, &step.Value)
	}
	return a.out.text(text)
}
