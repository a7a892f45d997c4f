package relrepair

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/agents"
	"drydock/agents/internal/agenttest"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/llmtest"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

var update = flag.Bool("update", false, "rewrite the golden prompt")

var base = Base(Defaults())

const (
	cart  = "class Cart:\r\n    def total(self):\r\n        net = sum(self.prices)\r\n        return net - tax(net)\r\n"
	taxes = "RATE = 5\n\n\ndef tax(net):\n    rate = RATE / 100\n    return net * rate\n"
	test  = "@cases(1, 2)\ndef test_total(n):\n    assert cart_of(100).total() == 105\n"
	fix   = "def total(self):\n    net = sum(self.prices)\n    return net + tax(net)\n"
)

func cartTask() agents.Task {
	return agents.Task{
		Bug: "project:cart", Language: bench.Python, FromFix: true,
		Tree:      tree.Tree{"cart.py": tree.Text(cart), "taxes.py": tree.Text(taxes), "test_cart.py": tree.Text(test)},
		Locations: []bench.Location{{File: "cart.py", Start: 4, End: 4}},
		Failures: []judge.Failure{{
			Test: "test_cart.py::test_total[1]", File: "test_cart.py", Message: "assert 95.0 == 105",
			Trace: "test_cart.py:3: in test_total\nE   assert 95.0 == 105\nE    +  where 95.0 = <Cart object at 0x7f3a1c2b9d60>.total()",
		}},
	}
}

type jsonMemory struct{ saved sync.Map }

func (m *jsonMemory) Save(key string, v any) error {
	data, err := json.Marshal(v)
	m.saved.Store(key, string(data))
	return err
}

func (m *jsonMemory) Load(key string, v any) (bool, error) {
	if data, ok := m.saved.Load(key); ok {
		return true, json.Unmarshal([]byte(data.(string)), v)
	}
	return false, nil
}

func setup(t *testing.T, task agents.Task, window, patches int, replies ...llmtest.Reply) (agents.Setup, *llmtest.Server) {
	t.Helper()
	server := llmtest.Start(t, llmtest.Config{Script: llmtest.InOrder(replies...)})
	model, err := llm.Open(t.Context(), llmtest.ModelName, llm.Options{Host: server.URL, NumCtx: window, Backoff: time.Microsecond})
	if err != nil {
		t.Fatal(err)
	}
	addsTax := agenttest.Judge{Tree: task.Tree, Fixed: strings.Replace(cart, "net - tax", "net + tax", 1)}
	return agents.Setup{Task: task, Model: model, Info: model.Info(), Judge: addsTax, Memory: &jsonMemory{}, Settings: agents.Settings{Patches: patches}}, server
}

// repairTwice runs the strategy twice: the second run must come from memory alone.
func repairTwice(t *testing.T, strategy agents.Strategy, s agents.Setup, server *llmtest.Server) agents.Result {
	t.Helper()
	first, err := agents.Run(t.Context(), strategy, s)
	if err != nil {
		t.Fatal(err)
	}
	asked := len(server.Requests())
	// A request may run ahead of a plausible patch and be given up. It is in no result.
	aheadOfARepair := first.Repaired && !s.Settings.AllPatches && s.Settings.Patches != 1
	second, err := agents.Run(t.Context(), strategy, s)
	if diff := cmp.Diff(first, second, cmp.AllowUnexported(agents.Step{})); err != nil || diff != "" || len(server.Requests()) != asked && !aheadOfARepair {
		t.Errorf("the second run made %d requests, and got %v: %s", len(server.Requests())-asked, err, diff)
	}
	return first
}

func TestEveryKindOfReply(t *testing.T) {
	cut := llmtest.Reply{Text: "```python\n" + fix}
	cut.DoneReason = "length"
	s, server := setup(t, cartTask(), 0, 6, cut, llmtest.Reply{Text: "I cannot say."}, llmtest.Busy,
		llmtest.Code(strings.Replace(fix, "+", "-", 1)), llmtest.Code(strings.Replace(fix, "+", "*", 1)),
		llmtest.Reply{Text: "The sign is wrong.\n\n" + llmtest.Code(fix).Text}, llmtest.Code(fix))
	s.Settings.AllPatches = true
	r := repairTwice(t, base, s, server)

	var outcomes []string
	for _, c := range r.Candidates {
		outcomes = append(outcomes, c.Outcome)
	}
	if diff := cmp.Diff([]string{"cut_off", "unparsable", "not_applied", "trigger_failed", "plausible", "plausible"}, outcomes); diff != "" {
		t.Fatal(diff)
	}
	if !r.Repaired || r.Patch != r.Candidates[4].Diff || r.Localization != agents.Perfect || r.PromptTokens == 0 || r.ReplyTokens == 0 {
		t.Errorf("got %+v", r)
	}
	seeds, prompts := map[int64]bool{}, map[string]bool{}
	for _, req := range server.Requests() {
		seeds[req.Seed()], prompts[req.Prompt()] = true, true
	}
	if len(seeds) != 6 || len(prompts) != 1 {
		t.Errorf("%d seeds and %d prompts, want 6 and 1", len(seeds), len(prompts))
	}
}

