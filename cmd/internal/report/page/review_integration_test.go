//go:build integration

package page

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"drydock/agents"
	"drydock/cmd/internal/report"
	"drydock/cmd/internal/report/reporttest"
	"drydock/cmd/internal/runs"
)

func (r *reader) visit(view string) {
	r.t.Helper()
	r.load(r.address() + "#" + view)
}

// newTab returns the same reader in another tab.
func (r *reader) newTab() *reader {
	ctx, closeTab := chromedp.NewContext(r.ctx)
	r.t.Cleanup(closeTab)
	return &reader{t: r.t, ctx: ctx, dir: r.dir}
}

func (r *reader) is(expression, want string) {
	r.t.Helper()
	if got := r.eval(expression); got != want {
		r.t.Errorf("%s is %s, want %s", expression, got, want)
	}
}

func TestMarksAreNeverLost(t *testing.T) {
	first := reporttest.Run{Model: "weak", Bugs: map[string]string{"d:a:1": "t", "d:a:2": "t", "d:a:3": "t"}}.Write(t, t.TempDir())
	second := reporttest.Run{Model: "strong", Bugs: map[string]string{"d:a:1": "p", "d:a:2": "tp", "d:a:3": "p"}}.Write(t, t.TempDir())
	_, study, page := build(t, nil, first, second)
	r := newReader(t)
	r.open(page)
	const status, note = ".marks .status", `document.querySelector(".review input").value`
	mark := func(r *reader, bug, mark string) {
		r.visit("bug=" + bug)
		r.sees(".review", "Is the patch right?")
		r.eval(fmt.Sprintf(`document.querySelector('[data-mark=%q]').click()`, mark))
	}

	t.Log("a review by the keyboard")
	r.visit("bugs&show=To+review")
	r.click("tbody th a")
	r.sees(`.runs [aria-current="page"]`, "strong")
	r.sees(".review", "Is the patch right?")
	r.press("p" + kb.Enter + kb.Tab + kb.Tab + "as the fix" + kb.Escape + "j")
	r.sees(".heading h2", "d:a:2")
	r.sees(".review", "Is the patch right?")
	r.click(".runs a")
	r.sees(`.runs [aria-current="page"]`, "weak")
	r.press("p")
	r.sees(`.runs [aria-current="page"]`, "strong")

	t.Log("two tabs")
	other := r.newTab()
	mark(other, "d:a:3", "wrong")
	r.sees(status, "2 marks, not saved")
	r.eval(`document.querySelector('[data-mark="wrong"]').click()`)
	r.do(chromedp.Reload())
	r.sees(status, "3 marks, not saved")

	t.Log("a second click")
	mark(r, "d:a:1", "correct")
	r.sees(status, "2 marks")
	r.eval(`document.querySelector("#undo").click()`)
	r.sees(status, "3 marks")
	r.is(note, "as the fix")

	t.Log("a file that disagrees")
	file := filepath.Join(r.dir, "theirs.json")
	theirs, _ := json.Marshal(map[string]any{"version": 1, "marks": []report.Mark{{Bug: "d:a:1", Patch: study.Runs[1].Entry("d:a:1").Plausible()[0], Mark: report.Wrong}}})
	must(t, os.WriteFile(file, theirs, 0o644))
	r.eval(fmt.Sprintf(`((picker, files) => { files.items.add(new File([%q], "theirs.json")); picker.files = files.files; picker.dispatchEvent(new Event("change")); })(
		document.querySelector(".marks input"), new DataTransfer())`, theirs))
	r.sees(status, "kept 1 unsaved mark that the file disagrees with")
	r.eval(`document.querySelector("#take-marks").click()`)
	r.sees(".item > summary .chip", "wrong")
	r.eval(`document.querySelector("#undo").click()`)
	r.sees(".item > summary .chip", "correct")

	t.Log("a new page, with labels and with one more run in front")
	bookmark := r.eval(`document.querySelector('.runs [aria-current="page"]').hash.slice(1)`)
	labels, err := report.ReadLabels([]string{file})
	must(t, err)
	_, _, page = build(t, labels, reporttest.Run{Model: "new", Bugs: map[string]string{"d:a:1": "p"}}.Write(t, t.TempDir()), first, second)
	r.open(page)
	r.visit(bookmark)
	r.sees(`.runs [aria-current="page"]`, "strong")
	r.sees(status, "3 marks, not saved")
	r.sees(".item > summary .chip", "correct")
	r.is(note, "as the fix")

	t.Log("the storage of a page of the first release, and none at all")
	r.eval(fmt.Sprintf(`localStorage.clear(), localStorage.setItem("drydock:marks:old", JSON.stringify({ ...%s, unsaved: true }))`, strings.ReplaceAll(string(theirs), "wrong", "correct")))
	r.visit(bookmark)
	r.sees(".item > summary .chip", "correct")
	r.eval(`Storage.prototype.setItem = () => { throw new Error("full"); }, document.querySelector('[data-mark="correct"]').click()`)
	r.sees(status, "save before you leave")
}

