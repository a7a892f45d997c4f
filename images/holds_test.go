package images

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"drydock/bench"
)

func TestAHeldImageCannotBeSeizedUntilItIsReleased(t *testing.T) {
	h, refs := newHolds(t.TempDir()), []string{layerRepository + ":bug-1"}
	if err := h.add(t.Context(), refs[0]); err != nil {
		t.Fatal(err)
	}
	if _, ok := seize(h.dir, refs); ok {
		t.Error("it was seized while it was held")
	}
	h.release()
	release, ok := seize(h.dir, refs)
	if !ok {
		t.Fatal("it could not be seized after its release")
	}
	release()
}

func TestHoldsDoWithoutLocksWhereTheFileSystemHasNone(t *testing.T) {
	for fault, tolerated := range map[error]bool{syscall.ENOLCK: true, syscall.ENOTSUP: true, syscall.EIO: false} {
		h := &holds{dir: t.TempDir(), share: func(context.Context, *flock.Flock) error { return fault }}
		if err := h.add(t.Context(), "bug-1"); (err == nil) != tolerated {
			t.Errorf("with %v: %v", fault, err)
		}
	}
}

func TestABuilderWithNoCacheWritesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := New(nil, nil, Options{}).Prepare(t.Context(), &bench.Bug{ID: "project:kit"})
	if err == nil || !strings.Contains(err.Error(), "Options.CacheDir") {
		t.Errorf("got %v", err)
	}
	if written, _ := os.ReadDir("."); len(written) > 0 {
		t.Errorf("it wrote %v", written)
	}
}
