package pyproj

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/tree"
)

// lockFiles are in order of preference. Those with no pins function are exported by their
// own tool when the image is built.
var lockFiles = []struct {
	name string
	pins func(t tree.Tree, name string) []string
}{
	{"uv.lock", nil},
	{"poetry.lock", nil},
	{"pdm.lock", nil},
	{"pylock.toml", pylockPins},
	{"Pipfile.lock", pipfilePins},
	{"requirements-dev.lock", listPins},
	{"requirements.lock", listPins},
}

// readLock returns the tree's lock file, if it has one, and the packages that it names.
func readLock(t tree.Tree) (*bench.PythonLock, []string) {
	for _, file := range lockFiles {
		if !t.Has(file.name) {
			continue
		}
		lock := &bench.PythonLock{File: file.name}
		var names []string
		if file.pins == nil {
			for _, entry := range list(readTOML(t, file.name)["package"]) {
				names = append(names, canonical(str(at(entry, "name"))))
			}
			lock.Groups = slices.Sorted(maps.Keys(table(at(readTOML(t, "pyproject.toml"), "tool", "poetry", "group"))))
		} else if lock.Pins = file.pins(t, file.name); len(lock.Pins) == 0 {
			continue
		}
		for _, pin := range lock.Pins {
			names = append(names, Name(pin))
		}
		return lock, slices.Compact(names)
	}
	return nil, nil
}

// selectionMarker matches the parts of a marker in pylock.toml that ask which extras and
// groups were chosen. A pin holds whichever were.
var selectionMarker = regexp.MustCompile(`["'][^"']*["']\s+(not\s+)?in\s+(extras|dependency_groups)`)

func pylockPins(t tree.Tree, name string) []string {
	var pins []string
	for _, entry := range list(readTOML(t, name)["packages"]) {
		if version := str(at(entry, "version")); version != "" && at(entry, "directory") == nil {
			marker := selectionMarker.ReplaceAllString(str(at(entry, "marker")), `os_name != ""`)
			pins = append(pins, withMarker(str(at(entry, "name"))+"=="+version, marker))
		}
	}
	return pins
}

func pipfilePins(t tree.Tree, name string) []string {
	var doc map[string]any
	_ = json.Unmarshal([]byte(content(t, name)), &doc) // A file that does not parse has no pins.
	var pins []string
	for _, section := range []any{doc["default"], doc["develop"]} {
		for _, name := range slices.Sorted(maps.Keys(table(section))) {
			if version := str(at(section, name, "version")); version != "" {
				pins = append(pins, withMarker(name+version, str(at(section, name, "markers"))))
			}
		}
	}
	return Merge(pins)
}

func listPins(t tree.Tree, name string) []string { return ReadList(t, name).Lines }

func withMarker(line, marker string) string {
	if marker == "" {
		return line
	}
	return line + " ; " + marker
}

// Unlock returns a lock, which may be nil, that leaves the versions of these requirements open.
func Unlock(lock *bench.PythonLock, requirements ...string) *bench.PythonLock {
	if lock == nil {
		return nil
	}
	opened := *lock
	opened.Except = slices.Concat(lock.Except, Versioned(requirements))
	return &opened
}

// Versioned returns the names of the packages of which the lines say more than the name.
func Versioned(lines []string) []string {
	var names []string
	for _, line := range lines {
		if name := Name(line); name != canonical(strings.TrimSpace(line)) {
			names = append(names, name)
		}
	}
	return names
}
