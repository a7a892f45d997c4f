//go:build integration && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"drydock/images/bundle"
	"drydock/sandbox/apptainer"
	"drydock/sandbox/sandboxtest"
)

// TestApptainerConforms runs as whoever runs the tests. The others here run as an ordinary user.
func TestApptainerConforms(t *testing.T) {
	b, err := bundle.Open(t.Context(), filepath.Join(thePack(t), "bundle"))
	must(t, err)
	defer b.Close()
	rt, err := apptainer.Open(t.Context(), apptainer.Options{Dir: t.TempDir(), Find: func(ctx context.Context, bug string) (image apptainer.Image, err error) {
		if b.Entry(bug) == nil {
			return image, errors.New("no such image")
		}
		packed, err := b.Entry(bug).Image(ctx)
		must(t, err)
		image.Env = packed.Config.Config.Env
		for n, id := range packed.Config.RootFS.DiffIDs {
			image.Layers = append(image.Layers, apptainer.Layer{DiffID: id, Open: func() (io.ReadCloser, error) { return packed.Layer(ctx, n) }})
		}
		return image, nil
	}})
	must(t, err)
	sandboxtest.Run(t, rt, carts[0])
	must(t, rt.Close())
}

func TestApptainerContainsPythonPatches(t *testing.T) { pythonContainment(newVisitor(t, nil)) }
func TestApptainerContainsAWorkspace(t *testing.T)    { workspaceContainment(newVisitor(t, nil)) }
func TestApptainerSeesPythonCheats(t *testing.T)      { pythonCheats(newVisitor(t, nil)) }
func TestApptainerContainsJavaPatches(t *testing.T)   { javaContainment(newVisitor(t, nil)) }
func TestApptainerScreensPython(t *testing.T)         { pythonScreening(newVisitor(t, nil)) }
func TestApptainerScreensJava(t *testing.T)           { javaScreening(newVisitor(t, nil)) }

// TestApptainerNeverRunsWithLessIsolation wraps it as a site might, and has the run stop.
func TestApptainerNeverRunsWithLessIsolation(t *testing.T) {
	u := newVisitor(t, nil)
	program, err := exec.LookPath("apptainer")
	must(t, err)
	for want, change := range map[string]string{
		"no PID namespace":             `--no-init) set -- "$@" --no-pid ;; --containall) set -- "$@" --contain --ipc ;;`,
		"shares the host's net":        `--net | --network | none) ;;`,
		"mounts /mnt in every contain": `exec) set -- "$@" exec --bind ` + u.dir + `:/mnt ;;`,
	} {
		wrapper := u.path(u.write("wrapper", fmt.Sprintf("#!/bin/sh\nfor word; do shift; case $word in %s *) set -- \"$@\" \"$word\" ;; esac; done\nexec %s \"$@\"\n", change, program)))
		must(t, os.Chmod(wrapper, 0o755))
		u.run(1, "doctor", "--apptainer", wrapper).says("could not start an isolated container", want)
	}
	p := u.run(1, "validate", carts[0], "--patch", "gold", "--no-cache", "--apptainer", u.path("wrapper")).says("could not start an isolated container")
	if strings.Contains(p.stdout.String(), "plausible") {
		t.Errorf("there is a verdict: %s", p)
	}
}

func TestShellUnderApptainer(t *testing.T) {
	newVisitor(t, nil).run(1, "shell", carts[0], "--", "drydock-test").says("0 passed, 1 failed")
}
