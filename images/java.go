package images

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/internal/tree"
)

// jdkVersion matches "8", "1.8" and "11.0.30". Its groups are the version as conda-forge
// spells it, and the major version.
var jdkVersion = regexp.MustCompile(`^(?:1\.)?(([7-9]|[1-9]\d)(?:\.\d+)*)$`)

func (w *work) jdk(ctx context.Context, version string) (image, error) {
	if !jdkVersion.MatchString(version) {
		return image{}, &buildError{message: fmt.Sprintf("JDK %q is not supported; give a version from 7 on, such as 17", version)}
	}
	python, err := w.python(ctx, runnerPython)
	if err != nil {
		return image{}, err
	}
	s := jdkStep(version, "/opt/jdk")
	s.Env["JAVA_HOME"], s.Env["PATH"] = "/opt/jdk", "/opt/jdk/bin"
	return w.apply(ctx, python, s)
}

// jdkStep installs a JDK whose home is the given link.
func jdkStep(version, home string) step {
	major := version
	if m := jdkVersion.FindStringSubmatch(version); m != nil {
		version, major = m[1], m[2]
	}
	return step{
		Name: "JDK " + version, Kind: "jdk", Script: "java-jdk.sh", Packages: "jdk" + major,
		Vars: map[string]string{"VERSION": version, "LINK": home},
		Env:  map[string]string{"JAVA" + major + "_HOME": home},
	}
}

// javaSteps lists the layers above the JDK: the tools, the dependencies, and the tree.
func javaSteps(edition int, r *bench.Recipe) []step {
	src := sourcesOf(edition)
	build := r.Java
	if build == nil || build.Tool == "" && build.Layout == nil {
		return nil
	}
	steps := []step{{
		Name: "Maven, Ant and the test kit", Kind: "kit", Script: "java-kit.sh", Packages: "kit",
		Files: javaFiles(src, "kit/", "samples/", "bin/mvn", "bin/ant", "build/kit.py", "build/online.py"),
		Env:   map[string]string{"PATH": "/opt/java/bin"},
	}}
	if build.Tool == bench.Gradle {
		steps = append(steps, step{
			Name: "Gradle", Kind: "gradle", Script: "java-gradle.sh", Packages: "gradle",
			Files: javaFiles(src, "bin/gradle", "init.gradle"), Vars: map[string]string{"WANTED": wantedGradle(edition, r.Tree)},
		})
	}
	if build.ExtraJDK != "" {
		steps = append(steps, jdkStep(build.ExtraJDK, "/opt/jdk-extra"))
	}
	steps = append(steps, systemSteps(r)...)
	plan := jsonFile(newJavaPlan(build))
	if build.Tool != "" {
		files := javaFiles(src, "build/online.py", "build/repositories.py", "build/tools.py")
		files.Mount("tree", buildFiles(r.Tree))
		files["plan.json"] = plan
		steps = append(steps, step{
			Name: "the Java dependencies", Kind: "packages", Script: "java-dependencies.sh", Packages: bench.Java,
			Files: files, Vars: r.Env,
		})
	}
	s := treeStep(r, "java-tree.sh")
	s.Packages, s.Files["plan.json"] = bench.Java, plan
	maps.Copy(s.Files, javaFiles(src, "build/"))
	if edition == 2 {
		s.Files["java/build/java_classfile.py"] = src["runner/drydock_runner/drivers/java_classfile.py"]
	}
	return append(steps, s)
}

// javaFiles returns those files of dockerfiles/java that a step needs, so that no other rebuilds it.
func javaFiles(src sources, prefixes ...string) tree.Tree {
	files := tree.Tree{"record_jars.py": src["steps/record_jars.py"]}
	for name, file := range src.Sub("java") {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			files["java/"+name] = file
		}
	}
	return files
}
