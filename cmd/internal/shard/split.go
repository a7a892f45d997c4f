package shard

import (
	"cmp"
	"math"
	"slices"
)

// Item is one piece of work.
type Item struct {
	ID string
	// Group lists what the item shares with others, from the most widely shared on:
	// an image's layers, or a dataset and a project.
	Group []string
	// Cost is in any one unit. Zero means unknown, and counts as the mean of the known.
	Cost float64
}

// slack is how far above an even share a shard may go to keep a group whole.
const slack = 1.1

// piece is some items that go to one shard. They agree in the first depth parts of Group.
type piece struct {
	items []int
	cost  int64
	depth int
}

// Split deals the items' IDs into n shards, each in the order given. Which shard an
// item gets depends on the set of items alone, and not on their order or the machine.
//
// Groups are dealt whole, dearest first, each to the shard that has least. A group
// is divided only if it fits nowhere: by the next part of Group if there is one, and
// otherwise into as much as fills the shard and the rest.
func Split(items []Item, n int) [][]string {
	costs := wholeCosts(items)
	all := piece{}
	for i := range items {
		all.items, all.cost = append(all.items, i), all.cost+costs[i]
	}
	slices.SortFunc(all.items, func(a, b int) int {
		return cmp.Or(slices.Compare(items[a].Group, items[b].Group), cmp.Compare(costs[b], costs[a]), cmp.Compare(items[a].ID, items[b].ID))
	})
	even := all.cost / int64(n)
	loads, owner := make([]int64, n), make([]int, len(items))
	for waiting := []piece{all}; len(items) > 0 && len(waiting) > 0; {
		p, least := waiting[0], slices.Index(loads, slices.Min(loads))
		waiting = waiting[1:]
		if len(p.items) > 1 && loads[least]+p.cost > int64(float64(even)*slack) {
			parts := p.divide(items, costs)
			if len(parts) == 1 {
				p, parts[0] = p.cut(costs, even-loads[least])
			} else {
				p = piece{}
			}
			waiting = append(waiting, parts...)
			slices.SortStableFunc(waiting, func(a, b piece) int { return cmp.Compare(b.cost, a.cost) })
		}
		loads[least] += p.cost
		for _, i := range p.items {
			owner[i] = least
		}
	}
	shards := make([][]string, n)
	for i := range shards {
		shards[i] = []string{}
	}
	for i, item := range items {
		shards[owner[i]] = append(shards[owner[i]], item.ID)
	}
	return shards
}

// wholeCosts are integers, whose sums are the same in any order on any processor.
func wholeCosts(items []Item) []int64 {
	costs := make([]int64, len(items))
	var sum, known int64
	for i, item := range items {
		if item.Cost > 0 {
			costs[i] = int64(math.Ceil(min(item.Cost, 1e9) * 1000))
			sum, known = sum+costs[i], known+1
		}
	}
	for i := range costs {
		costs[i] = cmp.Or(costs[i], sum/max(known, 1), 1000)
	}
	return costs
}

// divide parts p at the first place where its items' groups differ, if there is one.
func (p piece) divide(items []Item, costs []int64) []piece {
	first, last := items[p.items[0]].Group, items[p.items[len(p.items)-1]].Group
	depth := p.depth
	for depth < min(len(first), len(last)) && first[depth] == last[depth] {
		depth++
	}
	key := func(i int) []string { return items[i].Group[:min(depth+1, len(items[i].Group))] }
	var parts []piece
	for at, i := range p.items {
		if at == 0 || !slices.Equal(key(i), key(p.items[at-1])) {
			parts = append(parts, piece{depth: depth})
		}
		part := &parts[len(parts)-1]
		part.items, part.cost = append(part.items, i), part.cost+costs[i]
	}
	return parts
}

// cut takes the first of p's several items and those others that still fit in room,
// and leaves at least one.
func (p piece) cut(costs []int64, room int64) (taken, rest piece) {
	rest.depth = p.depth
	for at, i := range p.items {
		to := &rest
		if at == 0 || taken.cost+costs[i] <= room && len(taken.items) < len(p.items)-1 {
			to = &taken
		}
		to.items, to.cost = append(to.items, i), to.cost+costs[i]
	}
	return taken, rest
}
