package catalog

import (
	"context"
	"strings"
	"testing"

	"drydock/bench"
)

func packed(context.Context) (bugs []*bench.Bug, _ error) {
	for _, id := range []string{"bugsinpy:tqdm:2", "bugsinpy:tqdm:7", "project:Cart"} {
		bugs = append(bugs, &bench.Bug{ID: id, Recipe: func(context.Context, bench.Workshop) (*bench.Recipe, error) {
			return &bench.Recipe{Notes: []string{"packed"}}, nil
		}})
	}
	return bugs, nil
}

func TestPackedBugsNeedNoDataset(t *testing.T) {
	imported, bundled, both := Options{CacheDir: t.TempDir(), Packed: packed}, options(t), options(t)
	bundled.Packed, bundled.Bundle, both.Packed = packed, "bugs.tar", packed
	for _, c := range []struct {
		opts            Options
		selectors, want string
	}{
		{imported, "bugsinpy project:cart", "bugsinpy:tqdm:2 bugsinpy:tqdm:7 project:Cart"},
		{imported, "tqdm-7", "bugsinpy:tqdm:7"},
		{imported, "tqdm:3", "only the bugs that were imported"},
		{imported, "project:card", `did you mean "project:Cart"`},
		{imported, "defects4j", "Defects4J is not at hand"},
		{bundled, "", "bugsinpy:tqdm:2 bugsinpy:tqdm:7 project:Cart"},
		{bundled, "tqdm:1", "only the bugs in bugs.tar"},
		{bundled, "condefects", "bugs.tar has no bugs of ConDefects"},
		{both, "tqdm:3-7", "bugsinpy:tqdm:3 bugsinpy:tqdm:4 bugsinpy:tqdm:7"},
	} {
		bugs, err := New(c.opts).Select(t.Context(), strings.Fields(c.selectors))
		var ids []string
		for _, bug := range bugs {
			ids = append(ids, bug.ID)
		}
		if got := strings.Join(ids, " "); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q gives %q, %v; want %q", c.selectors, got, err, c.want)
		}
	}

	// The dataset is at hand, but not the mirror.
	bugs, err := New(both).Select(t.Context(), []string{"tqdm:2"})
	if err != nil {
		t.Fatal(err)
	}
	if r, err := bugs[0].Recipe(t.Context(), nil); err != nil || len(r.Notes) != 1 || r.Notes[0] != "packed" {
		t.Errorf("got %v, %v", r, err)
	}
}
