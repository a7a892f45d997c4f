package store

import (
	"fmt"

	"github.com/docker/go-units"
)

// The free space below which work is not begun, as it would soon fail.
const (
	LeastForRun    = 256 << 10
	LeastForCache  = 32 << 20
	LeastForImages = 256 << 20
)

// NeedSpace returns ErrDiskFull unless dir has so many bytes free. It passes where the free
// space cannot be told: a write will then show it.
func NeedSpace(dir, purpose string, least uint64) error {
	free, err := Free(dir)
	if err != nil || free >= least {
		return nil
	}
	return fmt.Errorf("%w: %s has %s free for %s, and needs at least %s; free some space and try again",
		ErrDiskFull, dir, units.BytesSize(float64(free)), purpose, units.BytesSize(float64(least)))
}

// CheckCache makes the cache folder, and returns an error unless it can be written to and has room.
func CheckCache(dir string) error {
	if err := NeedSpace(dir, "the cache", LeastForCache); err != nil {
		return err
	}
	if err := CheckWritable(dir); err != nil {
		return fmt.Errorf("cannot write to the cache (%w); name another folder in DRYDOCK_CACHE_DIR", err)
	}
	return nil
}
