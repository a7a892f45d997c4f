package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drydock/bench"
	"drydock/internal/testpath"
	"drydock/internal/text"
	"drydock/internal/tree"
)

// javac is the runner for a tree with no build file, whose jars are within it.
const javac = "javac"

var (
	gradleFiles = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	java        = language{
		markers:   append([]string{"pom.xml", "build.xml"}, gradleFiles...),
		extension: ".java",
		runners:   []string{bench.Maven, bench.Gradle, javac},
		testFiles: javaTestFiles,
		recipe:    func(_ context.Context, s *source, cfg *config) (*bench.Recipe, error) { return javaRecipe(s.tree, cfg) },
		former:    javaRecipe,
	}
)

func javaRecipe(t tree.Tree, cfg *config) (*bench.Recipe, error) {
	if cfg.Requirements != nil {
		return nil, cfg.errorf("requirements", "requirements is for Python; a Java project's dependencies come from its build file")
	}
	build, err := javaBuild(t, cfg)
	if err != nil {
		return nil, err
	}
	runtimes, err := jdks(t, cfg)
	if err != nil {
		return nil, err
	}
	var triggers []string
	for _, name := range cfg.Failing {
		id, err := javaTestID(t, cfg, name)
		if err != nil {
			return nil, err
		}
		triggers = append(triggers, id)
	}
	return &bench.Recipe{Runtimes: runtimes, Java: build, Tests: build.Tests(triggers...)}, nil
}

func javaBuild(t tree.Tree, cfg *config) (*bench.JavaBuild, error) {
	present := map[string]bool{bench.Maven: t.Has("pom.xml"), bench.Gradle: slices.ContainsFunc(gradleFiles, t.Has), javac: true}
	tools := []string{bench.Maven, bench.Gradle, javac}
	tool := cmp.Or(cfg.Runner, tools[slices.IndexFunc(tools, func(name string) bool { return present[name] })])
	if !present[tool] {
		return nil, cfg.errorf("runner", "runner is %q, but the top of the source has no build file for it", tool)
	}
	for _, dir := range cfg.Tests {
		if dir != "." && len(t.Sub(dir)) == 0 {
			return nil, cfg.absent(t, "tests", dir)
		}
	}
	if tool == javac {
		layout, err := javaLayout(t, cfg)
		return &bench.JavaBuild{Layout: layout}, err
	}
	build := &bench.JavaBuild{Tool: tool}
	if len(cfg.Tests) > 0 {
		build.Module, _, _ = strings.Cut("/"+cfg.Tests[0]+"/", "/src/")
		if build.Module = strings.Trim(build.Module, "/"); len(cfg.Tests) > 1 {
			return nil, cfg.errorf("tests", "with %s, tests names the folder of one module; leave it out to run all", tool)
		}
	}
	return build, nil
}

func javaTestFiles(tree.Tree) func(string) bool { return testpath.InJavaFolder }

// javaLayout reads a tree with no build tool by the usual names of its folders.
func javaLayout(t tree.Tree, cfg *config) (*bench.JavaLayout, error) {
	first := func(dirs ...string) []string {
		for _, dir := range dirs {
			if len(t.Sub(dir)) > 0 {
				return []string{dir}
			}
		}
		return nil
	}
	l := &bench.JavaLayout{
		Sources: first("src/main/java", "src/java", "src/main", "source", "src"), TestSources: cfg.Tests,
		Classes: "target/classes", TestClasses: "target/test-classes",
	}
	if len(l.TestSources) == 0 {
		l.TestSources = first("src/test/java", "src/test", "test", "tests")
	}
	for _, file := range t.Paths() {
		if name := path.Base(file); cfg.Runner == "" && (name == "pom.xml" || slices.Contains(gradleFiles, name)) {
			return nil, fmt.Errorf("%s has no build file at its top, but there is %s; name that folder, or set source to it in %s", path.Dir(cfg.file), file, configName)
		}
		if path.Ext(file) == ".jar" {
			l.ClassPath = append(l.ClassPath, file)
		}
	}
	if l.Sources == nil || l.TestSources == nil || strings.HasPrefix(l.TestSources[0]+"/", l.Sources[0]+"/") {
		return nil, fmt.Errorf("%s has no pom.xml or build.gradle, nor separate folders for source and tests, such as src and test; "+
			"add a build file, or name the folder of tests with tests = [...] in %s", path.Dir(cfg.file), configName)
	}
	l.Resources = slices.Concat(l.Sources, first("src/main/resources"))
	l.TestResources = slices.Concat(l.TestSources, first("src/test/resources"))
	return l, nil
}

