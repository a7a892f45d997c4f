package defects4j

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/internal/tree"
)

func output() tree.Tree {
	out := tree.Tree{}
	for name, content := range map[string]string{
		"properties": "#a comment\nd4j.dir.src.classes=src/\nd4j.dir.src.tests=test\n",
		"classpath":  ".jars/junit.jar\nout/test\nout/main\n.jars/junit.jar\nout/empty\n",
		"tests":      "p.ZTest\np.ATest",
		"javac": "Compilation arguments:\n'-d'\n'/work/out/main'\n'-sourcepath'\n'/work/src:/work/gen'\n'-source'\n'1.6'\n'-encoding'\n'latin1'\n" +
			"Files to be compiled:\n    /work/src/p/A.java\n    /work/src/p/package-info.java\n    /work/gen/G.java\n" +
			"Compilation arguments:\n'-d'\n'/work/tool'\n'-sourcepath'\n'/work/tools'\n'-source'\n'11'\n" +
			"Compilation arguments:\n'-d'\n'/work/out/test/'\n'-source'\n'7'\nFile to be compiled:\n    /work/test/p/ATest.java\n",

		"tree/.jars/junit.jar": "", "tree/src/p/A.java": "", "tree/src/p/package-info.java": "", "tree/src/p/Old.java": "", "tree/test/p/ATest.java": "",
		"built/out/main/p/A.class": "", "built/out/test/p/ATest.class": "", "built/gen/G.java": "",

		"tree/src/p/copied.txt": "1", "built/out/main/p/copied.txt": "1", "tree/src/p/left.html": "",
		"tree/data/in.csv": "2", "built/out/test/in.csv": "2",
		"tree/filtered/version.txt": "@V@", "built/out/main/version.txt": "1.0",
		"tree/docs/LICENSE": "3", "built/out/main/LICENSE": "3", "tree/docs/guide.md": "",
	} {
		out[name] = tree.Text(content)
	}
	return out
}

func TestAssemble(t *testing.T) {
	files, layout, err := assemble(output(), antBuild{file: "build.xml"})
	must(t, err)
	want := &bench.JavaLayout{
		Sources: []string{"src", "gen"}, Resources: []string{"src"}, Classes: "out/main",
		TestSources: []string{"test"}, TestResources: []string{"data"}, TestClasses: "out/test",
		ClassPath: []string{".jars/junit.jar"}, Include: []string{"p.ATest", "p.ZTest"}, Level: "7", Encoding: "latin1",
	}
	if diff := cmp.Diff(want, layout); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(tree.Tree{"main/LICENSE": tree.Text("3"), "main/version.txt": tree.Text("1.0")}, files.Sub("out")); diff != "" {
		t.Error(diff)
	}
	if files.Has("src/p/Old.java") || !files.Has("src/p/package-info.java") || !files.Has("gen/G.java") {
		t.Errorf("the tree has %v", files.Paths())
	}
}

func TestAssembleWithAnAntFile(t *testing.T) {
	out := output()
	out["ant"] = tree.Text("compile-tests\n")
	files, layout, err := assemble(out, antBuild{"sub/build.xml", []string{"-Da=b"}})
	must(t, err)
	if layout.AntFile != "sub/build.xml" || !cmp.Equal(layout.AntTargets, []string{"-Da=b", "compile-tests"}) || !files.Has("src/p/Old.java") {
		t.Errorf("%+v in %v", layout, files.Paths())
	}
}

func TestSourceThatIsCompiledAgainWithTheTestsIsNoTest(t *testing.T) {
	out := output()
	out["javac"] = tree.Text(string(out["javac"].Data) + "Compilation arguments:\n'-d'\n'/work/out/test'\n'-sourcepath'\n'/work/src'\n")
	out["built/out/test/p/A.class"], out["built/out/test/p/Old.class"] = tree.Text(""), tree.Text("")
	_, layout, err := assemble(out, antBuild{})
	must(t, err)
	if layout.Classes != "out/main" || !cmp.Equal(layout.TestSources, []string{"test", "src"}) {
		t.Errorf("got %+v", layout)
	}
	if diff := cmp.Diff([]string{"test", "data"}, (&bench.JavaBuild{Layout: layout}).Tests().Roots); diff != "" {
		t.Error(diff)
	}
}

func TestAssembleNamesWhatIsMissing(t *testing.T) {
	for name, want := range map[string]string{"built/out/test/p/ATest.class": "d4j.dir.src.tests", "properties": "d4j.dir.src.classes", "tests": "no test class"} {
		out := output()
		delete(out, name)
		_, _, err := assemble(out, antBuild{})
		mentions(t, err, want)
	}
}
