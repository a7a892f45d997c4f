package judge

import (
	"fmt"
	"slices"
	"strings"

	"drydock/internal/clean"
)

// mendedTriggers returns the triggers that pass in a run in which some of them fail, and
// nothing else is amiss. Otherwise it returns nil.
func mendedTriggers(a *Admission, st stage, rep *report) []string {
	if !rep.finished || rep.limit != "" || len(unexpectedTouches(a, rep)) > 0 {
		return nil
	}
	triggers := setOf(a.Triggers)
	var passes, failures []string
	for _, res := range rep.results {
		switch {
		case res.status == passed:
			passes = append(passes, res.Test)
		case res.status == failed && !triggers.covers(res.Test):
			return nil
		case res.status == failed:
			failures = append(failures, res.Test)
		}
	}
	passing, stillFailing := groupsOf(passes), groupsOf(failures)
	var mended []string
	for _, test := range st.request.Select {
		switch {
		case triggers[test] && passing[test] && !stillFailing[test]:
			mended = append(mended, test)
		case !triggers[test] && !passing[test]:
			return nil
		}
	}
	return mended
}

// Advice says how a patch that mends only some triggers could be accepted, or is empty.
func (v Verdict) Advice() string {
	if len(v.Mended) == 0 {
		return ""
	}
	var flags []string
	for _, test := range v.Mended {
		flags = append(flags, "--failing "+clean.ShellWord(clean.Text(test)))
	}
	return "If the other failures are not this bug's, this accepts it: " + strings.Join(flags, " ")
}

// withMended notes in a verdict that the patch mends these triggers and breaks nothing.
func (v Verdict) withMended(a *Admission, mended []string) Verdict {
	v.Detail = fmt.Sprintf("it mends %d of the %d triggers and breaks nothing; still failing: %s", len(mended), len(a.Triggers), v.Detail)
	v.Mended = shortNames(a, mended)
	return v
}

// shortNames replaces many tests by the test function, class or file that has them and no other failure.
func shortNames(a *Admission, mended []string) []string {
	const few = 4
	if len(mended) <= few {
		return mended
	}
	isMended := setOf(mended)
	others := slices.DeleteFunc(slices.Clone(a.Triggers), func(test string) bool { return isMended[test] })
	for _, left := range a.LeftOut {
		others = append(others, left.Test)
	}
	taken := groupsOf(others)
	var names []string
	for _, test := range mended {
		file, _, _ := strings.Cut(test, "::")
		candidates := lineage(test)
		name := test
		if i := slices.IndexFunc(candidates, func(c string) bool { return len(c) >= len(file) && !taken[c] }); i >= 0 {
			name = candidates[i]
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
