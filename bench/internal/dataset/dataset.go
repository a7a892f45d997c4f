// Package dataset is the contract between the catalog and the loaders. A loader
// lists its bugs; the catalog does all the selecting, from their IDs.
package dataset

import (
	"context"
	"os"
	"slices"
	"strconv"

	"drydock/bench"
	"drydock/internal/gitcache"
)

// Source is what a loader reads from.
type Source struct {
	// Dir is the absolute path of the dataset's folder, which must not be written to.
	Dir string
	// Repos holds the mirrors of the subjects' repositories.
	Repos *gitcache.Cache
	// CacheDir is Drydock's cache.
	CacheDir string
	// Data has every path that the user gave, for a dataset in several parts.
	Data map[string]string
}

// Listing is the whole of a dataset. Making one is cheap: it reads no repository.
type Listing struct {
	// Entries are in the dataset's natural order. An ID is the dataset's name and
	// one or more segments, joined by ":". Any leading part of it selects the bug,
	// and a last segment that is a number can be selected by ranges.
	Entries []Entry
	// Sets name groups of IDs: the key "1.2" is selected as "defects4j:1.2", and
	// narrowed as "defects4j:1.2:Lang". Retired entries may be among them.
	Sets map[string][]string
	// Notes are told to the user once when bugs of the dataset are selected.
	Notes []string
}

// Entry is one bug of a Listing.
type Entry struct {
	// Bug has at least its ID.
	Bug *bench.Bug
	// Retired says why the dataset withdrew the bug, as in "deprecated in 3.0: ...".
	// Such a bug is never selected: naming it alone is an error, and a set or range
	// that covers it gives a note.
	Retired string
	// Aliases are other full spellings of the ID, such as "vul4j:80-S".
	Aliases []string
	// Fetch downloads what Bug.Recipe would, for offline work. It may be nil.
	Fetch func(ctx context.Context) error
}

// Numbered returns, in order, the entries of dir whose names are numbers. A folder
// that cannot be read has none.
func Numbered(dir string) []int {
	entries, _ := os.ReadDir(dir)
	var numbers []int
	for _, e := range entries {
		if n, err := strconv.Atoi(e.Name()); err == nil && n >= 0 && strconv.Itoa(n) == e.Name() {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}
