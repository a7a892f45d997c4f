package project

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/internal/tree"
)

func javaTree(files ...string) tree.Tree {
	t := tree.Tree{
		"src/main/java/a/Cart.java":     tree.Text("package a;\n"),
		"src/test/java/a/CartTest.java": tree.Text("package a;\n"),
		"src/test/java/a/Twin.java":     tree.Text("package a;\n"),
		"src/test/java/b/Twin.java":     tree.Text("package b;\n"),
	}
	for i := 0; i < len(files); i += 2 {
		t[files[i]] = tree.Text(files[i+1])
	}
	return t
}

func TestJavaChoosesItsJDK(t *testing.T) {
	for _, c := range [][3]string{
		{"pom.xml", "<project/>", "17"},
		{"pom.xml", "<source>1.6</source><!-- <source>21</source> -->", "8 17"},
		{"pom.xml", "<maven.compiler.release>8</maven.compiler.release>", "11 17"},
		{"pom.xml", "<source>${java.version}</source><java.version> 21 </java.version>", "21"},
		{"build.gradle", "sourceCompatibility = JavaVersion.VERSION_1_8", "8 17"},
		{"build.gradle", "// sourceCompatibility = 21\nsourceCompatibility = '11'", "11 17"},
		{"build.gradle.kts", "languageVersion.set(JavaLanguageVersion.of(14))", "17"},
		{".java-version", "temurin64-11.0.2\r\n", "11"},
		{".sdkmanrc", "maven=3.9.9\njava=21.0.2-tem\n", "21"},
		{".tool-versions", "nodejs 20.1.0\njava zulu-8.76\n", "8"},
	} {
		got, err := jdks(javaTree(c[0], c[1]), &config{})
		if err != nil || strings.Join(got, " ") != c[2] {
			t.Errorf("%q: got %v, %v", c, got, err)
		}
	}
}

func TestJavaTestNames(t *testing.T) {
	for name, want := range map[string]string{
		"a.CartTest::adds": "a.CartTest::adds", "CartTest#adds": "a.CartTest::adds", "a.CartTest.adds": "a.CartTest::adds",
		"adds(a.CartTest)": "a.CartTest::adds", "CartTest > adds()": "a.CartTest::adds", "CartTest": "a.CartTest",
		"src/test/java/a/CartTest.java::adds": "a.CartTest::adds", "CartTest$Empty#adds(int)[1]": "a.CartTest$Empty::adds[1]",
		"CartTest.adds[1.5 (m)]": "a.CartTest::adds[1.5 (m)]", "CartTest.adds(String)": "a.CartTest::adds", "b.Twin": "b.Twin",
	} {
		if got, err := javaTestID(javaTree(), &config{}, name); got != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestJavaBuilds(t *testing.T) {
	sources, tests := []string{"src/main/java"}, []string{"src/test/java"}
	for _, c := range []struct {
		tree tree.Tree
		cfg  config
		want bench.JavaBuild
	}{
		{javaTree("pom.xml", "", "build.gradle", ""), config{}, bench.JavaBuild{Tool: bench.Maven}},
		{javaTree("pom.xml", "", "build.gradle", ""), config{Runner: "gradle"}, bench.JavaBuild{Tool: bench.Gradle}},
		{javaTree("pom.xml", "", "core/src/test/A.java", ""), config{Tests: []string{"core/src/test"}}, bench.JavaBuild{Tool: bench.Maven, Module: "core"}},
		{javaTree("lib/a.jar", ""), config{}, bench.JavaBuild{Layout: &bench.JavaLayout{
			Sources: sources, Resources: sources, TestSources: tests, TestResources: tests,
			Classes: "target/classes", TestClasses: "target/test-classes", ClassPath: []string{"lib/a.jar"},
		}}},
	} {
		got, err := javaBuild(c.tree, &c.cfg)
		if diff := cmp.Diff(&c.want, got); err != nil || diff != "" {
			t.Errorf("%+v: %v\n%s", c.cfg, err, diff)
		}
	}
}

func TestJavaMistakesAreExplained(t *testing.T) {
	maven := javaTree("pom.xml", "")
	for _, c := range []struct {
		tree tree.Tree
		cfg  config
		want string
	}{
		{maven, config{Runtime: "3.9"}, "no JDK"},
		{maven, config{Runner: "gradle"}, "no build file for it"},
		{maven, config{Requirements: []string{"x"}}, "is for Python"},
		{maven, config{Failing: []string{"Twin#x"}}, "a.Twin or b.Twin"},
		{maven, config{Failing: []string{"a.CratTest::x"}}, `a.CartTest`},
		{javaTree("app/pom.xml", ""), config{}, "there is app/pom.xml"},
		{tree.Tree{"A.java": tree.Text("")}, config{}, "add a build file"},
	} {
		if _, err := javaRecipe(c.tree, &c.cfg); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
