package vul4j

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/text"
	"drydock/internal/tree"
)

func (e *entry) recipe(ctx context.Context) (*bench.Recipe, error) {
	v, err := e.locate(ctx, e.src.Repos.Open)
	if err != nil {
		return nil, err
	}
	revision, err := v.repo.Resolve(ctx, v.vulnerable)
	if err != nil {
		return nil, err
	}
	vulnerable, fixed, err := v.trees(ctx)
	if err != nil {
		return nil, err
	}
	if err := e.repair(vulnerable, "vulnerable"); err != nil {
		return nil, err
	}
	if err := e.repair(fixed, "human_patch"); err != nil {
		return nil, err
	}
	r := &bench.Recipe{
		Language: bench.Java, Runtimes: []string{e.jdk()}, Tree: vulnerable, Fix: diff(vulnerable, fixed),
		Origin: map[string]string{"source": v.url, "revision": revision},
	}
	triggers, missing := e.triggers(r.Tree)
	if missing != "" && !v.onBranch {
		return nil, fmt.Errorf("the test class %s is not in %s; it is on the dataset's branch %s, "+
			"so name a full clone of %s with --data vul4j=PATH", missing, v.url, e.id, URL)
	}
	if r.Java, err = e.build(r.Tree); err != nil {
		return nil, err
	}
	r.Tests = r.Java.Tests(triggers...)
	if dir := path.Join(e.module(), e.Row["test"]); e.Row["test"] != "" && len(r.Tree.Sub(dir)) > 0 {
		r.Tests.Roots = append(r.Tests.Roots, dir)
	}
	return r, nil
}

func (e *entry) jdk() string { return strings.TrimPrefix(e.Row["compliance_level"], "1.") }

// module returns the folder of the module that has the tests.
func (e *entry) module() string {
	if dir := e.Row["failing_module"]; dir != "root" {
		return path.Clean(dir)
	}
	return "."
}

var (
	// testName matches one of a list of tests, whose parameters may hold commas.
	testName = regexp.MustCompile(`[^,\s\[]+(\[[^\]]*\])?`)
	// datasetFile matches a file of the dataset's own folder in a command.
	datasetFile = regexp.MustCompile(`\$\{?VUL4J_GIT\}?/([\w./-]+)`)
	otherJDK    = regexp.MustCompile(`\$\{?JAVA(\d+)_HOME`)
)

// triggers returns the row's tests as the tree spells them, and a class that it lacks, if any.
func (e *entry) triggers(t tree.Tree) (names []string, missing string) {
	for _, name := range testName.FindAllString(e.Row["failing_tests"], -1) {
		class, method, _ := strings.Cut(name, "#")
		outer, _, _ := strings.Cut(class, "$")
		if found, ok := findClass(t, outer); ok {
			class = found + class[len(outer):]
		} else {
			missing = outer
		}
		if method != "" {
			class += "::" + method
		}
		names = append(names, class)
	}
	return names, missing
}

var packageLine = regexp.MustCompile(`(?m)^\s*package\s+([\w.]+)`)

// findClass returns the name itself if the tree has that class, and else the one
// class of the same simple name: a row may misspell a package, or name the one that
// a test was moved to on the branch.
func findClass(t tree.Tree, name string) (string, bool) {
	simple := name[strings.LastIndexByte(name, '.')+1:]
	var found []string
	for file, f := range t {
		if stem, kind, _ := strings.Cut(path.Base(file), "."); stem != simple || !slices.Contains([]string{"java", "groovy", "kt", "scala"}, kind) {
			continue
		}
		class := simple
		if m := packageLine.FindSubmatch(f.Data); m != nil {
			class = string(m[1]) + "." + simple
		}
		if class == name {
			return name, true
		}
		found = append(found, class)
	}
	if len(found) != 1 {
		return "", false
	}
	return found[0], true
}

// build returns the row's commands. The files of the dataset that they name are added to t.
func (e *entry) build(t tree.Tree) (*bench.JavaBuild, error) {
	b := &bench.JavaBuild{Tool: tools[strings.ToLower(e.Row["build_system"])], Compile: e.Row["compile_cmd"], Test: e.suiteCommand()}
	if module := e.module(); module != "." {
		b.Module = module
	}
	for _, command := range []*string{&b.Compile, &b.Test} {
		if *command == "" {
			continue
		}
		*command = strings.TrimSpace(*command + " " + e.Row["cmd_options"])
		for _, m := range datasetFile.FindAllStringSubmatch(*command, -1) {
			if !fs.ValidPath(m[1]) {
				return nil, fmt.Errorf("the command %q names %s, which is outside the dataset", *command, m[0])
			}
			data, err := text.ReadBytes(filepath.Join(e.src.Dir, m[1]))
			if err != nil {
				return nil, fmt.Errorf("the row's commands need %s: %w; use a complete clone of %s", m[1], err, URL)
			}
			t[supportFolder+"/"+m[1]] = tree.File{Data: data, Mode: tree.Regular}
		}
		*command = datasetFile.ReplaceAllString(*command, "/work/"+supportFolder+"/$1")
		if m := otherJDK.FindStringSubmatch(*command); m != nil && m[1] != e.jdk() {
			b.ExtraJDK = m[1]
		}
	}
	return b, nil
}

// supportFolder is where the tree keeps the dataset's files that its commands name.
const supportFolder = ".benchmark"

var (
	mavenCall = regexp.MustCompile(`\bmvnw?\s`)
	// testGoal matches the Maven phases and goals that run tests as surefire does.
	testGoal  = regexp.MustCompile(`[\s:](test|package|verify|install)(\s|$)`)
	selection = regexp.MustCompile(`\s-Dtest=\S+`)
)

// suiteCommand returns test_all_cmd. Where that has no goal that runs unit tests,
// it is test_cmd without its choice of tests.
func (e *entry) suiteCommand() string {
	all := e.Row["test_all_cmd"]
	if !mavenCall.MatchString(all) || testGoal.MatchString(all) {
		return all
	}
	if some := e.Row["test_cmd"]; testGoal.MatchString(some) {
		return selection.ReplaceAllString(some, "")
	}
	return all + " test"
}
