package judge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/store"
)

// AdmitOptions are for one call of Admit.
type AdmitOptions struct {
	// Again ignores the record and the test runs of an earlier admission, and the tests that were set aside since.
	Again bool
	// Record is an admission from a lock, taken in place of a new one unless the rules have changed since.
	Record *Admission
	// Progress is told of each test run as it begins.
	Progress func(step string)
	// Count is told now and then how many of that run's tests are done. The total is 0 if it is not known.
	Count func(step string, done, total int)
	// Image identifies the subject's image less what that says of the triggers. Admissions with
	// the same one share their test runs. By default only those of the same subject do.
	Image string
	// CanMend is told of the modules that the tests miss, after their first run. If it
	// returns true, the admission ends with ErrMendable.
	CanMend func(modules []string) bool
}

// LeftOut is a test that is no part of the admitted set.
type LeftOut struct {
	Test   string `json:"test"`
	Reason string `json:"reason"`
}

// Admit finds out whether a subject can be trusted to judge patches, and with which
// tests. The record is cached. A subject that is not admitted is no error.
func (j *Judge) Admit(ctx context.Context, s Subject, opts AdmitOptions) (*Admission, error) {
	s = s.reaching(j.goesBeyondListed())
	a, err := j.cachedAdmission(ctx, s, opts)
	if err != nil {
		return nil, err
	}
	a.SetAside = j.ledgerOf(s, a.SetAside).read().apply(a).SetAside
	driver := a.Shortcuts.Driver
	if j.opts.Plain {
		driver = s.recipe.Tests.Driver
	}
	if needed := a.Seconds[driver+" test"]; a.Admitted && j.opts.Timeout > 0 && needed > j.opts.Timeout.Seconds() {
		a.Admitted = false
		a.Reason = fmt.Sprintf("its tests take %.1f s, so no patch could pass within the timeout of %v; raise --timeout", needed, j.opts.Timeout)
	}
	return a, nil
}

// formerJavaID matches the IDs that only edition 2's runner gave: those with TestNG's arguments,
// and those with a display name in place of the class.
var formerJavaID = regexp.MustCompile(`(?s)::[\w$]+\[.*\]\(.*\)$|^[^:]*\s`)

// holdsFor reports whether a record from a lock can still judge. With an ID that the runner no
// longer gives, every patch would fail for a test that did not run.
func (a *Admission) holdsFor(s Subject) bool {
	isJavaBuild := s.recipe.Tests.Driver == "build"
	hasFormerIDs := isJavaBuild && slices.ContainsFunc(a.Tests, formerJavaID.MatchString)
	isTooNarrow := s.hidden != nil && s.hidden.beyond && (a.Listed == nil || !a.Listed.Beyond)
	return a.Version == version && !hasFormerIDs && !isTooNarrow
}

func (j *Judge) cachedAdmission(ctx context.Context, s Subject, opts AdmitOptions) (*Admission, error) {
	if r := opts.Record; r != nil && r.holdsFor(s) && j.acceptsCut(r.Cut) && !opts.Again {
		return new(*r), nil
	}
	if j.opts.CacheDir == "" {
		return j.admit(ctx, s, opts)
	}
	key := store.Key(s.key, s.recipe.Fix, s.recipe.Committed, j.opts.Limits, j.opts.AdmissionRuns, j.budgetFor(s), j.opts.Runtime)
	unlock, err := store.Lock(ctx, filepath.Join(j.opts.CacheDir, "locks", key))
	if err != nil {
		return nil, err
	}
	defer unlock()
	path := filepath.Join(j.opts.CacheDir, "admissions", key+".json")
	if opts.Again {
		// The old record goes first, so that an admission that is stopped can go on without Again.
		err := errors.Join(os.RemoveAll(path), j.storedPassesOf(s, opts.Image).forget(), j.ledgerOf(s, nil).forget())
		if err != nil {
			return nil, err
		}
	}
	if a := new(Admission); store.ReadJSON(path, a) == nil && a.isWhole() {
		return a, nil
	}
	a, err := j.admit(ctx, s, opts)
	if err != nil {
		return nil, err
	}
	return a, store.WriteJSON(path, a)
}

// isWhole reports whether a stored record has what every admission of this version has.
func (a *Admission) isWhole() bool {
	return a.Version == version && a.Check() == nil
}

// rejection ends an admission with its reason.
type rejection string

func (r rejection) Error() string { return string(r) }

func reject(format string, args ...any) error { return rejection(fmt.Sprintf(format, args...)) }

// isRefusal reports whether an error is the subject's own doing, and so a result of its admission.
func isRefusal(err error) bool {
	return errors.As(err, new(rejection)) || errors.As(err, new(*notReadyError))
}

