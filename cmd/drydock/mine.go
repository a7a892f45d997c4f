package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drydock/bench"
	"drydock/bench/project"
	"drydock/cmd/internal/campaign"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report"
	"drydock/internal/clean"
	"drydock/internal/gitcache"
)

type mineFlags struct {
	out, since string
	wanted     int
}

func (a *app) mineCommand() *cobra.Command {
	var f mineFlags
	cmd := &cobra.Command{
		Use:   "mine REPO --out DIR",
		Short: "Make bugs from a repository's history",
		Long: `Go through the commits of REPO, a clone or a git URL, from the newest. Each that changes
source and tests is tried as a bug: its parent with its tests, and the rest of it as the
reference fix. It is kept, as a folder in DIR, if a test fails before and passes after.
The same command goes on where it stopped. DIR then selects all of its bugs.`,
		Example: `  drydock mine https://github.com/andialbrecht/sqlparse --out bugs --since 2026-01 -n 10
  drydock validate bugs --patch gold`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&f.out, "out", "", "keep the bugs in `DIR`")
	cmd.Flags().StringVar(&f.since, "since", "", "take only commits from this `DATE` on: YYYY[-MM[-DD]]")
	cmd.Flags().IntVarP(&f.wanted, "first", "n", 0, "stop once `N` bugs of REPO are kept")
	return a.command(cmd, config.Paths|config.Engine|config.Build,
		func(ctx context.Context, args []string) error { return a.mine(ctx, args[0], f) })
}

func (a *app) mine(ctx context.Context, repository string, f mineFlags) error {
	if f.out == "" {
		return usagef("--out is missing; name a folder for the bugs")
	}
	if info, err := os.Stat(f.out); err == nil && !info.IsDir() {
		return usagef("--out %s is a file; name a folder for the bugs", f.out)
	}
	since, err := parseSince(f.since)
	if err != nil {
		return err
	}
	cfg, err := a.settings(config.Trees([]string{repository}), nil)
	if err != nil {
		return err
	}
	if cfg.Lock != "" || cfg.Bundle != "" || len(cfg.Failing) > 0 {
		return usagef("mine makes new bugs, so it takes no --lock, --bundle or --failing")
	}
	repos := gitcache.New(cmp.Or(cfg.Repos, filepath.Join(cfg.CacheDir, "repos")), func(text string) { a.display.Note("%s", text) })
	repo, source, err := openRepository(ctx, repos, repository)
	if err != nil {
		return err
	}
	commits, err := project.History(ctx, repo, since)
	if err != nil {
		return usagef("cannot mine %s: %w", repository, err)
	}
	if repo.Shallow() {
		a.display.Note("note: %s is a shallow clone, so its older commits are not seen", repository)
	}
	h, err := a.connect(ctx, &selection{Config: cfg})
	if err != nil {
		return err
	}
	defer h.close()

	a.resumeCommand = strings.Join(slices.Concat([]string{"drydock mine", clean.ShellWord(repository)}, f.words()), " ")
	mining := campaign.Mining{
		Source: source, Name: repositoryName(source), Commits: commits, Wanted: f.wanted, Out: f.out,
		Load: func(ctx context.Context, dir string) (*bench.Bug, error) { return project.Load(ctx, dir, repos) },
	}
	tally := mineTally{unfit: map[string]int{}}
	err = h.Mine(ctx, mining, func(m campaign.Mined) error {
		tally.add(m)
		return a.printMined(m)
	})
	if err != nil {
		return err
	}
	a.display.Note("%s", tally.text(f.out))
	if tally.failed == 0 {
		a.resumeCommand = ""
	}
	return a.outcome(tally.failed > 0 && (f.wanted == 0 || tally.kept < f.wanted), false)
}

func (f mineFlags) words() []string {
	words := []string{"--out", clean.ShellWord(f.out)}
	if f.since != "" {
		words = append(words, "--since", f.since)
	}
	if f.wanted > 0 {
		words = append(words, "-n", fmt.Sprint(f.wanted))
	}
	return words
}

func parseSince(text string) (time.Time, error) {
	for _, layout := range []string{"", "2006", "2006-01", time.DateOnly} {
		if day, err := time.Parse(layout, text); err == nil {
			return day, nil
		}
	}
	return time.Time{}, usagef("--since %q is no date; write YYYY, YYYY-MM or YYYY-MM-DD", text)
}

// openRepository returns a clone or a mirror, and the URL by which a bug.toml finds it.
func openRepository(ctx context.Context, repos *gitcache.Cache, name string) (*gitcache.Repo, string, error) {
	dir, err := filepath.Abs(strings.TrimPrefix(name, "file://"))
	if err != nil {
		return nil, "", err
	}
	if repo, ok := gitcache.At(dir); ok {
		return repo, "file://" + dir, nil
	}
	if strings.HasPrefix(name, "file://") || !strings.Contains(name, ":") {
		return nil, "", usagef("%s is neither the top of a git clone nor a git URL", name)
	}
	repo, err := repos.Open(ctx, name, "HEAD")
	return repo, gitcache.Redact(name), err
}

var notInBugName = regexp.MustCompile(`[^\w.-]+`)

func repositoryName(source string) string {
	base := filepath.Base(strings.TrimSuffix(strings.TrimRight(source, "/"), ".git"))
	name := strings.Trim(notInBugName.ReplaceAllString(base, "-"), "._-")
	return cmp.Or(name[:min(len(name), 50)], "bug")
}

func (a *app) printMined(m campaign.Mined) error {
	if a.json {
		return a.out.line(m)
	}
	state, detail := "dropped", m.Reason
	switch {
	case m.Bug == "" && !a.verbose:
		return nil
	case m.Kept:
		state, detail = "kept", fmt.Sprintf("%s, with %s of %s", m.Bug, report.Count(m.Triggers, "trigger"), report.Count(m.Tests, "test"))
	case m.Error:
		state = "error"
	}
	return a.out.text(report.Columns{8, 10, 7}.Row(m.Commit[:8], m.Date, state, m.Subject) + report.Indent(1, detail))
}

// mineTally counts what became of the commits.
type mineTally struct {
	kept, dropped, failed int
	// unfit counts those that were not tried, by the reason.
	unfit map[string]int
}

func (t *mineTally) add(m campaign.Mined) {
	switch {
	case m.Kept:
		t.kept++
	case m.Error:
		t.failed++
	case m.Bug == "":
		t.unfit[m.Reason]++
	default:
		t.dropped++
	}
}

func (t *mineTally) text(dir string) string {
	text := fmt.Sprintf("Kept %s in %s, of %s tried", report.Count(t.kept, "bug"), dir, report.Count(t.kept+t.dropped+t.failed, "commit"))
	if t.failed > 0 {
		text += fmt.Sprintf("; %d could not be built", t.failed)
	}
	text += "."
	for _, reason := range slices.Sorted(maps.Keys(t.unfit)) {
		text += fmt.Sprintf("\nNot tried, as %s: %s.", reason, report.Count(t.unfit[reason], "commit"))
	}
	return text
}
