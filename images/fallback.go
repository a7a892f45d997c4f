package images

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"drydock/bench"
	"drydock/internal/store"
	"drydock/sandbox/judge"
)

// variant is one environment in which a bug may be admitted.
type variant struct {
	runtime string
	// ascii replaces the UTF-8 locale, which hides bugs in the handling of encodings.
	ascii bool
}

var asciiLocale = map[string]string{"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}

func (v variant) String() string {
	if v.ascii {
		return v.runtime + " in the C locale"
	}
	return v.runtime
}

// prepare tries each runtime until the bug is admitted on one. If it is on none, the
// result is that of the last one on which it could be built.
func (w *work) prepare(ctx context.Context, recipe *bench.Recipe) (*Environment, error) {
	runtimes := slices.Compact(slices.Clone(recipe.Runtimes))
	if forced := w.opts.Runtime[recipe.Language]; forced != "" {
		runtimes = []string{forced}
	}
	record := stateRecord{Key: store.Key(recipe, recipe.Tree.Digest(), runtimes)}
	last, _ := readState(w.opts.CacheDir, w.bug.ID)
	var env *Environment
	failure := errors.New("the recipe names no runtime")
	for i, runtime := range runtimes {
		// A failed build is not cached, so remember that the bug fell back past it.
		if last.Key == record.Key && last.Admitted && i < len(last.Refused) && !w.opts.Readmit {
			record.Refused = append(record.Refused, last.Refused[i])
			continue
		}
		tried, err := w.onRuntime(ctx, recipe, runtime)
		if errors.As(err, new(*buildError)) {
			failure = err
			record.Refused = append(record.Refused, fmt.Sprintf("not built on %s: %v", runtime, err))
			continue
		}
		if err != nil {
			return nil, err
		}
		if env = tried; env.Admission.Admitted {
			break
		}
		record.Refused = append(record.Refused, refusal(env))
	}
	if env == nil {
		return nil, failure
	}
	for _, reason := range record.Refused {
		if reason != refusal(env) {
			env.Notes = append(env.Notes, reason)
		}
	}
	record.State = State{Image: env.Image, Runtime: env.Runtime, Admitted: env.Admission.Admitted, Reason: env.Admission.Reason}
	return env, writeState(w.opts.CacheDir, w.bug.ID, last, record)
}

func refusal(env *Environment) string {
	return fmt.Sprintf("not admitted on %s: %s", env.Runtime, env.Admission.Reason)
}

// onRuntime tries the C locale too for a dataset's bug that does not show, since a
// dataset need not say which locale its authors had.
func (w *work) onRuntime(ctx context.Context, recipe *bench.Recipe, runtime string) (*Environment, error) {
	env, err := w.attempt(ctx, recipe, variant{runtime: runtime})
	if err != nil || !env.Admission.Dormant || w.bug.Dir != "" || recipe.Env["LC_ALL"] != "" {
		return env, err
	}
	ascii, err := w.attempt(ctx, recipe, variant{runtime: runtime, ascii: true})
	if err != nil || !ascii.Admission.Admitted {
		return env, err
	}
	ascii.Notes = append(ascii.Notes, "the bug does not show in a UTF-8 locale, so the image has the C locale")
	return ascii, nil
}

func (w *work) attempt(ctx context.Context, recipe *bench.Recipe, v variant) (*Environment, error) {
	built, err := w.build(ctx, recipe, v)
	if err != nil {
		return nil, err
	}
	env := &Environment{
		Bug: w.bug, Recipe: recipe, Image: built.id(), Ref: built.ref, Runtime: v.runtime, Log: string(w.log),
		Platform: built.config.OS + "/" + built.config.Architecture,
		Packages: built.lines(labelPackages + recipe.Language), Notes: built.lines(labelNotes),
	}
	if env.Subject, err = judge.NewSubject(env.Image, env.Ref, recipe); err != nil {
		return nil, err
	}
	env.Admission, err = w.judge.Admit(ctx, env.Subject, judge.AdmitOptions{
		Again:    w.opts.Readmit,
		Progress: func(step string) { w.progress("admitting: " + step) },
	})
	return env, err
}
