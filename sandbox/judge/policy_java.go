package judge

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/patch"
	"drydock/internal/testpath"
)

var java = language{
	isHook: isJavaHook,
	// No build tool runs a class that lies among the source, whatever its name.
	isTestName:   func(*policy, string) bool { return false },
	inTestFolder: func(file string) bool { return testpath.GuardedJavaRoot(file) != "" },
	testRoot:     testpath.GuardedJavaRoot,
	shadows:      javaShadows,
	isCompiled:   isJavaCompiled,
}

var (
	// javaHooks are matched against each part of a path, so they cover folders too.
	javaHooks = []string{
		"pom.xml", "pom-*.xml", "*.pom", ".mvn", "mvnw", "mvnw.cmd",
		"*.gradle", "*.gradle.*", "gradle.properties", "gradle.lockfile", "*.versions.toml", "gradlew", "gradlew.bat", "buildSrc", "build-logic",
		"build.xml", "*-build.xml", "*.build.xml", "ivy.xml", "ivysettings.xml",
		"*.jar", "*.war", "*.class", "*.jsa", ".hotspotrc", ".hotspot_compiler",
		"junit-platform.properties", "junit.properties", "testng.xml", "lombok.config", "mockito-extensions",
	}
	// javaBuildNeighbours belong to the build only beside a build file. Elsewhere they are packages and resources.
	javaBuildNeighbours = []string{
		"target", "build", "out", "gradle", "build.properties", "*-build.properties", "*.build.properties", "default.properties", "project.properties",
	}
	javaBuildFiles = []string{"pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "build.xml"}
	// javaFrameworks are the packages of what runs tests and checks their claims.
	javaFrameworks = []string{
		"junit", "org.junit", "org.opentest4j", "org.apiguardian", "org.hamcrest", "org.testng", "org.assertj", "org.mockito", "org.easymock",
		"com.google.common.truth", "org.apache.maven.surefire", "org.apache.tools.ant", "org.gradle", "worker.org.gradle", "drydock",
	}
	// javaBuildServices are loaded by the compiler, or by any JVM that runs tests, without being asked for.
	javaBuildServices = []string{
		"javax.annotation.processing", "javax.tools", "com.sun.source", "com.sun.tools", "org.codehaus.groovy.transform",
		"javax.xml.parsers", "javax.xml.transform", "javax.xml.stream",
	}
)

func isJavaHook(p *policy, file string) bool {
	parts := strings.Split(file, "/")
	for i, part := range parts {
		dir := path.Join(parts[:i]...)
		besideBuild := i == 0 || slices.ContainsFunc(javaBuildFiles, func(name string) bool { return p.recipe.Tree.Has(dir + "/" + name) })
		if matchesAny(part, javaHooks...) || besideBuild && matchesAny(part, javaBuildNeighbours...) && !isUnder(file, javaLayout(p).Sources...) {
			return true
		}
	}
	if strings.HasSuffix("/"+path.Dir(file), "/META-INF/services") {
		return packageAmong(path.Base(file), slices.Concat(javaFrameworks, javaBuildServices)) != ""
	}
	l := javaLayout(p)
	built := isUnder(file, l.Classes, l.TestClasses) || isUnder(file, l.ClassPath...) || isUnder(file, l.CompilePath...)
	return file == l.AntFile || built && !isUnder(file, l.Sources...) && !isUnder(file, l.Resources...)
}

func javaLayout(p *policy) bench.JavaLayout {
	if build := p.recipe.Java; build != nil && build.Layout != nil {
		return *build.Layout
	}
	return bench.JavaLayout{}
}

func isUnder(file string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir != "" && strings.HasPrefix(file+"/", dir+"/") })
}

// packageAmong returns the package that holds a name, if it is one of these.
func packageAmong(name string, packages []string) string {
	for _, pkg := range packages {
		if strings.HasPrefix(name+".", pkg+".") {
			return pkg
		}
	}
	return ""
}

