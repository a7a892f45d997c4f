package catalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"drydock/bench/reports"
	"drydock/bench/swebench"
)

// locateTable returns the file or folder with k's rows, which are downloaded if no copy is named.
func (c *Catalog) locateTable(ctx context.Context, k *kind) (string, error) {
	_, path, err := reports.Locate(ctx, reports.Source{Selector: k.name, Data: c.opts.Data, CacheDir: c.opts.CacheDir, Progress: c.opts.Progress})
	if err != nil && !isUsage(err) {
		err = fmt.Errorf("%s %w: %w", k.title, errAbsent, err)
	}
	return path, err
}

// instances returns those of one project whose numbers s names. Most numbers are no instance's,
// so the ends of a range need not be. An unknown one is no usage error, so that the rest go on.
func (sh *shelf) instances(s selector) (found []*item, err error) {
	for _, sp := range s.numbers {
		before := len(found)
		for _, it := range sh.items {
			if n, err := strconv.Atoi(strings.TrimPrefix(it.key, s.key+":")); err == nil && sp.first <= n && n <= sp.last {
				found = append(found, it)
			}
		}
		if len(found) == before {
			err = fmt.Errorf("%s has no instance with the number %d in %q; is it of another split? `drydock bugs %s` lists them",
				sh.kind.title, sp.first, s.text, sh.kind.name)
		}
	}
	return found, err
}

// knownInstance returns the ID of an instance that is named without its dataset, among the
// datasets that have been read, or "".
func (c *Catalog) knownInstance(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range kinds {
		if sh := c.shelves[k.name]; sh != nil && sh.byKey[fold(k.name+":"+name)] != nil {
			return sh.byKey[fold(k.name+":"+name)].Bug.ID
		}
	}
	return ""
}

// NamesInstances reports whether a selector names instances of SWE-bench by their IDs, and so
// cannot be meant for its reports.
func NamesInstances(selector string) bool {
	_, rest, _ := strings.Cut(selector, ":")
	first, _, _ := strings.Cut(rest, ",")
	return swebench.IsInstance(first)
}

// FetchHarness mirrors what a dataset of reports needs besides to be judged as bugs, if it can be.
func (c *Catalog) FetchHarness(ctx context.Context, dataset string) error {
	for _, k := range kinds {
		if k.isTable && k.name == dataset && c.opts.Data[swebench.HarnessKey] == "" {
			return swebench.FetchHarness(ctx, c.repos)
		}
	}
	return nil
}
