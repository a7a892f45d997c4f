package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache"
	"drydock/internal/text"
)

// packedUnder returns copies of the packed bugs whose IDs start so. The caller holds c.mu.
func (c *Catalog) packedUnder(ctx context.Context, prefix string) (bugs []*bench.Bug, err error) {
	if c.packed == nil && c.opts.Packed != nil {
		if bugs, err = c.opts.Packed(ctx); err != nil {
			return nil, err
		}
		c.packed, bugs = append([]*bench.Bug{}, bugs...), nil
	}
	for _, bug := range c.packed {
		if strings.HasPrefix(bug.ID, prefix) {
			bugs = append(bugs, new(*bug))
		}
	}
	return bugs, nil
}

// orAllPacked returns the selectors, or without any those of a bundle's bugs.
func (c *Catalog) orAllPacked(ctx context.Context, selectors []string) ([]string, error) {
	if len(selectors) > 0 || c.opts.Bundle == "" {
		return selectors, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	bugs, err := c.packedUnder(ctx, "")
	for _, bug := range bugs {
		selectors = append(selectors, bug.ID)
	}
	return selectors, err
}

// withPacked makes k's shelf from its dataset and the packed bugs. The caller holds c.mu.
func (c *Catalog) withPacked(ctx context.Context, k *kind) (*shelf, error) {
	packed, err := c.packedUnder(ctx, k.name+":")
	if err != nil {
		return nil, err
	}
	listing, partial := &dataset.Listing{}, fmt.Sprintf("only the bugs in %s can be named", c.opts.Bundle)
	switch {
	case c.opts.Bundle != "" && len(packed) == 0:
		return nil, usagef("%s has no bugs of %s", c.opts.Bundle, k.title)
	case c.opts.Bundle == "":
		whole, err := c.load(ctx, k)
		if errors.Is(err, errAbsent) && len(packed) > 0 {
			partial = fmt.Sprintf("without %s itself, only the bugs that were imported can be named; `drydock fetch %s` gets all", k.title, k.name)
		} else if listing, partial = whole, ""; err != nil {
			return nil, err
		}
	}
	own := map[string]*bench.Bug{}
	for _, e := range listing.Entries {
		own[e.Bug.ID] = e.Bug
	}
	for _, bug := range packed {
		if listed := own[bug.ID]; listed == nil {
			listing.Entries = append(listing.Entries, dataset.Entry{Bug: bug})
		} else if listed.Recipe != nil && bug.Recipe != nil {
			listed.Recipe = orPacked(listed.Recipe, bug.Recipe)
		}
	}
	sh := newShelf(k, listing)
	sh.partial = partial
	return sh, nil
}

type recipeFunc = func(context.Context, bench.Workshop) (*bench.Recipe, error)

// orPacked takes the dataset's recipe if that needs no download or container, and else the packed one.
func orPacked(own, packed recipeFunc) recipeFunc {
	return func(ctx context.Context, shop bench.Workshop) (*bench.Recipe, error) {
		if r, err := own(gitcache.Offline(ctx), closedShop{}); err == nil && (!r.Shared || r.Tests.Cases != nil) {
			return r, nil
		}
		return packed(ctx, shop)
	}
}

// packedProject returns the packed project with this ID, in any letter case.
func (c *Catalog) packedProject(ctx context.Context, id string) (*bench.Bug, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bugs, err := c.packedUnder(ctx, projectPrefix)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(bugs, func(bug *bench.Bug) bool { return strings.EqualFold(bug.ID, id) }); i >= 0 {
		return bugs[i], nil
	}
	var ids []string
	for _, bug := range bugs {
		ids = append(ids, bug.ID)
	}
	if c.opts.Bundle != "" {
		return nil, usagef("%s is not in %s%s", id, c.opts.Bundle, text.Suggest(id, ids))
	}
	return nil, usagef("%s is how results name a project; select it by the path of its folder, or import it%s", id, text.Suggest(id, ids))
}
