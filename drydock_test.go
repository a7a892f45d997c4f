package drydock_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock"
)

// TestMain gives the examples, which use the default cache, one that is not the user's.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "drydock-library-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Setenv("XDG_CACHE_HOME", dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func TestAMistakeInTheOptionsShowsBeforeAnyEngineIsAsked(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, opts := range map[string]drydock.Options{
		"choose docker or apptainer": {Sandbox: "chroot"},
		"built elsewhere":            {Sandbox: drydock.Apptainer},
		"there is no lock":           {Lock: missing},
		"there is no bundle":         {Bundle: missing},
		"read the apt sources":       {AptSources: missing},
	} {
		opts.DockerHost = "unix://" + missing
		_, err := drydock.Open(t.Context(), opts)
		if !errors.Is(err, drydock.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a usage error with %q", err, want)
		}
	}
}

func TestTheEngineIsTheOneInTheOptions(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "none.sock")
	_, err := drydock.Open(t.Context(), drydock.Options{DockerHost: "unix://" + socket})
	if err == nil || !strings.Contains(err.Error(), socket) {
		t.Errorf("got %v, want an error that names %s", err, socket)
	}
}
