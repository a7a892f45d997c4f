// Package images builds each bug's image from its recipe, and has it admitted.
//
// An image is a stack of layers, each made by one step and shared by all bugs with the
// same steps so far: base, system, toolchain, dependencies, tree and test runner.
package images

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"

	"golang.org/x/sync/semaphore"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox/docker"
	"drydock/sandbox/judge"
)

// Options configure a Builder.
type Options struct {
	// CacheDir holds logs, locks and what is known of each bug.
	CacheDir string
	// BaseImage is a Debian image with micromamba, or Bootstrap. By default DefaultBase
	// is pulled, and the base is bootstrapped if that fails.
	BaseImage string
	// Runtime forces a language's version, in place of those that a recipe would try.
	Runtime map[string]string
	// Jobs is how many steps may run at once.
	Jobs int
	// Network is the engine's network for builds. By default it is the bridge, if there is one.
	Network string
	// Readmit runs admission again even where its record is at hand.
	Readmit bool
	// Progress is told of each long step as it begins. It must be safe for concurrent use.
	Progress func(bug, step string)
	Log      *slog.Logger
}

// Environment is a bug, ready for its patches to be judged if Admission says so.
type Environment struct {
	Bug *bench.Bug
	// Recipe is nil for a bug with a Problem.
	Recipe *bench.Recipe
	// Image is the ID, the digest of the OCI configuration, and Ref the name on this engine.
	Image, Ref        string
	Platform, Runtime string
	// Packages is the exact set of the language's packages that is installed.
	Packages []string
	// Notes say where the build departed from the recipe, and why.
	Notes []string
	// Log is the path of the build log. Layers that another bug built are in that bug's log.
	Log       string
	Subject   judge.Subject
	Admission *judge.Admission
	// Untested is set if the dataset's tests are not at hand. There is no image then.
	Untested bool
}

// Builder prepares bugs. It is safe for concurrent use, also beside other processes.
type Builder struct {
	engine *docker.Engine
	judge  *judge.Judge
	opts   Options
	slots  *semaphore.Weighted
	host   func() tree.Tree
}

// New returns a Builder that builds on e and admits with j.
func New(e *docker.Engine, j *judge.Judge, opts Options) *Builder {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	return &Builder{engine: e, judge: j, opts: opts, slots: semaphore.NewWeighted(int64(max(opts.Jobs, 1))), host: sync.OnceValue(hostSettings)}
}

// work is a Builder at work on one bug.
type work struct {
	*Builder
	bug *bench.Bug
	log buildLog
}

func (w *work) progress(step string) {
	w.opts.Log.Debug(step, "bug", w.bug.ID)
	if w.opts.Progress != nil {
		w.opts.Progress(w.bug.ID, step)
	}
}

// Prepare builds and admits a bug's image, unless that has been done. A bug that is
// not admitted is a result, with its reason in the Admission. An error means that
// this could not be found out: a source is missing, or a build or the engine failed.
func (b *Builder) Prepare(ctx context.Context, bug *bench.Bug) (*Environment, error) {
	if bug.Problem != "" {
		return &Environment{Bug: bug, Admission: &judge.Admission{Reason: bug.Problem}}, nil
	}
	w := &work{Builder: b, bug: bug, log: buildLog(filepath.Join(b.opts.CacheDir, "logs", bench.FileName(bug.ID)+".log"))}
	recipe, err := bug.Recipe(ctx, w)
	if err != nil {
		return nil, err
	}
	if recipe.Tests.Driver == judge.CasesDriver && recipe.Tests.Cases == nil {
		return &Environment{Bug: bug, Recipe: recipe, Untested: true, Admission: &judge.Admission{Reason: "the dataset's tests are not at hand"}}, nil
	}
	return w.prepare(ctx, recipe)
}
