package images

import (
	"context"
	"fmt"
	"regexp"

	"drydock/bench"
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

func javaSteps(*bench.Recipe) []step { return nil }
