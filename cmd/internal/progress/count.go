package progress

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const barWidth = 20

// count follows the units of a command's work.
type count struct {
	unit string
	// fresh units were done since began, the latest at last. Those recalled took no time.
	total, fresh, recalled int
	began, last            time.Time
	tallies                map[string]int
}

func (c *count) tally(what string) {
	if c.tallies == nil {
		c.tallies = map[string]int{}
	}
	c.tallies[what]++
}

func (c *count) done() int { return min(c.fresh+c.recalled, c.total) }

func (c *count) bar() string {
	full := barWidth * c.done() / c.total
	return "[" + strings.Repeat("=", full) + strings.Repeat("-", barWidth-full) + "]"
}

func (c *count) line(now time.Time) string {
	line, separator := fmt.Sprintf("%d of %d %s done", c.done(), c.total, c.unit), ":"
	for _, what := range slices.Sorted(maps.Keys(c.tallies)) {
		line, separator = fmt.Sprintf("%s%s %d %s", line, separator, c.tallies[what], what), ","
	}
	if c.fresh > 0 && c.done() < c.total {
		line += "; about " + roughly(c.left(now)) + " left"
	}
	return line
}

// left expects the units to come at the pace of those so far. When the next is overdue,
// it reckons as if that one ended now.
func (c *count) left(now time.Time) time.Duration {
	todo := time.Duration(c.total - c.done())
	pace, waited := c.last.Sub(c.began)/time.Duration(c.fresh), now.Sub(c.last)
	if waited <= pace {
		return pace*todo - waited
	}
	return now.Sub(c.began) / time.Duration(c.fresh+1) * max(todo-1, 1)
}

func roughly(d time.Duration) string {
	switch minutes := int(d.Round(time.Minute).Minutes()); {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0fs", max(d.Seconds(), 1))
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	default:
		return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
	}
}