func TestSeveralLocations(t *testing.T) {
	task := cartTask()
	task.Report, task.Facts = "Totals are too low:\n```\n95.0\n```", map[string]string{"cve": "CVE-0000-0001", "cwe": "CWE-682", "date": "2020"}
	task.Locations = append(task.Locations,
		bench.Location{File: "taxes.py", Start: 1, End: 1},
		bench.Location{File: "taxes.py", Start: 5, End: 5, Insert: true},
		bench.Location{File: "new.py", Insert: true})
	task.Failures = append(task.Failures, judge.Failure{Test: "test_cart.py::test_total[2]", Message: "assert 190.0 == 210"})
	s, server := setup(t, task, 0, 0, llmtest.Reply{Text: "taxes.py:1-1\n```python\nRATE = 7\n```\n" + llmtest.Code(fix).Text})
	s.Judge = nil
	r := repairTwice(t, base, s, server)

	const golden = "testdata/prompt.txt"
	got := server.Requests()[0].Prompt() + "\n"
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("the prompt changed (%v); if that is meant, run with -update:\n%s", err, diff)
	}
	c := r.Candidates[0]
	if len(r.Candidates) != 1 || c.Outcome != agents.NotJudged || !strings.Contains(c.Diff, "+RATE = 7\n") || !strings.Contains(c.Diff, "net + tax(net)\r\n") {
		t.Errorf("got %+v, want one unjudged patch to both files", r.Candidates)
	}
	if len(c.Omitted) != 1 || !strings.Contains(c.Omitted[0], "new.py") {
		t.Errorf("omitted %q, want the location in the missing file", c.Omitted)
	}
}

func wordyTask() agents.Task {
	task := cartTask()
	task.Report = strings.Repeat("The total is wrong. ", 300)
	task.Failures[0].Trace += strings.Repeat("\nE   more detail", 300)
	for _, kind := range []string{"TypeError", "KeyError", "OSError"} {
		other := task.Failures[0]
		other.Message = kind
		task.Failures = append(task.Failures, other)
	}
	return task
}

func TestWhatIsCutIsRecorded(t *testing.T) {
	const name = "test_cart.py::test_total[1]"
	for window, want := range map[int][]string{
		16384: nil,
		1500:  {"3 of the 4 failing tests were left out", "the bug report was shortened from 5999 to 1000 bytes", "the error of " + name + " was shortened from 4904 to 1000 bytes"},
		700: {"3 of the 4 failing tests were left out", "the bug report was left out",
			"the error of " + name + " was shortened from 4904 to 300 bytes", "the source of " + name + " was left out"},
	} {
		s, server := setup(t, wordyTask(), window, 1, llmtest.Code(fix))
		r := repairTwice(t, base, s, server)
		if diff := cmp.Diff(want, r.Candidates[0].Omitted); diff != "" {
			t.Errorf("window %d: %s", window, diff)
		}
		if sent := server.Requests(); !r.Repaired || len(sent) != 1 || !strings.Contains(sent[0].Prompt(), strings.ReplaceAll(cart, "\r", "")[12:]) {
			t.Errorf("window %d: %d requests gave %s", window, len(sent), r.Detail)
		}
	}
}

func TestAPromptThatTheServerRefusesIsShortened(t *testing.T) {
	s, server := setup(t, wordyTask(), 0, 3, llmtest.Reply{Status: 400, Error: "the input length exceeds the context length"}, llmtest.Reply{})
	r := repairTwice(t, base, s, server)
	if len(r.Candidates) != 3 || len(r.Candidates[0].Omitted) == 0 || len(server.Requests()) != 4 {
		t.Errorf("%d requests gave %+v", len(server.Requests()), r.Candidates)
	}
}

func TestAPromptThatCannotFit(t *testing.T) {
	s, server := setup(t, cartTask(), 64, 5, llmtest.Code(fix))
	r := repairTwice(t, base, s, server)
	if len(r.Candidates) != 1 || r.Candidates[0].Outcome != agents.PromptTooLong || !strings.Contains(r.Candidates[0].Detail, "--num-ctx") || len(server.Requests()) != 0 {
		t.Errorf("%d requests gave %+v", len(server.Requests()), r.Candidates)
	}
}

func TestAServerErrorIsNoAttempt(t *testing.T) {
	s, server := setup(t, cartTask(), 0, 1, llmtest.Reply{Status: 400, Error: "out of order"}, llmtest.Code(fix))
	if r, err := agents.Run(t.Context(), base, s); err == nil || len(r.Candidates) != 0 {
		t.Fatalf("got %+v, %v; want an error and no candidate", r, err)
	}
	if r := repairTwice(t, base, s, server); !r.Repaired || len(r.Candidates) != 1 {
		t.Errorf("after the error: %+v", r)
	}
}

func TestLocationsThatAreGuessed(t *testing.T) {
	task := cartTask()
	task.Locations = nil
	s, server := setup(t, task, 0, 1, llmtest.Code(fix))
	r := repairTwice(t, base, s, server)
	if prompt := server.Requests()[0].Prompt(); !r.Repaired || r.Localization != agents.Called || !strings.Contains(prompt, "def tax") || strings.Contains(prompt, "is faulty") {
		t.Errorf("%s localization gave %s with the prompt:\n%s", r.Localization, r.Detail, prompt)
	}
}

func TestLocationsOutsideTheCode(t *testing.T) {
	task := cartTask()
	task.Locations = []bench.Location{{File: "cart.py", Start: 90, End: 91}}
	s, _ := setup(t, task, 0, 1, llmtest.Code(fix))
	if _, err := agents.Run(t.Context(), base, s); err == nil || !strings.Contains(err.Error(), "cart.py has no line 90") {
		t.Errorf("got %v", err)
	}
}
