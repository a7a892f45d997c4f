package multifixer

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

// shop has three hunks: 1 calls the function that holds 3, and 2 is a place for a constant.
var shop = agents.Task{
	Bug: "project:shop", Language: "python", Report: "Totals are wrong.", FromFix: true,
	Tree: tree.Tree{
		"cart.py": tree.Text("import math\nfrom tax import taxed\n\n\nclass Base:\n    limit = 3\n\n\nclass Cart(Base):\n    def total(self, items):\n" +
			"        found = sum(items)\n        return -taxed(found)\n\n    def empty(self):\n        return self.total([]) == 0\n"),
		"tax.py":             tree.Text("UNIT = 100\n\n\ndef taxed(amount):\n    return amount * 0\n"),
		"tests/test_cart.py": tree.Text("from cart import Cart\n\n\ndef test_total():\n    assert Cart().total([5]) == 6\n"),
	},
	Locations: []bench.Location{{File: "tax.py", Start: 5, End: 5}, {File: "cart.py", Start: 12, End: 12}, {File: "tax.py", Start: 1, End: 1, Insert: true}},
	Failures:  []judge.Failure{{Test: "tests/test_cart.py::test_total", File: "tests/test_cart.py", Message: "assert 0 == 6", Trace: "E  assert 0 == 6"}},
}

var shopFix = map[string]string{"propose 1": "return taxed(found)", "propose 2": "RATE = 1.2", "propose 3": "return amount * RATE"}

// request is a request with the role that it addresses, such as "next" or "propose 2".
type request struct {
	llm.Request
	role, text string
}

var proposal = regexp.MustCompile(`# Write (?:hunk (\d+)|(all) hunks)`)

// rig is a scripted model, and a judge that looks only for words in a diff.
type rig struct {
	t       *testing.T
	options Options
	setup   agents.Setup
	script  func(request) llm.Reply

	mu       sync.Mutex
	requests []request
	judged   []string
}

func newRig(t *testing.T, script func(request) llm.Reply) *rig {
	r := &rig{t: t, options: Defaults(), script: script}
	r.setup = agents.Setup{Task: shop, Model: r, Judge: r, Info: llm.Info{Name: "m", Window: 16384}}
	return r
}

func (r *rig) Chat(_ context.Context, req llm.Request) (llm.Reply, error) {
	q := request{Request: req, role: "analyze"}
	for _, m := range req.Messages {
		q.text += m.Content + "\n"
	}
	for heading, role := range map[string]string{"# Which hunk is next?": "next", "# Which draft is best?": "select", "# Mend the patch": "refine"} {
		if strings.Contains(q.text, heading) {
			q.role = role
		}
	}
	if m := proposal.FindStringSubmatch(q.text); m != nil {
		q.role = "propose " + m[1] + m[2]
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, q)
	reply := r.script(q)
	reply.PromptTokens, reply.ReplyTokens = 90, 10
	return reply, nil
}

func (r *rig) Expect(int) {}

func (r *rig) Validate(_ context.Context, diff []byte) (judge.Verdict, error) {
	text := string(diff)
	r.judged = append(r.judged, text)
	switch {
	case strings.Contains(text, "BROKEN"):
		return judge.Verdict{Outcome: judge.CompileFailed, Detail: "no such word", Diagnostics: []judge.Diagnostic{{File: "cart.py", Line: 12, Message: "no such word"}}}, nil
	case strings.Contains(text, "+        return taxed(found)\n") && strings.Contains(text, "+RATE = 1.2\n") && strings.Contains(text, "+    return amount * RATE\n"):
		return judge.Verdict{Outcome: judge.Plausible}, nil
	}
	failure := shop.Failures[0]
	failure.Message, failure.Trace = "assert 7 == 6", ""
	return judge.Verdict{Outcome: judge.TriggerFailed, Detail: failure.Message, Failures: []judge.Failure{failure}}, nil
}

func (r *rig) run() agents.Result {
	r.t.Helper()
	strategy, err := New(r.options, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	result, err := agents.Run(r.t.Context(), strategy, r.setup)
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}

func (r *rig) asked(role string) []request {
	return slices.DeleteFunc(slices.Clone(r.requests), func(q request) bool { return !strings.HasPrefix(q.role, role) })
}

// order lists the hunks as they were drafted.
func (r *rig) order() string {
	var hunks []string
	for i, q := range r.asked("propose") {
		if i%len(r.options.Proposers) == 0 {
			hunks = append(hunks, strings.TrimPrefix(q.role, "propose "))
		}
	}
	return strings.Join(hunks, " ")
}

func text(format string, args ...any) llm.Reply { return llm.Reply{Text: fmt.Sprintf(format, args...)} }

func block(source string) llm.Reply { return text("```python\n%s\n```", source) }

// drafting drafts the fix, and has nothing to say in any other role.
func drafting(q request) llm.Reply {
	if source, ok := shopFix[q.role]; ok {
		return block(source)
	}
	return text("hmm")
}

func outcomes(r agents.Result) string {
	var all []string
	for _, c := range r.Candidates {
		all = append(all, c.Stage+":"+c.Outcome)
	}
	return strings.Join(all, " ")
}

func story(r agents.Result) (lines string) {
	for _, s := range r.Steps {
		lines += s.Kind + ": " + s.Summary + "\n"
	}
	return lines
}

func holds(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if lacking, ok := strings.CutPrefix(part, "!"); ok == strings.Contains(text, lacking) {
			t.Errorf("%s is wrong about %q:\n%s", what, part, text)
		}
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type memory struct{ sync.Map }

func (m *memory) Load(key string, v any) (bool, error) {
	data, ok := m.Map.Load(key)
	if !ok {
		return false, nil
	}
	return true, json.Unmarshal(data.([]byte), v)
}

func (m *memory) Save(key string, v any) error {
	data, err := json.Marshal(v)
	m.Store(key, data)
	return err
}
