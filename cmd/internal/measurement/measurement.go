// Package measurement is the common start of the programs behind the published figures.
package measurement

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"drydock"
	"drydock/bench"
	"drydock/bench/catalog"
	"drydock/cmd/internal/config"
)

// Main calls run with a context that an interrupt ends, and exits with 1 if it fails.
func Main(run func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
		os.Exit(1)
	}
}

// Select loads the settings as the drydock command does, and returns them with the selected bugs.
func Select(ctx context.Context, flags *config.Flags, selectors []string) (*config.Config, []*bench.Bug, error) {
	cfg, err := config.LoadHere(flags, config.Trees(selectors), nil)
	if err == nil {
		err = cfg.Setenv()
	}
	if err != nil {
		return nil, nil, err
	}
	bugs, err := catalog.New(cfg.Harness().CatalogOptions()).Select(ctx, selectors)
	return cfg, bugs, err
}

// Options returns those of the settings, for a Harness that takes no verdict from the cache.
func Options(cfg *config.Config) drydock.Options {
	opts := cfg.Harness()
	opts.NoCache = true
	opts.Warn = func(text string) { fmt.Fprintln(os.Stderr, "warning:", text) }
	return opts
}

// ErrNeedsEngine is what NoWorkshop answers.
var ErrNeedsEngine = errors.New("the source must be checked out in a container")

// NoWorkshop is the bench.Workshop of a measurement that starts no container.
type NoWorkshop struct{}

// Run returns ErrNeedsEngine.
func (NoWorkshop) Run(context.Context, bench.Job) (bench.Tree, error) { return nil, ErrNeedsEngine }
