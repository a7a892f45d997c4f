//go:build integration

package page

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"drydock/cmd/internal/report"
	"drydock/cmd/internal/report/reporttest"
)

// patience is far above any real wait, and only ends a hang.
const patience = 3 * time.Minute

// reader is somebody with a browser.
type reader struct {
	t   testing.TB
	ctx context.Context
	dir string

	mu sync.Mutex
	// noise is all that the console said, and every request but for the page itself.
	noise []string
}

func newReader(t testing.TB) *reader {
	names := []string{os.Getenv("DRYDOCK_TEST_BROWSER"), "chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(names, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if i < 0 {
		t.Skip("no Chromium is on PATH, and DRYDOCK_TEST_BROWSER names none")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(names[i]), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	r := &reader{t: t, dir: t.TempDir()}
	ctx, stopClock := context.WithTimeout(context.Background(), patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	r.ctx = ctx
	t.Cleanup(func() { closeTab(); stopBrowser(); stopClock() })
	must(t, chromedp.Listen(ctx, r.hear))
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: r.dir})
	must(t, err)
	return r
}

func (r *reader) hear(event any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventConsoleAPICalled:
		r.noise = append(r.noise, fmt.Sprint("console: ", e.Type))
	case *runtime.EventExceptionThrown:
		r.noise = append(r.noise, fmt.Sprintf("exception: %+v", e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		r.noise = append(r.noise, "log: "+e.Entry.Text)
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, r.address()) && url != "data:," {
			r.noise = append(r.noise, "request: "+url)
		}
	}
}

func (r *reader) heard() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.noise)
}

func (r *reader) address() string { return "file://" + filepath.Join(r.dir, "report.html") }

func (r *reader) do(steps ...chromedp.Action[chromedp.Void]) {
	r.t.Helper()
	if err := chromedp.Do(r.ctx, steps...); err != nil {
		r.t.Fatalf("%v; the browser said %q", err, r.heard())
	}
}

func (r *reader) open(page []byte) {
	r.t.Helper()
	must(r.t, os.WriteFile(filepath.Join(r.dir, "report.html"), page, 0o644))
	r.load(r.address())
}

// load shows an address in a new document, even if only its fragment is new.
func (r *reader) load(address string) {
	r.t.Helper()
	r.do(chromedp.Navigate("about:blank"))
	// Navigate returns early if the old page rewrites its address just then, and Chromium can hang on a second one.
	hasLeft := chromedp.Evaluate[bool](`location.href === "about:blank" && document.readyState === "complete"`)
	for ; ; time.Sleep(10 * time.Millisecond) {
		if left, err := chromedp.Run(r.ctx, hasLeft); err == nil && left {
			break
		}
		must(r.t, r.ctx.Err())
	}
	r.do(chromedp.Navigate(address))
}

func (r *reader) click(selector string) { r.t.Helper(); r.do(chromedp.Click(chromedp.CSS(selector))) }
func (r *reader) press(keys string)     { r.t.Helper(); r.do(chromedp.KeyEvent(keys)) }

