package catalog

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/bench/project"
	"drydock/internal/gitcache"
)

const projectPrefix = "project:"

// knownProject returns the project already selected that name spells, with or
// without its prefix, or nil.
func (c *Catalog) knownProject(name string) *item {
	c.mu.Lock()
	defer c.mu.Unlock()
	name = strings.ToLower(name)
	for _, id := range []string{name, projectPrefix + name, strings.Replace(name, "_", ":", 1), strings.Replace(name, "-", ":", 1)} {
		if it := c.projects[id]; it != nil {
			return it
		}
	}
	return nil
}

func (c *Catalog) project(ctx context.Context, s selector) (*item, error) {
	if s.path == "" {
		if it := c.knownProject(s.text); it != nil {
			return it, nil
		}
		bug, err := c.packedProject(ctx, s.text)
		if err != nil {
			return nil, err
		}
		return c.addProject(bug)
	}
	if k := kindAt(s.path); k != nil {
		return nil, usagef("%s holds the dataset %s, not a project; write `%s --data %[1]s`", s.text, k.title, k.name)
	}
	bug, err := project.LoadFailing(ctx, s.path, c.repos, c.opts.Failing)
	if errors.Is(err, gitcache.ErrMissing) {
		return nil, err
	}
	if err != nil {
		return nil, &UsageError{err}
	}
	return c.addProject(bug)
}

func (c *Catalog) addProject(bug *bench.Bug) (*item, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := strings.ToLower(bug.ID)
	// A folder that is selected again replaces what was read of it before.
	if known := c.projects[id]; known != nil && known.Bug.Dir != bug.Dir {
		return nil, usagef("%s and %s are both %s, and their results would overwrite each other; "+
			`give one of them name = "..." in its bug.toml`, cmp.Or(known.Bug.Dir, "the imported project"), bug.Dir, bug.ID)
	}
	for key, o := range c.opts.Overrides {
		if strings.EqualFold(key, id) {
			if len(c.opts.Failing) > 0 {
				o.Failing = nil
			}
			o.wrap(bug)
		}
	}
	c.projects[id] = &item{Entry: dataset.Entry{Bug: bug}, key: fold(id)}
	return c.projects[id], nil
}
