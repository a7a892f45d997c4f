package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"drydock/bench"
	"drydock/bench/project"
	"drydock/internal/clean"
	"drydock/internal/store"
)

// Mining says which commits to make bugs of, and where to keep them.
type Mining struct {
	// Source is the repository as bug.toml names it, and Name starts the name of each bug.
	Source, Name string
	// Commits are tried in their order, until Wanted bugs are kept. With 0, all are.
	Commits []project.Commit
	Wanted  int
	// Out gets a folder for each bug, and the record of every commit that was tried.
	Out string
	// Load reads a bug's folder.
	Load func(ctx context.Context, dir string) (*bench.Bug, error)
}

// Mined is what became of one commit. Its JSON form is the command's, and that of its record.
type Mined struct {
	Commit  string `json:"commit"`
	Date    string `json:"date"`
	Subject string `json:"subject"`
	Kept    bool   `json:"kept"`
	// Bug is the name of the folder, and of the bug, that the commit was tried as.
	Bug string `json:"bug,omitempty"`
	// Reason says why it was dropped. With Error, that may pass, and it is tried again next time.
	Reason   string `json:"reason,omitempty"`
	Error    bool   `json:"error,omitempty"`
	Tests    int    `json:"tests_admitted,omitempty"`
	Triggers int    `json:"triggers,omitempty"`
}

const (
	// minedRecords is the folder in Mining.Out with a file for each commit that was tried.
	minedRecords = ".mined"
	// sharedDays is how far back from a commit others take their packages as of its date.
	sharedDays = 90
)

// Mine makes a bug of each commit whose tests fail before it and pass after. A commit that an
// earlier call has decided on is not tried again.
func (c *Campaign) Mine(ctx context.Context, m Mining, emit func(Mined) error) error {
	out, room := newOrdered(emit), newQuota(m.Wanted)
	dates := sharedDates(m.Commits)
	if m.Wanted > 0 {
		c.Progress.Expect(m.Wanted, "bugs")
	} else {
		c.Progress.Expect(len(m.Commits), "commits")
	}
	// Each worker takes the next commit only while it could still be one of those wanted,
	// so that the bugs do not depend on which is quickest.
	return out.finish(each(ctx, c.Jobs, c.Jobs, func(ctx context.Context, _ int) error {
		defer room.close()
		for i, ok := room.take(); ok && i < len(m.Commits); i, ok = room.take() {
			result, err := c.mineCommit(ctx, m, m.Commits[i], dates[i])
			room.done(result.Kept)
			if err != nil {
				return err
			}
			if result.Kept || m.Wanted == 0 {
				c.Progress.Advance()
			}
			if err := out.put(i, result); err != nil {
				return err
			}
		}
		return nil
	}))
}

// sharedDates gives commits that are near in time one date, so that they share their packages.
func sharedDates(commits []project.Commit) []time.Time {
	var shared time.Time
	dates := make([]time.Time, len(commits))
	for i, commit := range commits {
		if commit.Unfit == "" && (commit.Time.After(shared) || commit.Time.AddDate(0, 0, sharedDays).Before(shared)) {
			shared = commit.Time
		}
		dates[i] = shared
	}
	return dates
}

func (c *Campaign) mineCommit(ctx context.Context, m Mining, commit project.Commit, date time.Time) (Mined, error) {
	result := Mined{Commit: commit.Hash, Date: commit.Time.Format(time.DateOnly), Subject: clean.Line(commit.Subject, 200), Reason: commit.Unfit}
	if commit.Unfit != "" {
		return result, ctx.Err()
	}
	record := filepath.Join(m.Out, minedRecords, commit.Hash+".json")
	// Another process may be mining into the same folder.
	unlock, err := store.Lock(ctx, record+".lock")
	if err != nil {
		return result, err
	}
	defer unlock()
	var earlier Mined
	if store.ReadJSON(record, &earlier) == nil && earlier.Commit == commit.Hash {
		if _, err := os.Stat(filepath.Join(m.Out, earlier.Bug)); earlier.Kept && err != nil {
			earlier.Kept, earlier.Reason = false, "its folder was deleted"
		}
		return earlier, nil
	}

	result.Bug = fmt.Sprintf("%s-%.8s", m.Name, commit.Hash)
	text := fmt.Sprintf("# %s: %s\nsource     = %q\nfix_commit = %q\ndate       = %q\n",
		result.Date, result.Subject, m.Source, commit.Hash, date.Format(time.DateOnly))
	// The folder is tried out of sight, so that Out never has a bug that was not admitted.
	staging := filepath.Join(m.Out, minedRecords, result.Bug)
	defer os.RemoveAll(staging)
	if err := store.Write(filepath.Join(staging, "bug.toml"), []byte(text)); err != nil {
		return result, err
	}
	if err := c.tryMined(ctx, m, staging, &result); err != nil {
		result.Reason, result.Error = describe(err), true
		return result, stops(ctx, err)
	}
	if result.Kept {
		// The folder is there already if an earlier call was stopped just before its record.
		if err := os.Rename(staging, filepath.Join(m.Out, result.Bug)); err != nil && !errors.Is(err, os.ErrExist) {
			return result, err
		}
	}
	return result, store.WriteJSON(record, result)
}

// tryMined fills in the result. An error means that nothing was decided.
func (c *Campaign) tryMined(ctx context.Context, m Mining, dir string, result *Mined) error {
	ctx, release := context.WithCancel(ctx)
	defer release()
	bug, err := m.Load(ctx, dir)
	if err != nil {
		result.Reason = describe(err)
		return stops(ctx, err)
	}
	defer c.Progress.End(bug.ID)
	env, err := c.Prepare(ctx, bug)
	if err != nil {
		return err
	}
	a := env.Admission
	if result.Kept, result.Reason = a.Admitted, a.Reason; a.Admitted {
		result.Tests, result.Triggers = len(a.Tests), len(a.Triggers)
	}
	return nil
}
