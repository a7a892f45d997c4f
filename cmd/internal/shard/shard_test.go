package shard

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	if s, err := Parse("2/8"); err != nil || s != (Shard{2, 8}) || s.String() != "2/8" {
		t.Errorf("got %v, %v", s, err)
	}
	for text, want := range map[string]string{
		"0/4": "from 1 to 4", "5/4": "no shard 5", "-1/4": "no shard -1", "1/0": "not 0", "1/99999": "not 99999",
		"3": "not I/N", "/4": "not I/N", "1/2/3": "not I/N", "": "not I/N",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestRanges(t *testing.T) {
	if got := Ranges([]int{1, 2, 3, 7, 9, 10}); got != "1-3,7,9-10" {
		t.Error(got)
	}
}

func TestSplit(t *testing.T) {
	item := func(id string, cost float64) Item {
		return Item{ID: id, Group: strings.Split(id[:len(id)-1], ""), Cost: cost}
	}
	for name, c := range map[string]struct {
		items []Item
		want  [][]string
	}{
		"groups stay whole":        {[]Item{item("a1", 0), item("b1", 0), item("a2", 0), item("b2", 0)}, [][]string{{"a1", "a2"}, {"b1", "b2"}}},
		"costs count":              {[]Item{item("a1", 1), item("b1", 1), item("c1", 3), item("d1", 1)}, [][]string{{"c1"}, {"a1", "b1", "d1"}}},
		"unknown is the mean":      {[]Item{item("a1", 10), item("b1", 0), item("c1", 30), item("d1", 0)}, [][]string{{"a1", "c1"}, {"b1", "d1"}}},
		"a large group is divided": {[]Item{item("ax1", 0), item("ay1", 0), item("ax2", 0), item("ay2", 0), item("bx1", 0), item("bx2", 0)}, [][]string{{"ax1", "ax2"}, {"ay1", "ay2"}, {"bx1", "bx2"}}},
		"more shards than items":   {[]Item{item("a1", 0), item("a2", 0)}, [][]string{{"a1"}, {"a2"}, {}}},
		"nothing":                  {nil, [][]string{{}, {}}},
	} {
		got := Split(c.items, len(c.want))
		slices.SortFunc(got, slices.Compare)
		slices.SortFunc(c.want, slices.Compare)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSplitIsBalancedCompleteAndBlindToOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		n, groups := 1+random.IntN(40), 1+random.IntN(20)
		var items []Item
		var total, dearest float64
		byID := map[string]Item{}
		for i := range random.IntN(900) {
			group := random.IntN(1 + random.IntN(groups))
			item := Item{ID: fmt.Sprint(i), Group: []string{"java", fmt.Sprint(group)}, Cost: float64(1 + group*random.IntN(30))}
			items, total, dearest, byID[item.ID] = append(items, item), total+item.Cost, max(dearest, item.Cost), item
		}
		split := Split(items, n)
		random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		again, seen, pairs := Split(items, n), map[string]int{}, map[string]bool{}
		for i, ids := range split {
			load := 0.0
			for _, id := range ids {
				seen[id]++
				load, pairs[fmt.Sprint(i, byID[id].Group)] = load+byID[id].Cost, true
			}
			if even := total / float64(n); load > max(even*slack, even+dearest) {
				t.Fatalf("a shard has %v, where an even share is %v and the dearest item %v", load, even, dearest)
			}
			if !slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(again[i]))) {
				t.Fatal("the order of the items changed the split")
			}
		}
		if len(seen) != len(items) || len(slices.Concat(split...)) != len(items) || len(pairs) > groups+2*n {
			t.Fatalf("%d of %d items are dealt, and %d groups lie in %d places on %d shards", len(seen), len(items), groups, len(pairs), n)
		}
	}
}
