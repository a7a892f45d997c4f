//go:build integration

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// nextGradleChecks runs the build's tools.py, which is its argument, on two scripts that stand in for Gradle.
const nextGradleChecks = `
import os, sys, types
from pathlib import Path

sys.modules["online"] = sys.modules["repositories"] = types.ModuleType("unused")
tools = types.ModuleType("tools")
exec(sys.argv[1], vars(tools))
tools.GRADLE, tools.NEXT_GRADLE, tools.NOTES = Path("/tmp/gradle"), Path("/tmp/gradle-next"), Path("/tmp/notes")
for link, version, script in [
    (tools.GRADLE, "8.11.1", 'echo "* What went wrong:"; echo "$1"; exit 1'),
    (tools.NEXT_GRADLE, "9.3.1", "exit 0"),
]:
    Path("/tmp/gradle-" + version).write_text(script)
    link.symlink_to("gradle-" + version)

def builds(complaint):
    return tools.run_on_fitting_gradle("bash /tmp/gradle '%s'" % complaint, dict(os.environ), [])[0]

assert not builds("Compilation failed")
assert builds("Spring Boot plugin requires Gradle 8.x (8.14 or later) or 9.x. The current version is Gradle 8.11.1")
assert builds("Compilation failed"), "the next Gradle did not stay"
print(tools.NOTES.read_text())
`

func TestJavaBuildThatRefusesItsGradleGetsTheNext(t *testing.T) {
	t.Parallel()
	tools, err := os.ReadFile("../dockerfiles/java/build/tools.py")
	if err != nil {
		t.Fatal(err)
	}
	shell := newUser(t, nil).run(0, "shell", filepath.Join(examples, "ranges"), "--", "python", "-c", nextGradleChecks, string(tools))
	shell.says("Gradle 9.3.1 is used after all, since the build refuses Gradle 8.11.1")
}
