package pyproj

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/testpath"
	"drydock/internal/tree"
)

// The drivers for Python tests.
const (
	Pytest   = "pytest"
	Unittest = "unittest"
	Django   = "django"
	Sympy    = "sympy"
)

// defaultPatterns are the file names in which each driver looks for tests.
var defaultPatterns = map[string][]string{Pytest: {"test_*.py", "*_test.py"}, Unittest: {"test*.py"}}

// SuiteRoot returns the folder that holds the suite of which file is part, or "".
// That is its testpath.Root, unless the unit tests are set apart there: what is beside
// them then needs other tools or services.
func SuiteRoot(file string) string {
	root := testpath.Root(file)
	for _, dir := range []string{root + "/unit", root + "/units"} {
		if strings.HasPrefix(file, dir+"/") {
			return dir
		}
	}
	return root
}

// Patterns returns the file-name globs that a driver needs, beyond its own, to
// find the test modules given and their like.
func Patterns(driver string, files []string) []string {
	var patterns []string
	for _, file := range files {
		if path.Ext(file) != ".py" || testpath.Match(file, defaultPatterns[driver]...) != "" {
			continue
		}
		patterns = append(patterns, cmp.Or(testpath.Match(file, testpath.ModulePatterns...), path.Base(file)))
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// unittestHeading is how unittest prints a test: "test_x (pkg.mod.Class)", and
// since Python 3.11 "test_x (pkg.mod.Class.test_x)".
var unittestHeading = regexp.MustCompile(`^(\w+) \(([\w.]+)\)$`)

// TestID spells a pytest ID or a dotted name as FILE::Class::test. If the file or
// folder is not in the tree, it returns name and false.
func TestID(t tree.Tree, name string) (string, bool) {
	name = strings.TrimSpace(name)
	if m := unittestHeading.FindStringSubmatch(name); m != nil {
		name = strings.TrimSuffix(m[2], "."+m[1]) + "." + m[1]
	}
	head, params := name, ""
	if i := strings.IndexByte(name, '['); i >= 0 {
		head, params = name[:i], name[i:]
	}
	names := slices.DeleteFunc(strings.Split(head, "::"), func(s string) bool { return s == "()" })
	if len(names) == 0 {
		return name, false
	}
	file := path.Clean(strings.ReplaceAll(names[0], `\`, "/"))
	if t.Has(file) || len(t.Sub(file)) > 0 {
		return strings.Join(append([]string{file}, names[1:]...), "::") + params, true
	}
	words := strings.Split(strings.Join(names, "."), ".")
	for n := len(words); n > 0 && !strings.HasSuffix(file, ".py") && !strings.Contains(file, "/"); n-- {
		if module := findModule(t, path.Join(words[:n]...)); module != "" {
			return strings.Join(append([]string{module}, words[n:]...), "::") + params, true
		}
	}
	if dir := path.Join(words...); len(t.Sub(dir)) > 0 {
		return dir, true
	}
	return name, false
}

// findModule returns the file of a module, which may be named from a folder of
// the tree other than its top, provided that only one file fits.
func findModule(t tree.Tree, module string) string {
	if t.Has(module + ".py") {
		return module + ".py"
	}
	var found []string
	for p := range t {
		if strings.HasSuffix(p, "/"+module+".py") {
			found = append(found, p)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}
