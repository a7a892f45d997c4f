package judge

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/patch"
	"drydock/internal/testpath"
)

// testFile is a file that looks as if it held tests. Only a run can tell whether it does.
type testFile struct {
	path string
	// name stands for its tests in a selection: the path in Python, and the class in Java.
	name string
	size int
}

// testFileNames has for each language the name of a file's tests, or "" if it is not likely to have any.
var testFileNames = map[string]func(s Subject, file string) string{
	bench.Python: pythonTestName,
	bench.Java:   javaTestName,
}

// likelyTestFiles returns a subject's test files, as far as their names tell, in the order of their paths.
func likelyTestFiles(s Subject) []testFile {
	var files []testFile
	for _, file := range s.recipe.Tree.Paths() {
		if name := testFileNames[s.recipe.Language](s, file); name != "" {
			files = append(files, testFile{path: file, name: name, size: len(s.recipe.Tree[file].Data)})
		}
	}
	return files
}

func pathsOf(files []testFile) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.path)
	}
	return paths
}

func pythonTestName(s Subject, file string) string {
	tests := s.recipe.Tests
	patterns := slices.Concat(testpath.ModulePatterns, s.stringsOption("patterns"))
	if tests.Driver != "pytest" {
		patterns = append(patterns, "test*.py")
	}
	isNamedSo := testpath.Match(file, patterns...) != "" || slices.Contains(tests.Targets, file)
	isInSuite := len(tests.Targets) == 0 || setOf(tests.Targets).covers(file)
	if path.Ext(file) != ".py" || !isNamedSo || !isInSuite {
		return ""
	}
	return file
}

var javaPackage = regexp.MustCompile(`(?m)^\s*package\s+([\w.]+)\s*;`)

func javaTestName(s Subject, file string) string {
	isNamedSo := testpath.Match(file, "Test*.java", "*Test.java", "*Tests.java", "*TestCase.java") != ""
	if !isNamedSo || !testpath.InJavaFolder(file) && !setOf(s.recipe.Tests.Roots).covers(file) {
		return ""
	}
	class := strings.TrimSuffix(path.Base(file), ".java")
	if found := javaPackage.FindSubmatch(s.recipe.Tree[file].Data); found != nil {
		return string(found[1]) + "." + class
	}
	return class
}

// leads returns what points to the tests that show the bug: their names, or else the test files
// that a checkout has changed since its last commit.
func (s Subject) leads() []string {
	if !s.infersTriggers() {
		return s.recipe.Tests.Triggers
	}
	uncommitted, err := patch.Parse(s.recipe.Committed)
	if err != nil {
		return nil
	}
	var names []string
	for _, file := range uncommitted.Paths(s.recipe.Tree) {
		if name := testFileNames[s.recipe.Language](s, file); name != "" && s.recipe.Tree.Has(file) {
			names = append(names, name)
		}
	}
	return names
}

// How a test file is related to a bug, from the nearest on.
const (
	holdsTrigger = iota
	namedAfterFix
	mentionsFix
	unrelated
)

// nearestFirst sorts test files by how they are related to the triggers and the fix, and then by
// how much of its folder each shares with those. It also says how many make the first batch:
// the files that hold the triggers or, if none is named, the nearest one.
func nearestFirst(s Subject, files []testFile, fix []patch.Change) (sorted []testFile, first int) {
	sorted = slices.Clone(files)
	triggerFiles := set{}
	for _, trigger := range s.leads() {
		name := fileOf(trigger)
		if !triggerFiles[name] && !slices.ContainsFunc(files, func(f testFile) bool { return f.name == name }) {
			sorted = append(sorted, testFile{path: name, name: name})
		}
		triggerFiles[name] = true
	}
	var anchors, modules []string
	for _, c := range fix {
		anchors, modules = append(anchors, c.Path), append(modules, moduleOf(c.Path))
	}
	relation := map[string]int{}
	for _, f := range sorted {
		text, base := s.recipe.Tree[f.path].Data, strings.ToLower(path.Base(f.path))
		switch {
		case triggerFiles.covers(f.name):
			relation[f.name], anchors = holdsTrigger, append(anchors, f.path)
		case slices.ContainsFunc(modules, func(m string) bool { return strings.Contains(base, strings.ToLower(m)) }):
			relation[f.name] = namedAfterFix
		case slices.ContainsFunc(modules, func(m string) bool { return bytes.Contains(text, []byte(m)) }):
			relation[f.name] = mentionsFix
		default:
			relation[f.name] = unrelated
		}
	}
	shared := map[string]int{}
	for _, f := range sorted {
		for _, anchor := range anchors {
			shared[f.name] = max(shared[f.name], sharedFolders(f.path, anchor))
		}
	}
	slices.SortStableFunc(sorted, func(a, b testFile) int {
		return cmp.Or(relation[a.name]-relation[b.name], shared[b.name]-shared[a.name])
	})
	first = 1
	for first < len(sorted) && relation[sorted[first].name] == holdsTrigger {
		first++
	}
	return sorted, first
}

// moduleOf returns the word by which tests would call a source file: its name, or its package's.
func moduleOf(file string) string {
	if path.Base(file) == "__init__.py" {
		file = path.Dir(file)
	}
	return strings.Trim(strings.TrimSuffix(path.Base(file), path.Ext(file)), "_")
}

// sharedFolders counts the folders from the top that two files are both in.
func sharedFolders(a, b string) int {
	first, second := strings.Split(path.Dir(a), "/"), strings.Split(path.Dir(b), "/")
	count := 0
	for count < min(len(first), len(second)) && first[count] == second[count] {
		count++
	}
	return count
}
