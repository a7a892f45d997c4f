package images

import (
	"slices"
	"testing"

	"drydock/bench"
	"drydock/internal/store"
	"drydock/internal/tree"
)

func TestJavaDependenciesAreKeyedByTheBuildFilesAlone(t *testing.T) {
	key := func(pom, source string) string {
		r := &bench.Recipe{Java: &bench.JavaBuild{Tool: bench.Maven}, Tree: tree.Tree{"a/pom.xml": tree.Text(pom), "a/A.java": tree.Text(source)}}
		steps := javaSteps(Edition, r)
		s := steps[slices.IndexFunc(steps, func(s step) bool { return s.Kind == "packages" })]
		return store.Key(s, s.Files.Digest())
	}
	if key("1", "1") != key("1", "2") {
		t.Error("an edit to the source resolves the dependencies again")
	}
	if key("1", "1") == key("2", "1") {
		t.Error("an edit to a pom does not resolve the dependencies again")
	}
}

func TestTheGradleStepIsToldTheWrappersVersion(t *testing.T) {
	for _, c := range []struct {
		edition            int
		distribution, want string
	}{
		{3, "gradle-8.14.3-bin.zip", "8.14.3"},
		{3, "gradle-9.0-rc-1-all.zip", "9.0"},
		{3, "", ""},
		{2, "gradle-7.6.1-bin.zip", "7"},
		{2, "", "8"},
	} {
		properties := tree.Text("distributionUrl=https\\://example.org/" + c.distribution + "\n")
		r := &bench.Recipe{
			Java: &bench.JavaBuild{Tool: bench.Gradle},
			Tree: tree.Tree{"gradle/wrapper/gradle-wrapper.properties": properties},
		}
		steps := javaSteps(c.edition, r)
		gradle := steps[slices.IndexFunc(steps, func(s step) bool { return s.Kind == "gradle" })]
		if got := gradle.Vars["WANTED"]; got != c.want {
			t.Errorf("edition %d, %q: got %q, want %q", c.edition, c.distribution, got, c.want)
		}
	}
}

func TestJavaCommands(t *testing.T) {
	for _, c := range []struct {
		build bench.JavaBuild
		want  string
	}{
		{bench.JavaBuild{Tool: bench.Maven, Module: "my core"}, "mvn --projects 'my core' --also-make test-compile"},
		{bench.JavaBuild{Tool: bench.Gradle, Module: "a/b"}, "gradle :a:b:testClasses"},
		{bench.JavaBuild{Tool: bench.Gradle, Compile: "cd a && ../gradlew jar;sh ./mvnw -B"}, "cd a && gradle jar;mvn -B"},
		{bench.JavaBuild{Layout: &bench.JavaLayout{AntFile: "b.xml", AntTargets: []string{"-Da=it's", "all"}}}, `ant -f b.xml '-Da=it'\''s' all`},
	} {
		if got := newJavaPlan(&c.build).Compile; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
