// Package progress shows what a command is doing: a few lines that are redrawn on
// a terminal, and a plain line for each step anywhere else.
package progress

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"drydock/internal/clean"
)

const (
	maxRows  = 12
	dim      = "\x1b[2m"
	interval = 250 * time.Millisecond
	// plainGap is the least time between two plain lines that differ only in numbers.
	plainGap = 10 * time.Second
)

var number = regexp.MustCompile(`\d+`)

type task struct {
	name, step string
	since      time.Time
	// written holds when a plain line was last written for each step, less its numbers.
	written map[string]time.Time
}

// Display is safe for concurrent use. All text passes through package clean.
type Display struct {
	w     io.Writer
	width func() int
	now   func() time.Time
	stop  func()

	mu      sync.Mutex
	tasks   []task
	count   count
	counted time.Time
	drawn   int
}

// New returns a display on w. width gives the columns of the terminal that w is;
// with nil, the display writes plain lines.
func New(w io.Writer, width func() int) *Display {
	d := &Display{w: w, width: width, now: time.Now, stop: func() {}}
	if width == nil {
		return d
	}
	quit := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-quit:
				return
			case <-tick:
				d.redraw()
			}
		}
	})
	d.stop = sync.OnceFunc(func() { close(quit); ticking.Wait() })
	return d
}

// Close erases the live lines for good. Notes can still be written.
func (d *Display) Close() {
	d.stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.erase()
}

// Step says what the named task is doing now.
func (d *Display) Step(name, step string) {
	name, step = clean.Line(name, 200), clean.Line(step, 300)
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.tasks, func(t task) bool { return t.name == name })
	if i < 0 {
		i, d.tasks = len(d.tasks), append(d.tasks, task{name: name, written: map[string]time.Time{}})
	}
	t := &d.tasks[i]
	if t.step == step {
		return
	}
	t.step, t.since = step, d.now()
	if kind := number.ReplaceAllString(step, ""); d.width == nil && t.since.Sub(t.written[kind]) >= plainGap {
		t.written[kind] = t.since
		d.write(name + ": " + step + "\n")
	}
}

// End takes the named task off the display.
func (d *Display) End(name string) {
	name = clean.Line(name, 200)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tasks = slices.DeleteFunc(d.tasks, func(t task) bool { return t.name == name })
}

// Expect starts a count of total units, such as "patches".
func (d *Display) Expect(total int, unit string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count, d.counted = count{total: total, unit: unit, began: d.now()}, d.now()
}

// Tally counts one more result of a kind, such as "repaired". It shows with the next
// Advance or Recall.
func (d *Display) Tally(what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count.tally(what)
}

// Recall counts one unit that an earlier sitting did. It says nothing about the time left.
func (d *Display) Recall() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count.recalled++
}

// Advance counts one unit as done.
func (d *Display) Advance() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.count.fresh++
	d.count.last = d.now()
	if d.width == nil && d.now().Sub(d.counted) >= plainGap {
		d.counted = d.now()
		d.write(d.count.line(d.counted) + "\n")
	}
}

// Note writes a line that stays.
func (d *Display) Note(format string, args ...any) {
	_, _ = d.Above(d.w).Write([]byte(clean.Text(fmt.Sprintf(format, args...)) + "\n"))
}

// Above returns w, made to write whole lines above the live ones when both are the
// same terminal.
func (d *Display) Above(w io.Writer) io.Writer { return above{d, w} }

type above struct {
	d *Display
	w io.Writer
}

func (a above) Write(p []byte) (int, error) {
	// Without live lines there is nothing to guard, and a slow reader of w must not
	// hold up those who report progress.
	if a.d.width != nil || a.w == a.d.w {
		a.d.mu.Lock()
		defer a.d.mu.Unlock()
		a.d.erase()
	}
	return a.w.Write(p)
}

// write drops errors: work goes on even if nobody is watching.
func (d *Display) write(s string) {
	if s != "" {
		_, _ = io.WriteString(d.w, s)
	}
}

func (d *Display) erase() { d.write(d.erasure()) }

func (d *Display) erasure() string {
	if d.drawn == 0 {
		return ""
	}
	s := fmt.Sprintf("\x1b[%dF\x1b[J", d.drawn)
	d.drawn = 0
	return s
}

func (d *Display) redraw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	var rows []string
	for _, t := range d.tasks[:min(len(d.tasks), maxRows)] {
		rows = append(rows, fmt.Sprintf("%s: %s (%s)", t.name, t.step, d.now().Sub(t.since).Truncate(time.Second)))
	}
	if more := len(d.tasks) - maxRows; more > 0 {
		rows = append(rows, fmt.Sprintf("and %d more", more))
	}
	var frame strings.Builder
	frame.WriteString(d.erasure())
	draw := func(style, row string) {
		// Wrapping is off meanwhile, as a wide character would add a line that is never erased.
		fmt.Fprintf(&frame, "\x1b[?7l%s%s\x1b[0m\x1b[?7h\n", style, clean.Line(row, d.width()-1))
		d.drawn++
	}
	for _, row := range rows {
		draw(dim, row)
	}
	if d.count.total > 1 {
		line := d.count.line(d.now())
		if len(line)+barWidth+4 < d.width() {
			line = d.count.bar() + " " + line
		}
		draw("", line)
	}
	d.write(frame.String())
}
