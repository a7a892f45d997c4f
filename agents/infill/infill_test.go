package infill

import (
	"strings"
	"testing"

	"drydock/agents"
	"drydock/agents/internal/agenttest"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/llmtest"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

const cart = "def total(prices):\n    net = sum(prices)\n    gross = net - tax(net)\n    log(gross)\n    return gross\n"

func repairCart(t *testing.T, server *llmtest.Server, method, fixed string, locations ...bench.Location) agents.Result {
	t.Helper()
	model, err := llm.Open(t.Context(), llmtest.ModelName, llm.Options{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	task := agents.Task{Bug: "project:cart", Language: bench.Python, FromFix: true, Tree: tree.Tree{"cart.py": tree.Text(cart)}, Locations: locations}
	setup := agents.Setup{Task: task, Model: model, Info: model.Info(), Judge: agenttest.Judge{Tree: task.Tree, Fixed: fixed}, Settings: agents.Settings{Patches: 6}}
	result, err := agents.Run(t.Context(), New(Options{Method: method}, nil), setup)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func line(n int) bench.Location { return bench.Location{File: "cart.py", Start: n, End: n} }

// knowing is a model that goes on from the end of its last message as the fixed file does, and does not stop.
// Given the start of the fault, it completes that.
func knowing(fixed string) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply {
		last := r.Messages[len(r.Messages)-1].Content
		if strings.HasSuffix(last, "price * amount") {
			return llmtest.Reply{Text: "  + shipping"} // As SmolLM2 writes it.
		}
		begun := strings.TrimPrefix(last, "```python\n")
		if rest, isOnTrack := strings.CutPrefix(fixed, begun); isOnTrack {
			return llmtest.Reply{Text: rest}
		}
		return llmtest.Reply{Text: strings.TrimPrefix(cart, begun)}
	}
}

var signFixed = strings.Replace(cart, "net - tax", "net + tax", 1)

func TestABegunReplyNeverShowsTheFaultyLine(t *testing.T) {
	server := llmtest.Start(t, llmtest.Config{Script: knowing(signFixed)})
	if result := repairCart(t, server, "", signFixed, line(3)); !result.Repaired {
		t.Errorf("got %+v", result.Candidates)
	}
	for _, r := range server.Requests() {
		if strings.Contains(r.Prompt(), "net - tax(net)") || r.Messages[len(r.Messages)-1].Role != "assistant" {
			t.Errorf("asked:\n%s", r.Prompt())
		}
	}
}

func TestAModelThatFillsInTheMiddleGetsBothSides(t *testing.T) {
	models := []llmtest.Model{{Name: llmtest.ModelName, Capabilities: []string{"completion", "insert"}}}
	server := llmtest.Start(t, llmtest.Config{Models: models, Script: knowing(signFixed)})
	if result := repairCart(t, server, "", signFixed, line(3)); !result.Repaired {
		t.Errorf("got %+v", result.Candidates)
	}
	if got := server.Requests()[0].Suffix; got != "\n    log(gross)\n    return gross\n" {
		t.Errorf("the suffix is %q", got)
	}
}

func TestAServerThatStartsAfreshIsAskedInWords(t *testing.T) {
	server := llmtest.Start(t, llmtest.Config{Script: llmtest.InOrder(llmtest.Reply{Text: "Gladly, here"}, llmtest.Code("gross = net + tax(net)"))})
	if result := repairCart(t, server, "", signFixed, line(3)); !result.Repaired {
		t.Errorf("got %+v", result.Candidates)
	}
	if prompt := server.Requests()[1].Prompt(); !strings.Contains(prompt, "Give only the lines") {
		t.Errorf("asked:\n%s", prompt)
	}
}

func TestSeveralHunksMakeOnePatch(t *testing.T) {
	fixed := strings.Replace(signFixed, "return gross", "return round(gross)", 1)
	server := llmtest.Start(t, llmtest.Config{Script: knowing(fixed)})
	if result := repairCart(t, server, Begun, fixed, line(3), line(5)); !result.Repaired {
		t.Errorf("got %+v", result.Candidates)
	}
}

func TestMissingCodeIsWrittenIntoAGap(t *testing.T) {
	fixed := strings.Replace(cart, "    log(", "    check(gross)\n    log(", 1)
	server := llmtest.Start(t, llmtest.Config{Script: knowing(fixed)})
	if result := repairCart(t, server, Begun, fixed, bench.Location{File: "cart.py", Start: 3, End: 3, Insert: true}); !result.Repaired {
		t.Errorf("got %+v", result.Candidates)
	}
}

func TestARepeatIsNotJudged(t *testing.T) {
	server := llmtest.Start(t, llmtest.Config{Script: knowing(signFixed)})
	result := repairCart(t, server, Begun, "", line(3))
	outcomes := map[string]int{}
	for _, c := range result.Candidates {
		outcomes[c.Outcome]++
	}
	if outcomes[string(judge.TriggerFailed)] != 1 || outcomes[agents.Repeated] == 0 {
		t.Errorf("got %v", outcomes)
	}
}