func (j *Judge) admit(ctx context.Context, s Subject, opts AdmitOptions) (*Admission, error) {
	if err := j.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer j.slots.Release(1)
	a, err := j.try(ctx, s, opts, j.budgetFor(s))
	if err == nil && a.Cut != nil && len(a.Triggers) == 0 && len(s.recipe.Tests.Triggers) == 0 {
		// Nothing names the test that shows the bug, and it is not among the nearest.
		return j.try(ctx, s, opts, 0)
	}
	return a, err
}

// try takes a subject through the steps of an admission, with so many seconds for its suite, or 0 for no limit.
func (j *Judge) try(ctx context.Context, s Subject, opts AdmitOptions, budget float64) (*Admission, error) {
	driver := s.recipe.Tests.Driver
	a := &Admission{
		Version: version, Runs: j.opts.AdmissionRuns, Shortcuts: Shortcuts{Driver: driver},
		Seconds: map[string]float64{}, Slow: map[string]float64{},
	}
	t := &trial{
		Admission: a, judge: j, subject: s, driver: driver, declared: setOf(s.recipe.Tests.Triggers),
		canMend: opts.CanMend, files: likelyTestFiles(s), budget: budget,
		passes: &passes{judge: j, subject: s, opts: opts, stored: j.storedPassesOf(s, opts.Image), begun: map[string]*runningPass{}},
	}
	defer t.passes.abandon()
	var err error
	for _, step := range []func(context.Context) error{t.collect, t.narrowFailures, t.findTriggers, t.repeat, t.findShortcuts} {
		if err = step(ctx); err != nil {
			break
		}
	}
	if isRefusal(err) {
		a.Reason, err = err.Error(), nil
	}
	a.Admitted = a.Reason == ""
	a.Collected = len(a.Tests) + len(a.LeftOut)
	slices.Sort(a.Touched)
	a.Touched = slices.Compact(a.Touched)
	return a, err
}

// Share is the part of the suite that is admitted, not counting tests that the suite skips.
func (a *Admission) Share() float64 {
	counted := len(a.Tests)
	for _, left := range a.LeftOut {
		if !strings.HasPrefix(left.Reason, skipped) {
			counted++
		}
	}
	return float64(len(a.Tests)) / float64(max(counted, 1))
}

// TriggerErrors is Errors, also for a record from before they were kept.
func (a *Admission) TriggerErrors() []TriggerError {
	if len(a.Errors) > 0 {
		return a.Errors
	}
	var old Admission
	for _, test := range a.Triggers {
		message := failed
		if i := slices.IndexFunc(a.Failures, func(f Failure) bool { return slices.Contains(lineage(test), f.Test) }); i >= 0 {
			message = a.Failures[i].Message
		}
		old.addError(test, message)
	}
	return old.Errors
}

// addError puts a trigger with those that fail in the same words.
func (a *Admission) addError(test, message string) {
	i := slices.IndexFunc(a.Errors, func(e TriggerError) bool { return e.Message == message })
	if i < 0 {
		i = len(a.Errors)
		a.Errors = append(a.Errors, TriggerError{Message: message})
	}
	a.Errors[i].Tests = append(a.Errors[i].Tests, test)
}

// FailedBefore reports whether the test is left out for failing at a checkout's last commit too.
func (l LeftOut) FailedBefore() bool { return strings.HasPrefix(l.Reason, reasonAtHead) }

// skippedGroups lists the files and classes that are left out whole or were never tried, and need not be loaded.
// It also lists the tests that are left out of a file that is admitted as a whole.
func (a *Admission) skippedGroups() []string {
	used, admitted := groupsOf(a.Tests), setOf(a.Tests)
	groups := slices.Clone(a.Untried)
	for _, left := range a.LeftOut {
		isUnusedGroup := !isSingleTest(left.Test) && !used[left.Test]
		if isUnusedGroup || (left.FailedBefore() && admitted.covers(left.Test)) {
			groups = append(groups, left.Test)
		}
	}
	return groups
}

// leaveOut moves the tests for which why gives a reason out of the admitted set, and
// returns how many there were.
func (a *Admission) leaveOut(why func(test string) string) int {
	gone := set{}
	for _, test := range a.Tests {
		if reason := why(test); reason != "" {
			gone[test] = true
			a.LeftOut = append(a.LeftOut, LeftOut{test, reason})
		}
	}
	isGone := func(test string) bool { return gone[test] }
	a.Tests, a.Triggers = slices.DeleteFunc(a.Tests, isGone), slices.DeleteFunc(a.Triggers, isGone)
	kept := groupsOf(a.Triggers)
	a.Failures = slices.DeleteFunc(a.Failures, func(f Failure) bool { return !kept[f.Test] })
	for i := range a.Errors {
		a.Errors[i].Tests = slices.DeleteFunc(a.Errors[i].Tests, isGone)
	}
	a.Errors = slices.DeleteFunc(a.Errors, func(e TriggerError) bool { return len(e.Tests) == 0 })
	return len(gone)
}
