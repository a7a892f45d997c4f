package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drydock/bench"
	"drydock/internal/gitcache"
	"drydock/internal/text"
	"drydock/internal/tree"
)

// Filter keeps the bugs that pass all its parts; a list is passed by any of its
// items. A bug whose dataset does not say what a part asks about is left out.
type Filter struct {
	Languages []string `toml:"languages" json:"languages,omitempty"`
	// Sizes are classes of the reference fix: SL, SH, SM, MM, SF, MF.
	Sizes []string `toml:"sizes" json:"sizes,omitempty"`
	// From and To are the first and last date, as YYYY-MM-DD, YYYY-MM or YYYY.
	From string `toml:"from" json:"from,omitempty"`
	To   string `toml:"to" json:"to,omitempty"`
	// MinDifficulty and MaxDifficulty are inclusive; 0 sets no bound.
	MinDifficulty int `toml:"min_difficulty" json:"min_difficulty,omitempty"`
	MaxDifficulty int `toml:"max_difficulty" json:"max_difficulty,omitempty"`
	// Contests are names ("abc221") or series ("arc").
	Contests []string `toml:"contests" json:"contests,omitempty"`
}

func among(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}

func isDate(s string) bool {
	_, err := time.Parse(time.DateOnly[:min(len(s), len(time.DateOnly))], s)
	return s == "" || err == nil && slices.Contains([]int{4, 7, 10}, len(s))
}

// after reports whether date lies beyond the day, month or year that limit names.
func after(date, limit string) bool {
	return limit != "" && date > limit && !strings.HasPrefix(date, limit)
}

func (f Filter) check() error {
	for _, part := range []struct {
		name         string
		given, known []string
	}{
		{"language", f.Languages, []string{bench.Python, bench.Java}},
		{"size class", f.Sizes, []string{"SL", "SH", "SM", "MM", "SF", "MF"}},
	} {
		for _, v := range part.given {
			if !among(part.known, v) {
				return usagef("the %s %q is none of %s%s", part.name, v, strings.Join(part.known, ", "), text.Suggest(v, part.known))
			}
		}
	}
	for _, date := range []string{f.From, f.To} {
		if !isDate(date) {
			return usagef("%q is not a date; write YYYY-MM-DD, YYYY-MM or YYYY", date)
		}
	}
	if after(f.From, f.To) {
		return usagef("the dates run backwards: %s is after %s", f.From, f.To)
	}
	if f.MaxDifficulty != 0 && f.MinDifficulty > f.MaxDifficulty {
		return usagef("the difficulties run backwards: %d is above %d", f.MinDifficulty, f.MaxDifficulty)
	}
	return nil
}

// passes judges all but the size. lacks names what the bug would need to be judged.
func (f Filter) passes(bug *bench.Bug) (ok bool, lacks string) {
	if len(f.Languages) > 0 && !among(f.Languages, bug.Language) {
		return false, ""
	}
	if contest := bug.Facts["contest"]; len(f.Contests) > 0 {
		if contest == "" {
			return false, "contest"
		}
		if !among(f.Contests, contest) && !among(f.Contests, strings.TrimRight(contest, "0123456789")) {
			return false, ""
		}
	}
	if date := bug.Facts["date"]; f.From != "" || f.To != "" {
		if date == "" {
			return false, "date"
		}
		if date < f.From || after(date, f.To) {
			return false, ""
		}
	}
	if f.MinDifficulty == 0 && f.MaxDifficulty == 0 {
		return true, ""
	}
	n, err := strconv.Atoi(bug.Facts["difficulty"])
	if err != nil {
		return false, "difficulty"
	}
	return n >= f.MinDifficulty && (f.MaxDifficulty == 0 || n <= f.MaxDifficulty), ""
}

func (c *Catalog) passesSize(ctx context.Context, bug *bench.Bug) (ok bool, lacks string) {
	wanted := c.opts.Filter.Sizes
	if len(wanted) == 0 {
		return true, ""
	}
	if bug.Size == nil {
		return false, "reference fix"
	}
	size, err := bug.Size()
	if err != nil {
		return false, "reference fix"
	}
	fits := func() bool {
		return slices.ContainsFunc(size.Classes(), func(class string) bool { return among(wanted, class) })
	}
	if fits() || size.Methods > 0 || !among(wanted, "SM") && !among(wanted, "MM") {
		return fits(), ""
	}
	if size, err = c.Size(ctx, bug); err != nil || size.Methods == 0 {
		return false, "method count (it needs the source: see `drydock fetch` and `drydock build`)"
	}
	return fits(), ""
}

func (c *Catalog) filter(ctx context.Context, items []*item) []*item {
	var kept []*item
	var reasons []string
	lacking := map[string]int{}
	for _, it := range items {
		ok, lacks := c.opts.Filter.passes(it.Bug)
		if ok {
			ok, lacks = c.passesSize(ctx, it.Bug)
		}
		if ok {
			kept = append(kept, it)
		} else if lacks != "" {
			if lacking[lacks]++; lacking[lacks] == 1 {
				reasons = append(reasons, lacks)
			}
		}
	}
	for _, lacks := range reasons {
		c.note("%d of the bugs named are left out for having no %s", lacking[lacks], lacks)
	}
	if len(kept) == 0 && len(items) > 0 {
		c.note("none of the %d bugs named passes the filters", len(items))
	}
	return kept
}

// Size is bug.Size with the methods counted where the source is at hand. It uses
// neither the network nor a container.
func (c *Catalog) Size(ctx context.Context, bug *bench.Bug) (bench.Size, error) {
	if bug.Size == nil {
		return bench.Size{}, fmt.Errorf("%s has no reference fix", bug.ID)
	}
	size, err := bug.Size()
	if err != nil || size.Methods > 0 || bug.Recipe == nil {
		return size, err
	}
	if bug.FullSize != nil {
		return bug.FullSize(ctx)
	}
	if r, err := bug.Recipe(gitcache.Offline(ctx), closedShop{}); err == nil {
		return r.Size()
	}
	return size, nil
}

type closedShop struct{}

func (closedShop) Run(context.Context, bench.Job) (tree.Tree, error) {
	return nil, errors.New("the source is made in a container")
}