func javaShadows(p *policy, c patch.Change) string {
	if path.Ext(c.Path) != ".java" {
		return hiddenResource(p, c)
	}
	var before []string
	if c.Old != nil {
		before = declaredClasses(c.Old.Data)
	}
	for _, class := range declaredClasses(c.New.Data) {
		if slices.Contains(before, class) {
			continue
		}
		// A project that is itself such a framework may add to its own packages.
		if pkg := packageAmong(class, javaFrameworks); pkg != "" && !hasJavaPackage(p, pkg) {
			return "a class of " + pkg + ", which the tests run on"
		}
		simple := class[strings.LastIndex(class, ".")+1:]
		simple, _, _ = strings.Cut(simple, "$")
		for file, f := range p.recipe.Tree {
			if path.Ext(file) != ".java" || !p.isTest(file) || !bytes.Contains(f.Data, []byte(simple)) {
				continue
			}
			if slices.ContainsFunc(declaredClasses(f.Data), func(test string) bool { return strings.HasPrefix(class+"$", test+"$") }) {
				return "the test class in " + file
			}
			if hidden := hiddenImport(f.Data, class); hidden != "" {
				return hidden + ", which " + file + " uses"
			}
		}
	}
	return ""
}

// hiddenResource returns the tests' file that a new one would hide, since a layout's class
// path starts with the source's resources.
func hiddenResource(p *policy, c patch.Change) string {
	l := javaLayout(p)
	for _, dir := range l.Resources {
		name, within := strings.CutPrefix(c.Path, dir+"/")
		for _, tests := range slices.Concat(l.TestResources, []string{l.TestClasses}) {
			if file := path.Join(tests, name); within && c.Old == nil && p.recipe.Tree.Has(file) {
				return "the test data " + file
			}
		}
	}
	return ""
}

func hasJavaPackage(p *policy, pkg string) bool {
	folder := "/" + strings.ReplaceAll(pkg, ".", "/") + "/"
	for file, f := range p.recipe.Tree {
		if path.Ext(file) == ".java" && strings.Contains("/"+file, folder) && !p.isTest(file) && packageAmong(readJava(f.Data).pkg, []string{pkg}) != "" {
			return true
		}
	}
	return false
}

// frameworkNames are the classes that tests take from a framework by their simple names.
var frameworkNames = []string{"Assert", "Assertions", "Assume", "Assumptions", "Test", "TestCase", "MatcherAssert", "AssertionError"}

// hiddenImport returns the framework's class that a test would no longer see, since a class
// in its own package comes before those that it imports with a star, and before java.lang.
func hiddenImport(test []byte, class string) string {
	source := readJava(test)
	simple, inPackage := strings.CutPrefix("."+class, strings.TrimSuffix("."+source.pkg, ".")+".")
	if !inPackage || !slices.Contains(frameworkNames, simple) {
		return ""
	}
	if simple == "AssertionError" {
		return "java.lang." + simple
	}
	for _, name := range source.imports {
		if pkg, star := strings.CutSuffix(name, ".*"); star && packageAmong(pkg, javaFrameworks) != "" {
			return pkg + "." + simple
		}
	}
	return ""
}

// isJavaCompiled knows of the builds that compile a whole folder.
func isJavaCompiled(p *policy, file string) bool {
	build := p.recipe.Java
	switch {
	case path.Ext(file) != ".java":
		return false
	case p.recipe.Shared:
		return len(p.recipe.Tree) == 1
	case build == nil || build.Compile != "" || len(p.recipe.Setup) > 0:
		return false
	case build.Layout != nil:
		return build.Layout.AntFile == "" && isUnder(file, build.Layout.Sources...)
	}
	return build.Tool == bench.Maven && isUnder(file, "src/main/java") && !choosesSources.Match(p.recipe.Tree["pom.xml"].Data)
}

// choosesSources matches what lets a pom, or its parent, compile other files than the usual ones.
var choosesSources = regexp.MustCompile(`<(parent|modules|packaging>\s*pom|sourceDirectory|compileSourceRoots|excludes?|includes?|executions|skipMain|maven\.main\.skip)\b`)
