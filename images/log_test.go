package images

import (
	"path/filepath"
	"strings"
	"testing"

	"drydock/sandbox/docker"
)

func TestAJavaTestThatNeedsTheFixToCompileGetsAdvice(t *testing.T) {
	for output, advised := range map[string]bool{
		"[ERROR] /work/core/src/test/java/KitTest.java:[29,65] cannot find symbol": true,
		"/work/src/test/java/KitTest.java:29: error: cannot find symbol":           true,
		"[ERROR] /work/core/src/main/java/Kit.java:[29,65] cannot find symbol":     false,
	} {
		section, err := buildLog(filepath.Join(t.TempDir(), "log")).section("the tree")
		if err != nil {
			t.Fatal(err)
		}
		_, _ = section.WriteString("...\n" + output + "\n")
		message := section.explain(&docker.StepError{}).Error()
		if strings.Contains(message, "must compile without the fix") != advised || !strings.Contains(message, "the tree: "+output) {
			t.Errorf("for %s: %s", output, message)
		}
		_ = section.Close()
	}
}
