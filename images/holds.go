package images

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"drydock/internal/store"
)

// holds keep images from being removed by any process with this cache. Each is a shared
// lock on a file, whose time says when the image was last used.
type holds struct {
	dir string
	// share waits for a shared lock on a file.
	share func(context.Context, *flock.Flock) error

	mu   sync.Mutex
	held map[string]*flock.Flock
}

func newHolds(cacheDir string) *holds {
	share := func(ctx context.Context, l *flock.Flock) error {
		_, err := l.TryRLockContext(ctx, 50*time.Millisecond)
		return err
	}
	return &holds{dir: cacheDir, share: share}
}

func holdPath(cacheDir, ref string) string {
	return filepath.Join(cacheDir, "locks", "use-"+strings.TrimPrefix(ref, layerRepository+":"))
}

// add holds the image with this name, which need not exist yet. Where the file system has no
// locks, nothing can be held, and so seize lets nothing be removed.
func (h *holds) add(ctx context.Context, ref string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held[ref] != nil {
		return nil
	}
	path := holdPath(h.dir, ref)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return store.Explain(err)
	}
	l := flock.New(path)
	if err := h.share(ctx, l); err != nil && !store.NoLocks(err) {
		return store.Explain(fmt.Errorf("hold %s: %w", ref, err))
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // Without it, the image is only evicted sooner.
	if h.held == nil {
		h.held = map[string]*flock.Flock{}
	}
	h.held[ref] = l
	return nil
}

func (h *holds) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, l := range h.held {
		_ = l.Close() // Nothing was written.
	}
	h.held = nil
}

// seize keeps others from holding the images, unless one of them is held already.
func seize(cacheDir string, refs []string) (release func(), ok bool) {
	h := &holds{held: map[string]*flock.Flock{}}
	for _, ref := range refs {
		path := holdPath(cacheDir, ref)
		_ = os.MkdirAll(filepath.Dir(path), 0o755) // If it fails, so does the lock.
		h.held[ref] = flock.New(path)
		if ok, _ := h.held[ref].TryLock(); !ok {
			h.release()
			return nil, false
		}
	}
	return h.release, true
}

// lastUsed is the zero time for images that no process with this cache has used.
func lastUsed(cacheDir string, refs []string) (last time.Time) {
	for _, ref := range refs {
		if info, err := os.Stat(holdPath(cacheDir, ref)); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}
