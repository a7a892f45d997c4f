package agents

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/code"
)

// maxSuspects bounds how many places a guess at the fault names.
const maxSuspects = 8

// ErrNoLocation means that nothing points to the faulty code.
var ErrNoLocation = errors.New("cannot tell where the bug is: the failing tests neither raise an error in the project's " +
	"code nor call any of its functions by name; add a [[location]] with `file` and `lines` to bug.toml")

// Locate returns the suspect lines and the kind of localization that gave them: the
// task's own, or else the project's frames in the failures' traces, or else the
// project's functions that the failing tests call.
func (t Task) Locate() (locations []bench.Location, kind string, err error) {
	switch {
	case len(t.Locations) > 0 && t.Localization != "":
		return t.Locations, t.Localization, nil
	case len(t.Locations) > 0 && t.FromFix:
		return t.Locations, Perfect, nil
	case len(t.Locations) > 0:
		return t.Locations, Given, nil
	}
	s := t.Source()
	if locations = s.traced(); len(locations) > 0 {
		return locations, Traced, nil
	}
	if locations = s.called(); len(locations) > 0 {
		return locations, Called, nil
	}
	return nil, "", ErrNoLocation
}

func (s *Source) traced() []bench.Location {
	var found []bench.Location
	for _, failure := range s.task.Failures {
		for _, frame := range s.task.frames(failure.Trace) {
			if len(found) == maxSuspects {
				return found
			}
			if s.isTest(frame.File) || slices.Contains(found, frame) {
				continue
			}
			if f, err := s.file(frame.File); err == nil && frame.Start <= f.LineCount() {
				found = append(found, frame)
			}
		}
	}
	return found
}

// called follows calls by name from the failing tests, nearest first. A wrong result
// often comes from a function below the one that the test calls.
func (s *Source) called() []bench.Location {
	var callers []code.Unit
	var found []bench.Location
	var seen []string
	visit := func(u code.Unit) bool {
		if slices.Contains(seen, u.Label()) {
			return false
		}
		seen, callers = append(seen, u.Label()), append(callers, u)
		return true
	}
	for _, failure := range s.task.Failures {
		if u, ok := s.Test(failure); ok {
			visit(u)
		}
	}
	paths := slices.DeleteFunc(s.task.Tree.Paths(), func(p string) bool { return code.LanguageOf(p) != s.task.Language })
	for i := 0; i < len(callers); i++ {
		for _, name := range calls(callers[i]) {
			for _, u := range s.resolve(name, callers[i], paths) {
				if !visit(u) || s.isTest(u.Path) {
					continue
				}
				if found = append(found, bench.Location{File: u.Path, Start: u.Start, End: u.End}); len(found) == maxSuspects {
					return found
				}
			}
		}
	}
	return found
}

// use matches a call, or an attribute, which may be a property.
var use = regexp.MustCompile(`([\pL_][\pL\d_]*)\(|\.([\pL_][\pL\d_]*)`)

// calls lists the names that a unit uses. The last come first: a test sets things
// up, and then calls what it is about.
func calls(u code.Unit) []string {
	var names []string
	for i, m := range use.FindAllStringSubmatch(u.Text, -1) {
		if i > 0 || !strings.HasSuffix("."+u.Name, "."+m[1]) { // Its own header is no call.
			names = append(names, m[1]+m[2])
		}
	}
	slices.Reverse(names)
	return slices.Compact(names)
}

// maxNamesakes is how many functions a name may stand for before it says nothing.
const maxNamesakes = 3

// resolve returns the functions that caller may mean by name: those in its own file,
// or else those in files that it mentions, or else those anywhere outside the tests.
func (s *Source) resolve(name string, caller code.Unit, paths []string) []code.Unit {
	constructor := "." + name + "." + dialects[s.task.Language].constructor
	var own, mentioned, others []code.Unit
	for _, path := range paths {
		if path != caller.Path && s.isTest(path) || !bytes.Contains(s.task.Tree[path].Data, []byte(name)) {
			continue
		}
		f, err := s.file(path)
		if err != nil {
			continue
		}
		stem, _, _ := strings.Cut(path[strings.LastIndex(path, "/")+1:], ".")
		for _, u := range f.Functions() {
			switch {
			case !strings.HasSuffix("."+u.Name, "."+name) && !strings.HasSuffix("."+u.Name, constructor):
			case path == caller.Path:
				own = append(own, u)
			case bytes.Contains(s.task.Tree[caller.Path].Data, []byte(stem)):
				mentioned = append(mentioned, u)
			default:
				others = append(others, u)
			}
		}
	}
	// A method that hands on to its namesake in another class does not call itself.
	own = slices.DeleteFunc(own, func(u code.Unit) bool { return u.Start == caller.Start })
	for _, units := range [][]code.Unit{own, mentioned, others} {
		if len(units) > maxNamesakes {
			return nil
		}
		if len(units) > 0 {
			return units
		}
	}
	return nil
}
