package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// nameRuns names each run by its strategy and model, or as the user did. Runs that would
// share a name get what tells them apart: a setting or two, the seed, or the folder.
func nameRuns(all []*Run) {
	for _, r := range all {
		r.Name = r.Method()
		if r.Model.Name != "none" && r.Model.Name != "patches" {
			r.Name += "/" + r.Model.Name
		}
		r.Name = cmp.Or(r.given, r.Name)
		// The name goes wherever a rate does.
		if saw := r.saw(); len(saw) > 0 {
			r.Name += " (saw " + strings.Join(saw, " and ") + ")"
		}
	}
	refine := func(suffix func(r *Run, peers []*Run) string) {
		for _, peers := range groupBy(all, func(r *Run) string { return r.Name }) {
			if differ(peers, func(r *Run) string { return suffix(r, peers) }) {
				for _, r := range peers {
					r.Name += suffix(r, peers)
				}
			}
		}
	}
	refine(func(r *Run, _ []*Run) string { return "/" + r.Model.Name })
	refine(func(r *Run, peers []*Run) string {
		keys, suffix := differingSettings(peers), ""
		for _, key := range keys {
			suffix += fmt.Sprintf(" %s=%s", key, cmp.Or(strings.Trim(r.settings[key], `"`), "default"))
		}
		if len(keys) > 2 || len(suffix) > 40 {
			return " " + filepath.Base(r.Folder.Dir)
		}
		return suffix
	})
	for _, r := range all {
		r.family = r.Name
	}
	refine(func(r *Run, peers []*Run) string {
		if r.validates() || differ(peers, (*Run).setup) {
			return ""
		}
		return fmt.Sprintf(" seed=%d", r.Folder.Manifest.Seed)
	})
	refine(func(r *Run, _ []*Run) string { return " " + filepath.Base(r.Folder.Dir) })
	refine(func(r *Run, _ []*Run) string { return " " + r.Path })
	number(all, func(r *Run) *string { return &r.Name })
}

// number makes names unique where nothing else has.
func number[T any](items []T, name func(T) *string) {
	taken := map[string]bool{}
	for _, item := range items {
		p := name(item)
		for n, first := 2, *p; taken[*p]; n++ {
			*p = fmt.Sprintf("%s (%d)", first, n)
		}
		taken[*p] = true
	}
}

// differingSettings lists the keys in which the runs are not all alike.
func differingSettings(all []*Run) []string {
	var keys []string
	for _, r := range all {
		for key := range r.settings {
			if !slices.Contains(keys, key) && differ(all, func(r *Run) string { return r.settings[key] }) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

func differ[T any](items []T, of func(T) string) bool {
	return slices.ContainsFunc(items, func(item T) bool { return of(item) != of(items[0]) })
}

// groupBy keeps the order in which groups, and their items, first appear.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	places := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}
