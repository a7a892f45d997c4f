package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"drydock/bench/internal/dataset"
	"drydock/internal/text"
)

// item is an entry with its folded ID.
type item struct {
	dataset.Entry
	key string
}

// shelf is a dataset's listing, indexed for selectors.
type shelf struct {
	kind  *kind
	items []*item
	byKey map[string]*item
	sets  map[string][]string
	notes []string
	// partial says why the shelf has only some of the dataset's bugs, if so.
	partial string
}

func newShelf(k *kind, l *dataset.Listing) *shelf {
	sh := &shelf{kind: k, byKey: map[string]*item{}, sets: l.Sets, notes: l.Notes}
	for _, e := range l.Entries {
		it := &item{Entry: e, key: fold(e.Bug.ID)}
		sh.items = append(sh.items, it)
		sh.byKey[it.key] = it
		for _, alias := range e.Aliases {
			sh.byKey[fold(alias)] = it
		}
	}
	return sh
}

func parent(id string) string { return id[:max(strings.LastIndexByte(id, ':'), 0)] }

// exact returns the bug that s names in full, or nil.
func (sh *shelf) exact(s selector) *item {
	switch {
	case len(s.numbers) == 0:
		return sh.byKey[s.key]
	case len(s.numbers) == 1 && s.numbers[0].first == s.numbers[0].last:
		return sh.byKey[s.key+":"+strconv.Itoa(s.numbers[0].first)]
	}
	return nil
}

// setKey returns how s spells the set's name, if it starts with it.
func (sh *shelf) setKey(s selector, name string) (string, bool) {
	for _, v := range []string{":", ":v"} {
		if key := sh.kind.key() + v + fold(name); under(s.key, key) {
			return key, true
		}
	}
	return "", false
}

// setOf returns the longest name of a set that s starts with, or "".
func (sh *shelf) setOf(s selector) string {
	longest := ""
	for name := range sh.sets {
		if _, ok := sh.setKey(s, name); ok && len(name) > len(longest) {
			longest = name
		}
	}
	return longest
}

// match returns the entries that s covers, retired ones too. There is at least one.
func (sh *shelf) match(s selector) ([]*item, error) {
	if it := sh.exact(s); it != nil {
		return []*item{it}, nil
	}
	pool, key := sh.items, s.key
	if name := sh.setOf(s); name != "" {
		spelled, _ := sh.setKey(s, name)
		pool, key = nil, sh.kind.key()+s.key[len(spelled):]
		for _, id := range sh.sets[name] {
			if it := sh.byKey[fold(id)]; it != nil {
				pool = append(pool, it)
			}
		}
	}
	var found []*item
	for _, it := range pool {
		if under(it.key, key) {
			found = append(found, it)
		}
	}
	if len(found) == 0 {
		return nil, sh.unknown(s)
	}
	if len(s.numbers) == 0 {
		return found, nil
	}
	if sh.kind.isTable {
		return sh.instances(s)
	}
	return pick(s, key, found)
}

// pick returns the items directly under key whose numbers s names. A range may
// have gaps, but both its ends must exist, lest a slip select less than was meant.
func pick(s selector, key string, items []*item) ([]*item, error) {
	byNumber := map[int]*item{}
	for _, it := range items {
		if n, err := strconv.Atoi(strings.TrimPrefix(it.key, key+":")); err == nil {
			byNumber[n] = it
		}
	}
	if len(byNumber) == 0 {
		return nil, usagef("unknown bug %q; a full name is like %s", s.text, items[0].Bug.ID)
	}
	numbers := slices.Sorted(maps.Keys(byNumber))
	var picked []*item
	for _, sp := range s.numbers {
		for _, end := range []int{sp.first, sp.last} {
			if byNumber[end] == nil {
				return nil, noSuchNumber(end, numbers, byNumber)
			}
		}
		for _, n := range numbers {
			if sp.first <= n && n <= sp.last {
				picked = append(picked, byNumber[n])
			}
		}
	}
	return picked, nil
}

func noSuchNumber(want int, numbers []int, byNumber map[int]*item) error {
	nearest := numbers[0]
	var have []string
	for _, n := range numbers {
		if byNumber[n].Retired != "" {
			continue
		}
		have = append(have, strconv.Itoa(n))
		if max(n-want, want-n) < max(nearest-want, want-nearest) {
			nearest = n
		}
	}
	id := byNumber[nearest].Bug.ID
	return usagef("unknown bug %s:%d (there are %s); the nearest is %s", parent(id), want, compact(have), id)
}

// compact writes names as a selector's list, with runs of numbers as ranges.
func compact(names []string) string {
	var parts []string
	for i := 0; i < len(names); {
		j := i
		if n, err := strconv.Atoi(names[i]); err == nil {
			for j+1 < len(names) && names[j+1] == strconv.Itoa(n+j+1-i) {
				j++
			}
		}
		if j > i {
			parts = append(parts, names[i]+"-"+names[j])
		} else {
			parts = append(parts, names[i])
		}
		i = j + 1
	}
	return strings.Join(parts, ",")
}

// names returns the selectors of depth segments, in the dataset's order.
func (sh *shelf) names(depth int) []string {
	var names []string
	seen := map[string]bool{}
	for _, it := range sh.items {
		segments := strings.Split(it.Bug.ID, ":")
		if len(segments) < depth || it.Retired != "" {
			continue
		}
		if name := strings.Join(segments[:depth], ":"); !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	if depth == 2 {
		for _, set := range slices.Sorted(maps.Keys(sh.sets)) {
			names = append(names, sh.kind.name+":"+set)
		}
	}
	return names
}

func (sh *shelf) unknown(s selector) error {
	// Without the dataset's name, which they all share, a distance means something.
	short := func(name string) string { return strings.TrimPrefix(fold(name), sh.kind.key()+":") }
	var keys []string
	full := map[string]string{}
	for depth := 2; depth <= strings.Count(sh.items[0].Bug.ID, ":")+1; depth++ {
		for _, name := range sh.names(depth) {
			keys = append(keys, short(name))
			full[short(name)] = name
		}
	}
	hint := "a full name is like " + sh.items[0].Bug.ID
	if name := full[text.Nearest(short(s.key), keys)]; name != "" {
		if m := numbered.FindStringSubmatch(s.text); m != nil && sh.byKey[fold(name)] == nil {
			name += ":" + m[2]
		}
		hint = fmt.Sprintf("did you mean %q?", name)
	}
	if sh.partial != "" {
		return usagef("%q is not at hand; %s", s.text, hint)
	}
	return usagef("%s has no %q; %s", sh.kind.title, s.text, hint)
}
