package judge

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
)

func reportOf(events ...event) *report {
	rep := &report{index: map[string]int{}, finished: true}
	for _, e := range events {
		rep.record(e)
	}
	return rep
}

func TestListedNamesAreFoundAsTheyWerePrinted(t *testing.T) {
	rep := reportOf(
		event{ID: "t.py::exact", Status: passed},
		event{ID: "t.py::cut[a b]", Status: passed}, event{ID: "t.py::cut[a c]", Status: passed}, event{ID: "t.py::cut[d e]", Status: failed},
		event{ID: "t.py::path[/work/x]", Status: passed}, event{ID: "t.py::path[y]", Status: passed},
		event{ID: "u.py::C::first", Status: passed, Names: []string{"first (u.C)", "One docstring."}},
		event{ID: "u.py::C::second", Status: passed, Names: []string{"second (u.C)", "One docstring."}},
	)
	names := []string{"t.py::exact", "t.py::cut[a", "t.py::cut[d", "t.py::path[/x]", "t.py::path[y]", "[100%]", "t.py::gone", "One docstring.", "other (u.C) ... first (u.C)"}
	want := map[string][]string{
		"t.py::cut[a": {"t.py::cut[a b]", "t.py::cut[a c]"}, "t.py::cut[d": {"t.py::cut[d e]"}, "t.py::path[/x]": {"t.py::path[/work/x]"}, "[100%]": {},
		"One docstring.": {"u.py::C::second"}, "other (u.C) ... first (u.C)": {"u.py::C::first"},
	}
	if diff := cmp.Diff(want, findListed(names, "pytest", rep)); diff != "" {
		t.Error(diff)
	}
}

func TestASkippedTestCountsAsTheHarnessWouldCountIt(t *testing.T) {
	rep := reportOf(event{ID: "t::skips", Status: skipped}, event{ID: "t::xfails", Status: skipped, Message: expectedFailure})
	for _, c := range []struct {
		driver, failToPass, passToPass string
		skippedWithFix                 []string
		resolves                       bool
	}{
		{"pytest", "t::xfails", "t::xfails", nil, true},
		{"pytest", "t::xfails", "t::skips", nil, false},
		{"pytest", "t::xfails", "t::skips", []string{"t::skips"}, true},
		{"django", "t::xfails", "t::skips", nil, true},
		{"django", "t::skips", "t::xfails", nil, false},
		{"django", "t::xfails", "t::absent", nil, false},
	} {
		s := Subject{
			recipe: &bench.Recipe{Tests: bench.Tests{Driver: c.driver}},
			hidden: &hiddenTests{HiddenTests: &bench.HiddenTests{FailToPass: []string{c.failToPass}, PassToPass: []string{c.passToPass}}},
		}
		if r := (&Listed{Skipped: c.skippedWithFix}).grade(s, rep); r.resolves() != c.resolves {
			t.Errorf("%s: got %+v", fmt.Sprint(c), r)
		}
	}
}
