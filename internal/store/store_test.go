package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestWriteReplacesAndLeavesNothingElse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "x.json")
	for want := range 2 {
		got := -1
		if err := errors.Join(WriteJSON(path, want), ReadJSON(path, &got)); err != nil || got != want {
			t.Fatalf("got %d, %v; want %d", got, err, want)
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestLockIsExclusive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := Lock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Lock(ctx, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second lock gave %v", err)
	}
	unlock()
	if unlock, err = Lock(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	unlock()
}

func TestExplainMarksOnlyAFullDisk(t *testing.T) {
	if !errors.Is(Explain(fmt.Errorf("write: %w", syscall.ENOSPC)), ErrDiskFull) || errors.Is(Explain(syscall.EPERM), ErrDiskFull) || Explain(nil) != nil {
		t.Error("the wrong errors are marked")
	}
}

func TestADamagedCacheFileIsAMiss(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "entry")
	if err := WriteCached(path, []byte("derived")); err != nil || string(ReadCached(path)) != "derived" {
		t.Fatalf("got %q, %v", ReadCached(path), err)
	}
	whole, _ := os.ReadFile(path)
	for _, damaged := range [][]byte{nil, whole[:len(whole)-1], append([]byte("D"), whole[1:]...), make([]byte, len(whole))} {
		if err := os.WriteFile(path, damaged, 0o644); err != nil || ReadCached(path) != nil {
			t.Errorf("%q gives %q, %v", damaged, ReadCached(path), err)
		}
	}
}
