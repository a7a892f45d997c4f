package judge

import (
	"maps"
	"slices"
	"strings"
)

// This file finds the tests that a dataset lists. Its names were cut from a console's text, so
// they are not always IDs.

// Listed is what an admission has found out about the lists of a bug's hidden tests.
type Listed struct {
	// Tests gives the tests behind each listed name that is not itself an ID. There are none behind
	// one that is only a piece of the console's text.
	Tests map[string][]string `json:"tests,omitempty"`
	// Skipped are the names whose tests are skipped here, with the reference fix.
	Skipped []string `json:"skipped,omitempty"`
	// Beyond is set if the admitted set also has the project's tests that are not listed.
	Beyond bool `json:"beyond,omitempty"`
}

// testsOf returns the tests that a listed name stands for.
func (l *Listed) testsOf(name string) []string {
	if tests, known := l.Tests[name]; known {
		return tests
	}
	return []string{name}
}

const reasonUnlisted = "skipped: the dataset does not list it"

// followLists makes the listed tests the ones that count, and refuses a bug whose reference fix does not resolve it.
func (t *trial) followLists(rep *report) error {
	hidden := t.subject.hidden
	if hidden == nil {
		return nil
	}
	t.Listed = &Listed{Tests: findListed(slices.Concat(hidden.FailToPass, hidden.PassToPass), t.driver, rep), Beyond: hidden.beyond}
	for _, name := range hidden.PassToPass {
		if t.Listed.statusOf(name, rep) == skipped {
			t.Listed.Skipped = append(t.Listed.Skipped, name)
		}
	}
	if r := t.Listed.grade(t.subject, rep); !r.resolves() {
		return reject("the reference fix does not resolve it here: %s", r.Detail)
	}
	recipe := *t.subject.recipe
	recipe.Tests.Triggers = nil
	for _, name := range hidden.FailToPass {
		recipe.Tests.Triggers = append(recipe.Tests.Triggers, t.Listed.testsOf(name)...)
	}
	t.subject.recipe, t.declared = &recipe, setOf(recipe.Tests.Triggers)
	return nil
}

// leaveOutUnlisted leaves out the passing tests that no list names, unless the user wants them, and counts them.
func (t *trial) leaveOutUnlisted(rep *report) int {
	if t.Listed == nil || t.Listed.Beyond {
		return 0
	}
	named := set{}
	for _, name := range slices.Concat(t.subject.hidden.FailToPass, t.subject.hidden.PassToPass) {
		for _, test := range t.Listed.testsOf(name) {
			named[test] = true
		}
	}
	return t.leaveOut(func(test string) string {
		if res, _ := rep.of(test); named[test] || res.status != passed {
			return ""
		}
		return reasonUnlisted
	})
}

// findListed returns the tests of a run that names stand for, where a name is not a test's ID.
func findListed(names []string, driver string, rep *report) map[string][]string {
	byPrinted := printedNames(rep)
	found, claimed := map[string][]string{}, set{}
	var unknown []string
	for _, name := range names {
		// A test that ends no line has the next one's name printed after its own.
		parts := strings.Split(name, " ... ")
		tests := byPrinted[strings.TrimSpace(parts[len(parts)-1])]
		if _, isID := rep.index[name]; isID {
			claimed[name] = true
		} else if len(tests) > 0 {
			found[name] = tests
			maps.Copy(claimed, setOf(tests))
		} else {
			unknown = append(unknown, name)
		}
	}
	for _, name := range unknown {
		if driver == "pytest" && !strings.Contains(name, ".py") && !isSingleTest(name) {
			found[name] = []string{}
		} else if tests := unclaimedCases(name, claimed, rep); len(tests) > 0 {
			found[name] = tests
		}
	}
	return found
}

// printedNames gives the tests of a run with the fix by the names that the harness would read for them.
// Where several have one name, it keeps the last status. Under pytest, which prints its failures
// last, that is a pass only if all pass.
func printedNames(rep *report) map[string][]string {
	passing, all := map[string][]string{}, map[string][]string{}
	for _, res := range rep.results {
		upToSpace, _, isCut := strings.Cut(res.Test, " ")
		for _, alias := range res.aliases {
			if all[alias] = []string{res.Test}; res.status == passed {
				passing[alias] = all[alias]
			}
		}
		if isCut {
			if all[upToSpace] = []string{res.Test}; res.status == passed {
				passing[upToSpace] = append(passing[upToSpace], res.Test)
			}
		}
	}
	maps.Copy(all, passing)
	return all
}

// unclaimedCases serves a name whose parameters the harness has rewritten, or that hold a path or a date.
// It returns the passing cases of that function which no other name stands for.
func unclaimedCases(name string, claimed set, rep *report) (tests []string) {
	for _, res := range rep.results {
		if res.status == passed && !claimed[res.Test] && res.Test != withoutParameters(res.Test) && withoutParameters(res.Test) == withoutParameters(name) {
			tests = append(tests, res.Test)
		}
	}
	return tests
}

// expectedFailure is the drivers' message for a test that is marked to fail, which the harness counts as a pass.
const expectedFailure = "expected to fail"

// statusOf returns the worst status of a name's tests. One that did not run has failed.
func (l *Listed) statusOf(name string, rep *report) string {
	worst := passed
	for _, test := range l.testsOf(name) {
		switch res, _ := rep.of(test); {
		case res.status == passed || res.status == skipped && res.Message == expectedFailure:
		case res.status == skipped:
			worst = skipped
		default:
			return failed
		}
	}
	return worst
}
