package bench

import (
	"slices"
	"strings"
)

// The tools that build a Java tree.
const (
	Maven  = "maven"
	Gradle = "gradle"
)

// JavaBuild says how a Java tree is built and tested: by a Tool, or as a Layout says.
// With neither, the image has just the JDK. Paths are relative to the tree.
type JavaBuild struct {
	// Tool is Maven or Gradle. Sources, class paths and tests are found by watching it.
	Tool string `json:"tool,omitempty"`
	// Compile and Test are shell commands that replace the tool's usual ones for building
	// everything, tests included, and for running the suite. They run at the top of the
	// tree. Wherever they call mvn, gradle or a wrapper, it is the image's own, to which
	// Drydock adds the options for working offline and for choosing tests.
	Compile string `json:"compile,omitempty"`
	Test    string `json:"test,omitempty"`
	// Module is the folder of the module whose tests the usual commands run; by default, all.
	Module string `json:"module,omitempty"`
	// ExtraJDK is a second version to install, such as "11". Commands find it at
	// $JAVA11_HOME, as they find the bug's own under its number.
	ExtraJDK string `json:"extra_jdk,omitempty"`

	Layout *JavaLayout `json:"layout,omitempty"`
}

// JavaLayout spells out a tree whose dependencies are all within it. Its tests run as
// under Ant's junit task without a fork: at the top of the tree, each class in a class
// loader of its own, and with assert statements off.
type JavaLayout struct {
	// Sources and TestSources are the folders that are compiled to Classes and TestClasses.
	// Those two may already hold resources.
	Sources     []string `json:"sources"`
	TestSources []string `json:"test_sources"`
	Classes     string   `json:"classes"`
	TestClasses string   `json:"test_classes"`
	// Resources and TestResources are folders whose files, but for Java source, are copied
	// to Classes and TestClasses.
	Resources     []string `json:"resources,omitempty"`
	TestResources []string `json:"test_resources,omitempty"`
	// ClassPath lists the jars and further folders that source and tests need, in order.
	// If it has no JUnit, JUnit 4 is supplied.
	ClassPath []string `json:"class_path,omitempty"`
	// CompilePath lists jars that the compiler looks in before ClassPath. Tests run without them.
	CompilePath []string `json:"compile_path,omitempty"`
	// Include names the test classes to run, as "pkg.Class"; by default those called Test*,
	// *Test, *Tests or *TestCase that are not abstract. Exclude names those not to run.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Level is javac's -source and -target, such as "1.6"; by default the JDK's own.
	Level string `json:"level,omitempty"`
	// Encoding is that of the source; by default UTF-8.
	Encoding string `json:"encoding,omitempty"`
	// AntFile is a build file whose AntTargets, which may be mixed with -D options, fill
	// Classes and TestClasses offline. Without one, all source is compiled.
	AntFile    string   `json:"ant_file,omitempty"`
	AntTargets []string `json:"ant_targets,omitempty"`
}

// Tests returns the Recipe.Tests for this build. A trigger is "pkg.Class",
// "pkg.Class::method" or "pkg.Class#method". The caller may add to Roots, which need
// not name a folder called src/test.
func (b *JavaBuild) Tests(triggers ...string) Tests {
	tests := Tests{Driver: "build"}
	// The direct run knows of one JDK only.
	if b.ExtraJDK == "" {
		tests.Quick = "junit"
	}
	for _, name := range triggers {
		if class, method, ok := strings.Cut(name, "#"); ok && !strings.Contains(class, "::") {
			name = class + "::" + method
		}
		tests.Triggers = append(tests.Triggers, name)
	}
	if l := b.Layout; l != nil {
		// Source that is compiled again with the tests is still open to patches. The first folder is the tests' own.
		tests.Roots = slices.Concat(l.TestSources, l.TestResources)
		tests.Roots = slices.DeleteFunc(slices.Clone(tests.Roots), func(dir string) bool { return dir != tests.Roots[0] && slices.Contains(l.Sources, dir) })
	}
	return tests
}
