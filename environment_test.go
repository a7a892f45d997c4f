//go:build integration

package drydock_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"drydock"
	"drydock/sandbox/judge"
)

// heldImages counts the images that some process with the default cache keeps from being removed.
func heldImages(t *testing.T) (held int) {
	t.Helper()
	cache, _ := os.UserCacheDir()
	paths, _ := filepath.Glob(filepath.Join(cache, "drydock", "locks", "use-*"))
	for _, path := range paths {
		l := flock.New(path)
		if free, _ := l.TryLock(); !free {
			held++
		}
		_ = l.Close()
	}
	return held
}

func TestAnEnvironmentOutlivesItsContextAndEndsWithClose(t *testing.T) {
	h, err := drydock.Open(t.Context(), drydock.Options{BaseImage: os.Getenv("DRYDOCK_BASE_IMAGE")})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	bugs, err := h.Select(t.Context(), "examples/cart")
	if err != nil {
		t.Fatal(err)
	}
	request, end := context.WithCancel(t.Context())
	env, err := h.Prepare(request, bugs[0])
	end()
	if err != nil {
		t.Fatal(err)
	}

	if verdict, err := env.Gold(t.Context()); err != nil || verdict.Outcome != judge.Plausible {
		t.Errorf("after its context: %+v, %v", verdict, err)
	}
	if heldImages(t) == 0 {
		t.Error("the image was released with the context")
	}
	if err := errors.Join(env.Close(), env.Close()); err != nil {
		t.Error(err)
	}
	if held := heldImages(t); held != 0 {
		t.Errorf("%d images are still held after Close", held)
	}
	if _, err := env.Gold(t.Context()); !errors.Is(err, drydock.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}
