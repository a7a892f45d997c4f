package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"slices"

	"golang.org/x/term"

	"drydock"
	"drydock/bench"
	"drydock/bench/catalog"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/progress"
	"drydock/cmd/internal/report"
	"drydock/internal/usage"
)

// app holds the streams and the flags of one command line.
type app struct {
	stdin   io.Reader
	stderr  io.Writer
	out     *output
	display *progress.Display
	// terminal is standard output, if that is a terminal.
	terminal *os.File

	flags                                config.Flags
	json, verbose, debug, check, readmit bool
	first                                int

	// started is set once the command line has been parsed.
	started bool
	// partial is set if a dataset that was named could not be read.
	partial bool
	// resumeCommand is set while there is a run that has work left.
	resumeCommand string
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	var width func() int
	if f := terminalOf(stderr); f != nil && os.Getenv("TERM") != "dumb" {
		width = func() int {
			if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	display := progress.New(stderr, width)
	return &app{stdin: stdin, stderr: stderr, display: display, terminal: terminalOf(stdout), out: &output{w: display.Above(stdout)}}
}

func terminalOf(stream any) *os.File {
	if f, ok := stream.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return f
	}
	return nil
}

// settings loads the configuration. No file in one of the trees is trusted, and
// stored holds the settings of a run that is being resumed.
func (a *app) settings(trees []string, stored json.RawMessage) (*config.Config, error) {
	cfg, err := config.LoadHere(&a.flags, trees, stored)
	if err == nil {
		err = cfg.Setenv()
	}
	if err != nil {
		return nil, usage.Mark(err)
	}
	for _, note := range cfg.Notes {
		a.display.Note("note: %s", note)
	}
	return cfg, nil
}

func catalogOptions(s *config.Settings) catalog.Options { return s.Harness().CatalogOptions() }

func (a *app) catalog(opts catalog.Options) *catalog.Catalog {
	opts.Progress = func(text string) { a.display.Note("%s", text) }
	opts.Note = func(text string) { a.display.Note("note: %s", text) }
	return catalog.New(opts)
}

// selection is the bugs of a command line, with the settings that chose them.
type selection struct {
	*config.Config
	catalog *catalog.Catalog
	bugs    []*bench.Bug
	// edition is that of the run which is resumed or replayed, if any.
	edition int
	// runDir is that run's folder.
	runDir string
}

// choose loads the settings and selects bugs. There may be none.
func (a *app) choose(ctx context.Context, selectors []string) (*selection, error) {
	cfg, err := a.settings(config.Trees(selectors), nil)
	if err != nil {
		return nil, err
	}
	if len(selectors) == 0 && cfg.Lock != "" {
		locked, err := drydock.ReadLock(cfg.Lock)
		if err != nil {
			return nil, err
		}
		for _, bug := range locked.Bugs() {
			selectors = append(selectors, bug.ID)
		}
	}
	return a.chooseWith(ctx, cfg, catalogOptions(&cfg.Settings), selectors)
}

func (a *app) chooseWith(ctx context.Context, cfg *config.Config, opts catalog.Options, selectors []string) (_ *selection, err error) {
	s := &selection{Config: cfg, catalog: a.catalog(opts)}
	if s.bugs, err = s.catalog.Select(ctx, selectors); err != nil {
		if len(s.bugs) == 0 {
			return nil, err
		}
		a.partial = true
		a.display.Note("drydock: %v\nGoing on with the other %s.", err, report.Count(len(s.bugs), "bug"))
	}
	for _, file := range cfg.Trusted {
		if config.Inside(file, s.trees()) {
			return nil, usagef("%s is in a selected bug's tree and cannot be trusted; run from another folder, or name that project on the command line", file)
		}
	}
	s.bugs = a.firstOf(s.bugs)
	return s, nil
}

// chooseSome is choose for a command that has nothing to do without a bug.
func (a *app) chooseSome(ctx context.Context, selectors []string) (*selection, error) {
	s, err := a.choose(ctx, selectors)
	if err == nil && len(s.bugs) == 0 {
		return nil, usagef("no bug is selected; loosen the filters")
	}
	return s, err
}

func (a *app) firstOf(bugs []*bench.Bug) []*bench.Bug {
	if a.first > 0 && a.first < len(bugs) {
		return bugs[:a.first]
	}
	return bugs
}

// trees returns the folders of the selected projects.
func (s *selection) trees() []string {
	var dirs []string
	for _, bug := range s.bugs {
		if bug.Dir != "" {
			dirs = append(dirs, bug.Dir)
		}
	}
	return dirs
}

func idsOf(bugs []*bench.Bug) []string {
	ids := make([]string, len(bugs))
	for i, bug := range bugs {
		ids[i] = bug.ID
	}
	return ids
}

func (s *selection) idWidth() int {
	return len(slices.MaxFunc(s.bugs, func(a, b *bench.Bug) int { return len(a.ID) - len(b.ID) }).ID)
}

// logger sends warnings to standard error under -v. Under --debug everything goes to
// file, or to standard error if there is none.
func (a *app) logger(file io.Writer) *slog.Logger {
	level := slog.LevelError
	switch {
	case a.debug && file == nil:
		level = slog.LevelDebug
	case a.verbose:
		level = slog.LevelWarn
	}
	screen := slog.NewTextHandler(a.display.Above(a.stderr), &slog.HandlerOptions{Level: level})
	if file == nil {
		return slog.New(screen)
	}
	return slog.New(slog.NewMultiHandler(screen, slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug})))
}
