package relrepair

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/clean"
	"drydock/internal/code"
)

//go:embed base.tmpl
var baseText string

var baseTemplate = template.Must(template.New("base").Funcs(template.FuncMap{"fence": fence}).Parse(baseText))

// budget bounds what a prompt holds besides the buggy code, which is never cut: a
// count of tests, and bytes for each test's source, each error and the report.
type budget struct{ tests, source, trace, report int }

// budgets are tried in turn until a prompt fits the model's window.
var budgets = []budget{
	{tests: 5, source: 12000, trace: 6000, report: 16000},
	{tests: 3, source: 5000, trace: 2500, report: 4000},
	{tests: 1, source: 2000, trace: 1000, report: 1000},
	{tests: 1, trace: 300},
}

// replySlack is the room, in tokens, that a reply gets beyond the code that it replaces.
const replySlack = 256

// material is all that a prompt can be made of.
type material struct {
	task      agents.Task
	source    *agents.Source
	units     []code.Unit
	locations []bench.Location
	kind      string
	// missed describes the locations that no unit covers.
	missed []string
}

type prompt struct {
	request llm.Request
	omitted []string
}

// prompts returns the distinct prompts that the budgets give, the fullest first. Each
// must leave room for the reply, by an estimate. The shortest then comes once more
// without that condition, so that no estimate alone makes a prompt too long.
func (m material) prompts() ([]prompt, error) {
	reserve := replySlack
	for _, u := range m.units {
		reserve += llm.EstimateTokens(u.Text)
	}
	var prompts []prompt
	for _, b := range budgets {
		v := m.view(b)
		var system, user strings.Builder
		if err := cmp.Or(baseTemplate.ExecuteTemplate(&system, "system", v), baseTemplate.ExecuteTemplate(&user, "user", v)); err != nil {
			return nil, fmt.Errorf("write the prompt: %w", err)
		}
		messages := []llm.Message{{Role: llm.System, Content: system.String()}, {Role: llm.User, Content: user.String()}}
		if n := len(prompts); n == 0 || !slices.EqualFunc(prompts[n-1].request.Messages, messages, func(a, b llm.Message) bool { return a.Content == b.Content }) {
			prompts = append(prompts, prompt{llm.Request{Messages: messages, Reserve: reserve}, v.omitted})
		}
	}
	last := prompts[len(prompts)-1]
	last.request.Reserve = 0
	return append(prompts, last), nil
}

// view is what the template sees.
type view struct {
	Language, Tag    string
	Weakness, Report string
	Tests            []testView
	MoreTests        int
	Guessed          bool
	Units            []unitView
	omitted          []string
}

type testView struct{ Name, Source, Error string }

type unitView struct {
	code.Unit
	// Marks point to the faulty lines. They follow the code, since a model copies
	// markers inside it into its patch.
	Marks []string
}

func (m material) view(b budget) *view {
	tag := code.LanguageOf(m.units[0].Path)
	v := &view{Language: strings.ToUpper(tag[:1]) + tag[1:], Tag: tag, Guessed: m.kind == agents.Traced || m.kind == agents.Called}
	for _, reason := range m.missed {
		v.omitted = append(v.omitted, "a suspect location was left out: "+reason)
	}
	ids := []string{m.task.Facts["cve"], m.task.Facts["cwe"]}
	v.Weakness = clean.Text(strings.Join(slices.DeleteFunc(ids, func(id string) bool { return id == "" }), ", "))
	v.Report = v.fit("the bug report", clean.Text(strings.TrimSpace(m.task.Report)), b.report)

	shown := m.task.Failures[:min(len(m.task.Failures), b.tests)]
	if v.MoreTests = len(m.task.Failures) - len(shown); v.MoreTests > 0 {
		v.omitted = append(v.omitted, fmt.Sprintf("%d of the %d failing tests were left out", v.MoreTests, len(m.task.Failures)))
	}
	seen := map[string]bool{} // A test with parameters fails several times and has one source.
	for _, f := range shown {
		t := testView{Name: agents.Scrub(clean.Line(f.Test, 300))}
		if u, ok := m.source.Test(f); ok && !seen[u.Label()] {
			seen[u.Label()] = true
			t.Source = v.fit("the source of "+t.Name, u.Text, b.source)
		}
		t.Error = v.failure(t.Name, agents.Scrub(f.Message), agents.Scrub(f.Trace), b.trace)
		v.Tests = append(v.Tests, t)
	}
	for _, u := range m.units {
		v.Units = append(v.Units, unitView{u, m.marks(u)})
	}
	return v
}

// failure gives a test's trace, after its message where the trace does not hold it.
func (v *view) failure(test, message, trace string, limit int) string {
	trace = v.fit("the error of "+test, strings.TrimSpace(trace), limit)
	if strings.Contains(trace, message) {
		return trace
	}
	return v.fit("the message of "+test, message, limit) + "\n" + trace
}

// fit holds text to about limit bytes, and records what that took.
func (v *view) fit(what, text string, limit int) string {
	switch {
	case len(text) <= limit:
		return text
	case limit == 0:
		v.omitted = append(v.omitted, what+" was left out")
		return ""
	}
	v.omitted = append(v.omitted, fmt.Sprintf("%s was shortened from %d to %d bytes", what, len(text), limit))
	return clean.Cut(text, limit)
}

// maxQuoted is the longest run of faulty lines that is quoted whole.
const maxQuoted = 12

// marks describes the locations in a unit by their lines, counted from its first.
func (m material) marks(u code.Unit) []string {
	if m.kind == agents.Called {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(u.Text, "\n"), "\n")
	quote := func(n int) string { return cmp.Or(strings.TrimSpace(lines[n-1]), "(a blank line)") }
	verdict := "is faulty"
	if m.kind == agents.Traced {
		verdict = "is on the way to the error"
	}
	var marks []string
	for _, loc := range m.locations {
		if loc.File != u.Path {
			continue
		}
		first, last := loc.Start-u.Start+1, min(loc.End-u.Start+1, len(lines))
		switch {
		case loc.Insert && first >= 1 && first <= len(lines):
			marks = append(marks, fmt.Sprintf("Code is missing after line %d of this block: %s", first, quote(first)))
		case loc.Insert:
			// The place may lie among the blank lines beside the unit that stands for it.
			if near, _ := m.source.Units([]bench.Location{loc}); slices.ContainsFunc(near, func(n code.Unit) bool { return n.Start == u.Start }) {
				marks = append(marks, "Code is missing "+map[bool]string{true: "before", false: "after"}[first < 1]+" this block.")
			}
		case last-max(first, 1) >= maxQuoted:
			first = max(first, 1)
			marks = append(marks, fmt.Sprintf("Lines %d to %d of this block are faulty, starting with: %s", first, last, quote(first)))
		default:
			for n := max(first, 1); n <= last; n++ {
				marks = append(marks, fmt.Sprintf("Line %d of this block %s: %s", n, verdict, quote(n)))
			}
		}
	}
	return marks
}

// fence puts text in a Markdown code block that nothing in it can close.
func fence(tag, text string) string {
	ticks := "```"
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks + tag + "\n" + strings.TrimRight(text, "\n") + "\n" + ticks
}
