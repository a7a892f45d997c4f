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
	if want := "bug: building\\x1b[2J\nbug: attempt 1\nbug: attempt 3\n2 of 3 patches done; about 5s left\na note\\x07\n"; b.String() != want {
		t.Errorf("got %q, want %q", &b, want)
	}
}

func TestLiveLinesAreFewAndMakeWayForOutput(t *testing.T) {
	var b strings.Builder
	d := New(&b, func() int { return 20 })
	d.Close() // The test draws by itself.
	for i := range maxRows + 3 {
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
	if want := "\x1b[13F\x1b[Jresult\n"; b.String() != want {
		t.Errorf("got %q, want %q", &b, want)
	}
}

func TestTimeLeftCountsOnlyThisSitting(t *testing.T) {
	var b strings.Builder
	d, now := New(&b, func() int { return 100 }), time.Unix(0, 0)
	d.Close() // The test draws by itself.
	d.now = func() time.Time { return now }
	shows := func(want string) {
		t.Helper()
		b.Reset()
		if d.redraw(); !strings.Contains(b.String(), want+"\x1b[0m") {
			t.Errorf("the frame is %q, want %q", &b, want)
		}
	}
	d.Expect(100, "bugs")
	for range 48 {
		d.Tally("repaired")
		d.Recall()
	}
	shows("48 of 100 bugs done: 48 repaired")
	now = now.Add(10 * time.Minute)
	d.Tally("in error")
	d.Advance()
	d.Advance()
	shows("[==========----------] 50 of 100 bugs done: 1 in error, 48 repaired; about 4h10m left")
	now = now.Add(2 * time.Minute)
	shows("about 4h08m left")
	// A stall does not count down to nothing: the pace is then taken to be slower.
	now = now.Add(5 * time.Hour)
	shows("about 84h56m left")
}
