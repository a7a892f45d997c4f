package lock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"drydock/bench"
	"drydock/internal/store"
)

const (
	partPrefix = ".lock-part-"
	// mergeShare bounds the time that goes into rewriting a lock as it grows: one part in so many.
	mergeShare = 50
)

// Journal keeps the lock of a folder that several processes may add to. Each bug is
// first written to a file of its own, so that a process that is killed loses none.
type Journal struct {
	dir  string
	mu   sync.Mutex
	next time.Time
}

// NewJournal returns the journal of the lock in dir.
func NewJournal(dir string) *Journal { return &Journal{dir: dir} }

// Add records the bugs of a lock.
func (j *Journal) Add(ctx context.Context, f *File) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, bug := range f.bugs {
		var part File
		part.Add(bug, f.Layers(bug))
		if err := part.Write(filepath.Join(j.dir, partPrefix+bench.FileName(bug.ID))); err != nil {
			return err
		}
	}
	if time.Now().Before(j.next) {
		return nil
	}
	return j.merge(ctx)
}

// Flush brings the lock up to date, also with what other processes have added.
func (j *Journal) Flush(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.merge(ctx)
}

func (j *Journal) merge(ctx context.Context) error {
	start := time.Now()
	defer func() { j.next = start.Add(mergeShare * time.Since(start)) }()
	unlock, err := store.Lock(ctx, filepath.Join(j.dir, ".lock-guard"))
	if err != nil {
		return err
	}
	defer unlock()
	entries, err := os.ReadDir(j.dir)
	if err != nil {
		return err
	}
	path := filepath.Join(j.dir, Name)
	whole, err := Read(path)
	changed := errors.Is(err, fs.ErrNotExist)
	if changed {
		whole = &File{}
	} else if err != nil {
		return err
	}
	var merged []string
	for _, entry := range entries {
		if name := filepath.Join(j.dir, entry.Name()); strings.HasPrefix(entry.Name(), partPrefix) {
			part, err := Read(name)
			if err != nil {
				return err
			}
			whole.Merge(part)
			merged, changed = append(merged, name), true
		}
	}
	if !changed {
		return nil
	}
	if err := whole.Write(path); err != nil {
		return err
	}
	for _, name := range merged {
		_ = os.Remove(name) // One that stays is merged again.
	}
	return nil
}