func (r *reader) eval(expression string) string {
	r.t.Helper()
	value, err := chromedp.Run(r.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(r.t, err)
	return value
}

// sees waits until the texts of what the selector finds, joined by |, hold want.
func (r *reader) sees(selector, want string) {
	r.t.Helper()
	for deadline := time.Now().Add(patience / 6); ; time.Sleep(10 * time.Millisecond) {
		got := r.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("|")`, selector))
		if strings.Contains(got, want) {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("%s shows %.2000q, want %q; the browser said %q", selector, got, want, r.heard())
		}
	}
}

// saved waits for a download, and returns its path.
func (r *reader) saved(name string) string {
	for path := filepath.Join(r.dir, name); ; time.Sleep(10 * time.Millisecond) {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			return path
		}
		must(r.t, r.ctx.Err())
	}
}

func TestAReaderReviewsAHostileRun(t *testing.T) {
	const spelled = `<img src=x onerror="window.ran=1">|[a](javascript:b)\input{x}$%&\x1b]0;t\x07\u202e`
	hostileBug := "d:evil:" + strings.ReplaceAll(reporttest.Hostile, ":", "")
	paths := []string{
		reporttest.Run{
			Model: reporttest.Hostile, Text: func(what string, _ int) string { return what + reporttest.Hostile },
			Bugs: map[string]string{hostileBug: "t|ucp", "d:tame:1": "m", "d:tame:2": "error", "d:tame:10": "not admitted", "d:tame:3": "pending"},
		}.Write(t, t.TempDir()),
		reporttest.Run{Model: "other", Bugs: map[string]string{hostileBug: "t", "d:tame:1": "tp", "d:tame:2": "p"}}.Write(t, t.TempDir()),
		reporttest.Evaluation(t, filepath.Join(t.TempDir(), "e.json"), map[string][]int{reporttest.Hostile: {1, 7, 0}, "bm25": {2, 2, 90}}),
	}
	_, _, page := build(t, nil, paths...)
	r := newReader(t)
	r.open(page)
	r.sees(".figure h2", "Repairs against cost|Repair rate|What became of each bug|What became of each candidate|Where the time went")
	r.sees(`[data-sheet="errors"] td`, "the server went away=1+1;@A1</script>")
	if head := r.eval(`document.querySelector('[data-sheet="repairs"] thead').textContent`); strings.Contains(head, "Correct") {
		t.Errorf("without labels, the table has the columns %s", head)
	}
	r.click(`[data-figure="outcomes"] button`)
	figure, err := os.ReadFile(r.saved("outcomes.svg"))
	must(t, err)
	if err := xml.Unmarshal(figure, &struct{}{}); err != nil || !strings.Contains(string(figure), `fill="rgb(`) || strings.Contains(string(figure), "<script") {
		t.Errorf("the saved chart (%v) is %s", err, figure)
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	before := r.eval(background)
	if r.click("#theme"); r.eval(background) == before {
		t.Error("the theme did not change")
	}
	r.click(`a[href="#localization"]`)
	r.sees(".figure text", "67%")

	r.click(`a[href="#bugs"]`)
	r.sees("tbody th", "d:tame:1|d:tame:2|d:tame:3|d:tame:10")
	r.click("thead th:last-child button")
	r.sees("tbody th", "d:tame:2|d:tame:1|d:evil:")
	r.do(chromedp.SendKeys(chromedp.CSS("#filter-show"), "Runs dis"))
	r.sees("#shown", "1 of 5 bugs")
	r.press(kb.Home)
	r.sees("#shown", "5 of 5 bugs")

	// From here on, the keyboard alone: to the filter, past four controls and five headings to the first bug.
	r.eval("document.activeElement.blur()")
	r.press("/" + kb.Backspace + "EVIL") // The driver types a key even if the page has taken it.
	r.sees("#shown", "1 of 5 bugs")
	r.press(strings.Repeat(kb.Tab, 9) + kb.Enter)
	r.sees(".item > summary b", "base 1|sig|sig 1|sig 2|sig 3")
	r.sees(".item[open] figcaption", "This patch|Reference fix")
	r.sees(".item[open] .added .keyword", "return")
	r.sees(".item[open] .status", "7 of 7 tests passed")
	for range 3 {
		r.eval(`document.querySelectorAll("details").forEach((d) => { d.open = true; d.dispatchEvent(new Event("toggle")); })`)
	}
	for _, selector := range []string{".fold.prompt pre", ".item .fold:last-child > pre", ".diff .added", ".facts dd", "summary code"} {
		r.sees(selector, spelled)
	}
	r.do(chromedp.Focus(chromedp.CSS(`[data-mark="wrong"]`)))
	r.press(" ")
	r.sees(".item > summary .chip", "wrong")
	r.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)))
	r.press(kb.Enter + kb.Tab + kb.Tab + "just like the fix")
	r.sees(".marks .status", "1 mark, not saved")
	if got := r.eval(`[window.ran, document.querySelectorAll("main :is(img, script), h1 :is(img, script)").length]`); got != ",0" {
		t.Errorf("hostile text has run, or has become elements: %s", got)
	}
	r.press(kb.Tab + kb.Escape)
	r.sees("tr:has(:focus) .chip", "correct")

	r.do(chromedp.Reload())
	r.sees(".marks .status", "1 mark, not saved")
	r.click("#save-marks")
	labels, err := report.ReadLabels([]string{r.saved("labels.json")})
	must(t, err)
	_, study, page := build(t, labels, paths...)
	want := []report.Mark{{Bug: hostileBug, Patch: study.Runs[0].Entry(hostileBug).Plausible()[0], Mark: report.Correct, Note: "just like the fix"}}
	if diff := cmp.Diff(want, labels.Marks()); diff != "" {
		t.Error(diff)
	}
	r.open(page)
	r.sees(`[data-sheet="repairs"] th`, "Correct|Unreviewed")
	r.sees(`[data-sheet="repairs"] tr:first-child td:nth-last-child(-n+2)`, "1|1")
	if noise := r.heard(); len(noise) > 0 {
		t.Fatalf("the browser said %q", noise)
	}

	// The policy is a second line of defence, and the test does hear what it listens for.
	r.eval(`(() => { try { document.body.innerHTML = "<p>"; } catch {} new Image().src = "file:///absent.png"; })()`)
	r.sees("h1", "Drydock")
	for len(r.heard()) < 2 {
		must(t, r.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

// BenchmarkPage opens a large run's page. Each figure is the time until the result is on the screen.
func BenchmarkPage(b *testing.B) {
	_, _, page := build(b, nil, reporttest.Large(b))
	r, totals := newReader(b), map[string]float64{}
	must(b, os.WriteFile(filepath.Join(r.dir, "report.html"), page, 0o644))
	measure := func(unit string, act func(), selector, want string) {
		start := time.Now()
		act()
		r.sees(selector, want)
		r.do(chromedp.Evaluate[chromedp.Void]("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))", chromedp.EvalAwaitPromise))
		totals[unit] += time.Since(start).Seconds()
	}
	for b.Loop() {
		r.do(chromedp.Navigate("about:blank"))
		measure("s/load", func() { r.do(chromedp.Navigate(r.address())) }, ".figure h2", "Where the time went")
		measure("s/grid", func() { r.click(`a[href="#bugs"]`) }, "#shown", "854 of 854")
		measure("s/filter", func() { r.press("/" + kb.Backspace + "7") }, "#shown", "130 of 854")
		measure("s/story", func() { r.click("tbody tr:last-child a") }, ".timeline .status", "30 candidates")
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(b.N), unit)
	}
	b.ReportMetric(float64(len(page))/1e6, "MB")
}