var (
	jdkRuntime = regexp.MustCompile(`^(?i:(?:open)?jdk|java)?[ -]?(?:1\.)?([7-9]|[1-9]\d)(\.\d+)*$`)
	// pinnedJDK reads .java-version, .sdkmanrc and .tool-versions.
	pinnedJDK = regexp.MustCompile(`(?m)^(?:java\s*[= ]\s*)?(?:[a-z][\w-]*-)?(?:1\.)?([7-9]|[1-9]\d)\b`)
	xmlRemark = regexp.MustCompile(`(?s)<!--.*?-->|(?m:^\s*//.*?$)`)
	javaLevel = regexp.MustCompile(`(?:<(?:maven\.compiler\.)?(?:source|target|release)>|<(?:java|jdk)[.-]?[vV]ersion>|` +
		`(?:source|target)Compatibility\s*=?\s*(?:JavaVersion\.VERSION_)?["']?|JavaLanguageVersion\.of\(|jvmToolchain\(|release(?:\.set\(|\s*=))` +
		`\s*(?:1[._])?(\d{1,2})\b`)
)

// jdks returns the versions to try: the one that is named, or else the first long-term
// release that knows the project's language level, and then a later one.
func jdks(t tree.Tree, cfg *config) ([]string, error) {
	if cfg.Runtime != "" {
		m := jdkRuntime.FindStringSubmatch(cfg.Runtime)
		if m == nil {
			return nil, cfg.errorf("runtime", `runtime %q is no JDK from 7 on; write a version such as "17"`, cfg.Runtime)
		}
		return []string{m[1]}, nil
	}
	for _, name := range []string{".java-version", ".sdkmanrc", ".tool-versions"} {
		if m := pinnedJDK.FindStringSubmatch(text.Decode(t[name].Data)); m != nil {
			return []string{m[1]}, nil
		}
	}
	level, release := 0, false
	for file, f := range t {
		if name := path.Base(file); (name == "pom.xml" || slices.Contains(gradleFiles, name)) && !strings.Contains("/"+file, "/src/") {
			for _, m := range javaLevel.FindAllStringSubmatch(xmlRemark.ReplaceAllString(text.Decode(f.Data), ""), -1) {
				n, _ := strconv.Atoi(m[1])
				level, release = max(level, n), release || strings.Contains(m[0], "release")
			}
		}
	}
	switch {
	case level == 0:
		return []string{"17"}, nil
	case level <= 8 && !release: // JDK 8 has no --release.
		return []string{"8", "17"}, nil
	case level <= 11:
		return []string{"11", "17"}, nil
	case level <= 17:
		return []string{"17"}, nil
	case level <= 21:
		return []string{"21"}, nil
	}
	return []string{strconv.Itoa(max(level, 25))}, nil
}

var (
	javaPackage = regexp.MustCompile(`(?m)^\s*package\s+([\w.]+)\s*;?`)
	// junitName matches "method(pkg.Class)", as JUnit 4 prints a test.
	junitName = regexp.MustCompile(`^([^(]+)\(([\w.$]*[A-Z][\w$]*)\)$`)
)

// javaTestID takes a test as Maven, Gradle, JUnit or a file's path spells it, with or
// without its package, and returns "pkg.Class::method".
func javaTestID(t tree.Tree, cfg *config, name string) (string, error) {
	classes := map[string]string{}
	for file, f := range t {
		if ext := path.Ext(file); ext == ".java" || ext == ".kt" || ext == ".groovy" {
			class := strings.TrimSuffix(path.Base(file), ext)
			if m := javaPackage.FindSubmatch(f.Data); m != nil {
				class = string(m[1]) + "." + class
			}
			classes[file] = class
		}
	}
	spelled := name
	if m := junitName.FindStringSubmatch(name); m != nil && !strings.ContainsAny(m[1], ".#:>") {
		spelled = m[2] + "::" + m[1]
	}
	owner, method := spelled, ""
	if i := strings.IndexAny(spelled, "#:>"); i >= 0 {
		owner, method = strings.TrimSpace(spelled[:i]), strings.TrimLeft(spelled[i:], "#:> ")
	}
	found := findClasses(classes, owner)
	if i := strings.LastIndex(strings.Split(owner, "[")[0], "."); len(found) == 0 && method == "" && i > 0 {
		found, method = findClasses(classes, owner[:i]), owner[i+1:]
	}
	if len(found) > 1 {
		return "", cfg.errorf("failing", "failing: %q can mean %s; give its package", name, strings.Join(found, " or "))
	}
	if len(found) == 0 {
		return "", cfg.errorf("failing", `failing: the project has no class for %q; write "pkg.Class::method"%s`,
			name, text.Suggest(owner, slices.Sorted(maps.Values(classes))))
	}
	if before, after, ok := strings.Cut(method, "("); ok && !strings.Contains(before, "[") {
		_, rest, _ := strings.Cut(after, ")")
		method = before + rest
	}
	return strings.TrimSuffix(found[0]+"::"+method, "::"), nil
}

// findClasses returns the classes, given by their files, that a name or a path can stand for.
func findClasses(classes map[string]string, name string) []string {
	outer, _, _ := strings.Cut(name, "$")
	var found []string
	for file, class := range classes {
		if class == outer {
			return []string{name}
		}
		if file == outer || strings.HasSuffix(class, "."+outer) {
			found = append(found, class+name[len(outer):])
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
