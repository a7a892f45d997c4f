package progress

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestPlainLines(t *testing.T) {
	var b strings.Builder
	d, now := New(&b, nil), time.Unix(0, 0)
	d.now = func() time.Time { return now }
	d.Expect(3, "patches")
	d.Step("bug", "building\x1b[2J")
	d.Step("bug", "building\x1b[2J")
	d.Advance()
	d.Step("bug", "attempt 1")
	d.Step("bug", "attempt 2")
	now = now.Add(plainGap)
	d.Step("bug", "attempt 3")
	d.Advance()
	d.Note("a %s", "note\a")
	d.Close()
	if want := "bug: building\\x1b[2J\nbug: attempt 1\nbug: attempt 3\n2 of 3 patches done\na note\\x07\n"; b.String() != want {
		t.Errorf("got %q, want %q", &b, want)
	}
}

func TestLiveLinesAreFewAndMakeWayForOutput(t *testing.T) {
	var b strings.Builder
	d := New(&b, func() int { return 20 })
	d.Close() // The test draws by itself.
	for i := range 9 {
		d.Step(fmt.Sprint("bug", i), strings.Repeat("x", 50))
	}
	d.End("bug0")
	d.redraw()
	frame := b.String()
	if strings.Count(frame, "\n") != maxRows+1 || !strings.Contains(frame, "bug1: xxxxxxxxxxxx…") || !strings.Contains(frame, "and 2 more") {
		t.Errorf("the frame is %q", frame)
	}
	b.Reset()
	fmt.Fprintln(d.Above(&b), "result")
	if want := "\x1b[7F\x1b[Jresult\n"; b.String() != want {
		t.Errorf("got %q, want %q", &b, want)
	}
}
