package localize

import (
	"path"
	"slices"
	"strings"

	"drydock/internal/scan"
)

// layout finds files by the ways that reports and imports refer to them.
type layout struct {
	paths []string
	// modules has each path without its suffix, or its folder's if it stands for that.
	modules []string
	// byName and byModule go from the last part of those to the files, and byFolder
	// from a whole folder to the files in it.
	byName, byModule, byFolder map[string][]int
}

func newLayout(paths []string) *layout {
	l := &layout{paths: paths, byName: map[string][]int{}, byModule: map[string][]int{}, byFolder: map[string][]int{}}
	for i, p := range paths {
		module, folder := withoutSuffix(p), path.Dir(p)
		if language := scan.LanguageOf(p); language != nil && path.Base(module) == language.Index {
			module = folder
		}
		l.modules = append(l.modules, module)
		l.byName[path.Base(p)] = append(l.byName[path.Base(p)], i)
		l.byModule[path.Base(module)] = append(l.byModule[path.Base(module)], i)
		l.byFolder[folder] = append(l.byFolder[folder], i)
	}
	return l
}

// endsWith reports whether the last parts of p are suffix.
func endsWith(p, suffix string) bool {
	rest, ok := strings.CutSuffix(p, suffix)
	return ok && (rest == "" || rest[len(rest)-1] == '/')
}

// quoted returns the files that a path from another machine may be: those that share
// the most last parts with it. The name alone will do only if one path has no more.
func (l *layout) quoted(p string) (files []int) {
	parts, most := strings.Split(p, "/"), 0
	for _, i := range l.byName[parts[len(parts)-1]] {
		own := strings.Split(l.paths[i], "/")
		n := 1
		for n < len(own) && n < len(parts) && own[len(own)-1-n] == parts[len(parts)-1-n] {
			n++
		}
		// Two levels of folder may differ, as src/ and lib/ are not installed.
		if whole := n == len(parts) || n == len(own); !whole && (n == 1 || len(own)-n > 2 && n < 3) || n < most {
			continue
		}
		if n > most {
			files, most = nil, n
		}
		files = append(files, i)
	}
	return files
}

// module returns the files whose module ends in name.
func (l *layout) module(name string) []int {
	return slices.DeleteFunc(slices.Clone(l.byModule[path.Base(name)]), func(i int) bool { return !endsWith(l.modules[i], name) })
}

// imported returns the files that one of a file's imports leads to.
func (l *layout) imported(from int, name string) []int {
	language := scan.LanguageOf(l.paths[from])
	if language.ImportsFolders {
		for rest, more := name, strings.Contains(name, "/"); more; _, rest, more = strings.Cut(rest, "/") {
			if files := l.byFolder[rest]; files != nil {
				return files
			}
		}
		return nil
	}
	beside := path.Join(path.Dir(l.paths[from]), name)
	if scan.LanguageOf(name) != nil {
		name, beside = withoutSuffix(name), withoutSuffix(beside)
	}
	relative := strings.HasPrefix(name, ".")
	if relative {
		name = beside
	}
	// The last part may be a thing within the file.
	for _, module := range []string{strings.TrimLeft(name, "@~/"), path.Dir(name)} {
		files := l.module(module)
		exact := slices.DeleteFunc(slices.Clone(files), func(i int) bool { return l.modules[i] != module && l.modules[i] != beside })
		switch {
		case len(exact) > 0:
			return exact
		case len(files) > 0 && !relative && strings.Contains(module, "/"):
			return files
		}
	}
	return nil
}

var (
	asideFolders = strings.Fields(`test tests __tests__ __mocks__ testdata testsuite e2e fixtures benchmark benchmarks asv_bench
		doc docs example examples samples demo demos tutorial tutorials galleries vendor third_party thirdparty 3rdparty`)
	asidePrefixes = strings.Fields("test_ bench_")
	asideSuffixes = strings.Fields("_test _tests _unittest .test .spec .min Test Tests TestCase")
)

// isAside reports whether a file is a test, an example, documentation or a copy of
// other people's code. Whole parts of the path decide, so _pytest/ is none of these.
func isAside(file string) bool {
	parts := strings.Split(withoutSuffix(file), "/")
	folders, name := parts[:len(parts)-1], parts[len(parts)-1]
	// Below these, folders are the parts of a Java package's name, such as com/example.
	if i := slices.IndexFunc(folders, func(f string) bool { return f == "java" || f == "com" || f == "org" }); i >= 0 {
		folders = folders[:i]
	}
	return name == "conftest" || name == "tests" ||
		slices.ContainsFunc(folders, func(f string) bool { return slices.Contains(asideFolders, strings.ToLower(f)) }) ||
		slices.ContainsFunc(asidePrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) ||
		slices.ContainsFunc(asideSuffixes, func(s string) bool { return strings.HasSuffix(name, s) })
}

// asideFiles applies isAside to a project. A folder named test is the product's own,
// as django/test is, if it is within a package and the project keeps its tests in
// a folder named tests.
func asideFiles(paths []string) []bool {
	hasTests := slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p, "tests/") })
	aside := make([]bool, len(paths))
	for i, p := range paths {
		if hasTests && strings.HasSuffix(p, ".py") {
			p = strings.Replace(p, "/test/", "/", 1)
		}
		aside[i] = isAside(p) || strings.HasPrefix(p, "testing/")
	}
	return aside
}