// slowAgent makes a run in which the model took a minute over calls that are steps of their own.
func slowAgent(t *testing.T) string {
	return reporttest.Run{Strategy: "agent", Bugs: map[string]string{"d:a:1": "f"}, Change: func(r *runs.Result) {
		step := agents.ToolUse{Tool: "run", Arguments: map[string]any{"command": "ls src"}, Answer: "a.py\nb.py"}.Step("agent", "ls src")
		step.Seconds = 60
		r.Story.Steps, _ = json.Marshal([]agents.Step{step})
		r.ModelSeconds, r.Resolved = 60, new(true)
	}}.Write(t, t.TempDir())
}

func TestNineRunsAtAGlance(t *testing.T) {
	best := reporttest.Run{Strategy: "mutate", Model: "none", Bugs: map[string]string{"d:a:1": "kp", "d:a:2": "p", "d:a:3": "p"}, Change: func(r *runs.Result) {
		r.PromptTokens, r.ReplyTokens, r.TokensToRepair = 0, 0, 0
	}}
	broken := reporttest.Run{Model: "broken", Bugs: map[string]string{"d:a:1": "pending", "d:a:2": "error", "d:a:3": "not admitted", "d:a:4": "t"}}.Write(t, t.TempDir())
	must(t, os.WriteFile(filepath.Join(broken, "broken", "d_a_4.json"), []byte("{"), 0o644))
	paths := []string{slowAgent(t), broken}
	for n := range 6 {
		paths = append(paths, reporttest.Run{Model: fmt.Sprint("model-", n), Bugs: map[string]string{"d:a:2": "tp"}}.Write(t, t.TempDir()))
	}
	_, _, page := build(t, nil, append(paths, best.Write(t, t.TempDir()))...)
	r := newReader(t)
	r.open(page)

	r.sees(`main > :first-child tbody tr:first-child td`, "mutate|3 of 3")
	const lines = `[...document.querySelectorAll('[data-figure="repairs-by-cost"] path:has(title)')]`
	r.is(`new Set(`+lines+`.map((l) => l.style.stroke + l.getAttribute("stroke-dasharray"))).size`, "8")
	r.sees(`[data-figure="repairs-by-cost"] path title`, "mutate")
	r.do(chromedp.SendKeys(chromedp.CSS(`[data-figure="repairs-by-cost"] select`), "Sec"))
	r.sees(`[data-figure="repairs-by-cost"] .note`, "1 verdict came from the cache")
	r.sees(`[data-figure="repairs-by-cost"] text`, "|50|")
	r.sees(`[data-sheet="standings"] td`, "|61 s")
	r.click(`[data-figure="repairs-by-cost"] button`)
	if figure, _ := os.ReadFile(r.saved("repairs-by-cost.svg")); !strings.Contains(string(figure), `viewBox="-12 -12 `) {
		t.Errorf("the saved chart has no margin: %.200s", figure)
	}
	r.is(`[...document.querySelectorAll(".notice ul")].map((list) => (list.style.width = "200px", list.scrollHeight > list.clientHeight))`, "false,false")

	r.visit("bugs")
	r.click("thead th:nth-child(3) button")
	r.sees(`[aria-sort="descending"], tbody th`, "Repaired by|d:a:2|d:a:1|d:a:3|d:a:4")
	r.is(`((box) => (box.scrollLeft = 500, box.scrollLeft > 100 && document.querySelector("tbody th").getBoundingClientRect().left >= box.getBoundingClientRect().left))(document.querySelector(".scroll"))`, "true")
	r.do(chromedp.SendKeys(chromedp.CSS("#filter-show"), "Resolved"))
	r.do(chromedp.Reload())
	r.sees("#shown", "1 of 4 bugs")
	r.sees(".cell .chip", "flagged|resolved")

	r.click("tbody th a")
	r.sees(".item.candidate > summary .chip", "flagged")
	r.click(".item.step > summary")
	r.sees(".item.step code, .item.step pre", "ls src|a.py\nb.py")
	r.click(".runs a:last-child")
	r.sees(".item > summary b", "base 1|base 2")
	r.click(".item > summary")
	r.sees(".item .fold > summary", "1 test set aside")

	for bug, notice := range map[string]string{"1": "Pending", "2": "Error|the server went away", "3": "Not admitted|no test fails", "4": "Error|its result file cannot be read"} {
		r.visit("bug=d:a:" + bug)
		r.sees(".runs a", "broken")
		r.eval(`[...document.querySelectorAll(".runs a")].find((a) => a.textContent.includes("broken")).click()`)
		r.sees(".notice > *", notice)
	}
	if noise := r.heard(); len(noise) > 0 {
		t.Errorf("the browser said %q", noise)
	}
}
