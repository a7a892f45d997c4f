// Package bench describes bugs. Its subpackages load them, one a dataset, and
// only read files: whatever must be executed is returned as a Recipe.
package bench

import (
	"context"
	"strings"
)

// The languages that a bug can be in.
const (
	Python = "python"
	Java   = "java"
)

// Bug is one entry of a dataset. Listing bugs is cheap: the source is read only
// by Recipe.
type Bug struct {
	// ID is the full name, such as "bugsinpy:tqdm:1" or "project:cart".
	ID       string
	Language string
	// Problem says why the entry is unusable. Such a bug is listed and counted,
	// but has no Recipe.
	Problem string
	// Report is the bug report, if there is one.
	Report string
	// Facts describe the bug without giving its fix away ("cve", "cwe", "date").
	// They reach results, and "cve" and "cwe" reach prompts.
	Facts map[string]string
	// Dir is the user's own folder, for a project; nothing may be written under it.
	Dir string
	// Root is the folder on this machine that the tree was read from, or "" if it came from elsewhere.
	Root string
	// Revision is the commit of the dataset that lists the bug, where that is known.
	Revision string
	// Size classifies the reference fix as far as the dataset's own files allow.
	// It is nil where there is no fix. Recipe.Size gives the whole class.
	Size func() (Size, error)
	// FullSize is Recipe.Size for a bug whose Recipe needs a Workshop, from those of
	// its sources that are at hand. It is nil for other bugs.
	FullSize func(ctx context.Context) (Size, error)
	// Excerpt returns, for such a bug, a Recipe with only the fix and the files that it
	// changes, or nil if they are not at hand.
	Excerpt func(ctx context.Context) *Recipe
	// Recipe reads the source and says how to build and test it. An error names
	// what is missing and how to get it.
	Recipe func(ctx context.Context, shop Workshop) (*Recipe, error)
}

// FileName spells a bug's ID for use in file names.
func FileName(id string) string {
	return strings.NewReplacer(":", "_", "/", "_", `\`, "_").Replace(id)
}

// Location is a range of suspect lines in the buggy tree, from 1 and inclusive.
// With Insert set, the lines are not wrong but code is missing after line Start
// (0: at the top of the file), and End equals Start.
type Location struct {
	File   string `json:"file"`
	Start  int    `json:"start"`
	End    int    `json:"end"`
	Insert bool   `json:"insert,omitempty"`
}

// Size measures a reference fix. Methods is 0 until the source is at hand.
type Size struct {
	Files   int `json:"files"`
	Hunks   int `json:"hunks"`
	Lines   int `json:"lines"`
	Methods int `json:"methods,omitempty"`
}
