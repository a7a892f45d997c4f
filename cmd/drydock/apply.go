package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"drydock/agents"
	"drydock/bench"
	"drydock/cmd/internal/campaign"
	"drydock/internal/patch"
)

// applier writes repairs to the projects that they are for. It is a flag and no setting,
// so that no file and no variable can make Drydock write to a project.
type applier struct {
	wanted bool
	// done holds the bugs whose repair was written. A later model's is not.
	done map[string]bool
	// err is set if some repair was not written.
	err error
}

func (ap *applier) register(set *pflag.FlagSet) {
	set.BoolVar(&ap.wanted, "apply", false, "write the plausible patch to the project's own files, unless they have changed meanwhile")
}

// check refuses bugs that have no folder to write to, before any work is done on them.
func (ap *applier) check(r *run) error {
	ap.done = map[string]bool{}
	if i := slices.IndexFunc(r.bugs, func(b *bench.Bug) bool { return b.Root == "" }); ap.wanted && i >= 0 {
		return usagef("--apply needs a project whose source is a folder, and %s is none; leave it out, and take the diff from the run's folder", r.bugs[i].ID)
	}
	return nil
}

// apply writes one result's patch. Once begun, that is not interrupted.
func (ap *applier) apply(ctx context.Context, a *app, r *run, result campaign.Repaired) {
	if !ap.wanted || !result.Repaired || ctx.Err() != nil {
		return
	}
	if ap.done[result.Bug] {
		a.display.Note("The patch of %s is not applied, as %s has an earlier model's.", result.Model, result.Bug)
		return
	}
	root := r.bugs[slices.IndexFunc(r.bugs, func(b *bench.Bug) bool { return b.ID == result.Bug })].Root
	switch files, err := writeRepair(root, result); {
	case err == nil:
		a.display.Note("Applied the patch to %s in %s.", strings.Join(files, ", "), root)
	case errors.Is(err, patch.ErrAlreadyWritten):
		a.display.Note("%s already has the patch.", root)
	default:
		ap.err = exitStatus(exitIncomplete)
		a.display.Note("drydock: the patch was not applied to %s: %v. Repair the project again, or merge %s yourself.", root, err, result.Slot.PatchPath())
		return
	}
	ap.done[result.Bug] = true
}

func writeRepair(root string, result campaign.Repaired) ([]string, error) {
	marks, err := agents.PatchedFiles(result.Slot)
	if err != nil {
		return nil, err
	}
	diff, err := os.ReadFile(result.Slot.PatchPath())
	if err != nil {
		return nil, err
	}
	return patch.WriteTo(root, diff, marks)
}
