package images

import (
	"cmp"
	"regexp"
	"strings"

	"drydock/bench"
	"drydock/internal/tree"
)

// javaPlan is what the scripts in dockerfiles/java/build read.
type javaPlan struct {
	Tool    string `json:"tool,omitempty"`
	Compile string `json:"compile"`
	Test    string `json:"test,omitempty"`
	// Probes are the commands that do all that Compile and Test do, when the image is built.
	Probes []string          `json:"probes,omitempty"`
	Layout *bench.JavaLayout `json:"layout,omitempty"`
}

// wrapper matches a call of a script that would download its own Maven or Gradle.
var wrapper = regexp.MustCompile(`(^|[\s;&|(])(?:(?:ba)?sh\s+)?(?:[\w.-]+/)*(mvn|gradle)w($|[\s;&|)])`)

func newJavaPlan(build *bench.JavaBuild) javaPlan {
	if build.Tool == "" {
		l := build.Layout
		words := []string{"ant", "-f", "/opt/java/build.xml"}
		if l.AntFile != "" {
			words = append([]string{"ant", "-f", l.AntFile}, l.AntTargets...)
		}
		return javaPlan{Compile: cmp.Or(build.Compile, shellWords(words...)), Layout: l}
	}
	compile, test := usualCommands(build.Tool, build.Module)
	own := func(command string) string { return wrapper.ReplaceAllString(command, "$1$2$3") }
	plan := javaPlan{Tool: build.Tool, Compile: cmp.Or(own(build.Compile), compile), Test: cmp.Or(own(build.Test), test)}
	plan.Probes = []string{plan.Compile, plan.Test}
	if plan.Compile == compile && plan.Test == test {
		plan.Probes = []string{test}
	}
	return plan
}

func usualCommands(tool, module string) (compile, test string) {
	if module == "." {
		module = ""
	}
	if tool == bench.Gradle {
		project := ""
		if module != "" {
			project = ":" + strings.ReplaceAll(module, "/", ":") + ":"
		}
		return shellWords("gradle", project+"testClasses"), shellWords("gradle", project+"test")
	}
	maven := "mvn"
	if module != "" {
		maven = shellWords("mvn", "--projects", module, "--also-make")
	}
	return maven + " test-compile", maven + " test"
}

var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

func shellWords(words ...string) string {
	var quoted []string
	for _, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted = append(quoted, word)
	}
	return strings.Join(quoted, " ")
}

var buildFile = regexp.MustCompile(`(^|/)(pom\.xml|[^/]*\.gradle(\.kts)?|gradle\.(properties|lockfile)|[^/]*\.versions\.toml)$|^(\.mvn|gradle|buildSrc|build-logic)/`)

// buildFiles returns the files that decide a tree's dependencies.
func buildFiles(t tree.Tree) tree.Tree {
	// The step needs a folder, even for a tree whose build is made by its set-up commands.
	files := tree.Tree{".keep": tree.Text("")}
	for name, file := range t {
		if buildFile.MatchString(name) && !strings.Contains(name, "/resources/") {
			files[name] = file
		}
	}
	return files
}

var gradleDistribution = regexp.MustCompile(`(?m)^\s*distributionUrl\s*[=:].*gradle-(\d{1,2}\.[\d.]*)`)

// wantedGradle returns the version that a tree's wrapper asks for, or "" without a wrapper.
// The script of edition 2 takes only a major version, and always needs one.
func wantedGradle(edition int, t tree.Tree) string {
	version := ""
	if m := gradleDistribution.FindSubmatch(t["gradle/wrapper/gradle-wrapper.properties"].Data); m != nil {
		version = strings.TrimRight(string(m[1]), ".")
	}
	if edition <= 2 {
		major, _, _ := strings.Cut(version, ".")
		return cmp.Or(major, "8")
	}
	return version
}
