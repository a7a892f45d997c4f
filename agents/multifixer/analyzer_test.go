package multifixer

import (
	"fmt"
	"testing"

	"drydock/agents/internal/tooluse"
	"drydock/agents/llm"
	"drydock/internal/code"
	"drydock/internal/code/replies"
)

func TestCallsAreReadInEveryForm(t *testing.T) {
	for _, reply := range []string{
		"Let me look.\nCALL method_body Cart.total",
		"`CALL method_body(\"Cart.total\")`",
		"**Tool:** get_method_body name=Cart.total",
		"CALL method_body Cart.total\nIt returns 5.\nROOT CAUSE: made up",
		"Thought: hm\nAction: method_body\nAction Input: \"Cart.total\"",
		"```python\nmethod_body(name='Cart.total')\n```",
		`{"name": "method_body", "arguments": {"name": "Cart.total"}}`,
		"<tool_call>\n{\"name\": \"getMethodBody\", \"arguments\": \"{\\\"symbol\\\": \\\"Cart.total\\\"}\"}\n</tool_call>",
		`[TOOL_CALLS][{"function": {"name": "method_body", "parameters": ["Cart.total"]}}]`,
		`Use {braces} like so: {"tool": "method_body", "name": "Cart.total"}`,
		"<function=method_body>\n<parameter=name>\nCart.total\n</parameter>\n</function>",
	} {
		calls := readTurn(llm.Reply{Text: reply}).calls
		same(t, reply, fmt.Sprint(len(calls), callOf(calls[0])), "1 {method_body Cart.total}")
	}
	same(t, "parts of a name", tooluse.Call{Arguments: `{"method_name": "total", "class_name": "Cart", "file": "cart.py"}`}.Text(), "cart.py::Cart::total")
	for _, reply := range []string{
		"**Root cause:** It calls search(x).\n\n**Relevant:** `Cart.total`, taxed",
		"## Root Cause\nIt calls search(x).\n## Relevant code\n- Cart.total\n- taxed()",
		`{"root_cause": "It calls search(x).", "relevant": ["Cart.total", "taxed"]}`,
		`{"root_cause": "It calls search(x).", "relevant": ["Cart.total", "taxed", "`,
	} {
		got := readTurn(llm.Reply{Text: reply})
		same(t, reply, fmt.Sprint(got.calls, got.cause, got.relevant), "[]It calls search(x).[Cart.total taxed]")
	}
}

func TestTools(t *testing.T) {
	x, err := code.NewIndex(t.Context(), shop.Tree, "")
	if err != nil {
		t.Fatal(err)
	}
	for c, want := range map[call]string{
		{"method_body", "taxed"}:                          "tax.py:4-5 taxed\ndef taxed(amount):\n    return amount * 0",
		{"class_outline", "Cart"}:                         "def empty(self)",
		{"class_outline", "tax.py"}:                       "UNIT",
		{"class_hierarchy", "Base"}:                       "subclass cart.py:9-15 Cart",
		{"class_hierarchy", "Cart"}:                       "superclass cart.py:5-6 Base",
		{"fields", "Cart"}:                                "limit = 3 (from Base)",
		{"imports", "Cart"}:                               "import math\nfrom tax import taxed",
		{"imports", "tax"}:                                "(none)",
		{"callers", "taxed"}:                              "cart.py:12 in Cart.total: return -taxed(found)",
		{"search", "SUM("}:                                "cart.py:11 in Cart.total",
		{"test_source", "tests/test_cart.py::test_total"}: "== 6",
		{"test_source", "taxed"}:                          "Nothing was found",
		{"class_outline", "../../etc/passwd"}:             "Nothing was found",
		{"search", ""}:                                    `needs one argument, "text"`,
		{"shell", "ls"}:                                   `There is no tool "shell". The tools are method_body,`,
	} {
		got, _ := tooluse.LookUp(x, c.tool, c.argument)
		holds(t, fmt.Sprint(c), got.Text, want)
	}
}

func TestTheAnalysisIsStoredAndReused(t *testing.T) {
	for _, native := range []bool{true, false} {
		r := newRig(t, func(q request) llm.Reply {
			switch {
			case q.role != "analyze":
				return drafting(q)
			case len(q.Messages) > 2:
				return text("ROOT CAUSE: No tax is added.\nRELEVANT: Cart.empty, taxed, made_up")
			case len(q.Tools) > 0:
				return llm.Reply{ToolCalls: []llm.ToolCall{{ID: "7", Name: "callers", Arguments: `{"name": "total"}`}}}
			}
			return text("CALL callers total")
		})
		r.setup.Info.Tools, r.setup.Analyses = native, &memory{}
		analysis, _, err := Analyze(t.Context(), r.setup, r.options, nil)
		same(t, "the analysis", fmt.Sprint(analysis.RootCause, len(analysis.Snippets), analysis.Reused, err), "No tax is added.2 false <nil>")
		answer := r.requests[1].Messages[3]
		same(t, "the answer's form", answer.Role+answer.ToolCallID, map[bool]string{true: "tool7", false: "user"}[native])
		holds(t, "the answer", answer.Content, "cart.py:15 in Cart.empty")
		holds(t, "the protocol", r.requests[0].text, map[bool]string{true: "!CALL", false: "CALL"}[native])

		r.requests, r.setup.Settings.Seed = nil, 99
		holds(t, "the result", string(r.run().Analysis), `"reused":true`)
		same(t, "requests", len(r.asked("analyze")), 0)
		holds(t, "a Proposer's prompt", r.asked("propose")[0].text, "No tax is added.", "# Related code: Cart.empty", "!# Related code: taxed")

		r.options.Reanalyze = true
		holds(t, "with --reanalyze", string(r.run().Analysis), `"reused":false`)
		r.options.Reanalyze, r.setup.Info.Digest = false, "another"
		holds(t, "another model's", string(r.run().Analysis), `"reused":false`)
	}
}

func TestTheAnalyzerIsBounded(t *testing.T) {
	r := newRig(t, func(q request) llm.Reply {
		if q.Format != nil {
			return text("The function taxed multiplies by zero.")
		}
		return text("CALL method_body empty\nCALL search a%d\nCALL search b%[1]d", len(q.Messages))
	})
	analysis, _, err := Analyze(t.Context(), r.setup, r.options, nil)
	same(t, "calls, requests, error", fmt.Sprint(len(analysis.Calls), len(r.requests), err), "10 5 <nil>")
	same(t, "a repeated call", analysis.Calls[3].Answer, sayRepeated)
	same(t, "the conclusion", analysis.RootCause+analysis.Snippets[0].Name, "The function taxed multiplies by zero.Cart.empty")
}

func TestAConclusionInPlainWords(t *testing.T) {
	for reply, want := range map[string]string{"The root cause is in `taxed`.": "1 true", "The root cause is bad luck.": "3 false",
		"ROOT CAUSE: What is wrong, why the test fails.": "3 false"} {
		r := newRig(t, func(request) llm.Reply { return text("%s", reply) })
		analysis, _, _ := Analyze(t.Context(), r.setup, r.options, nil)
		same(t, reply, fmt.Sprint(len(r.requests), analysis.RootCause != ""), want)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add("CALL search x\nROOT CAUSE: y\nRELEVANT: z")
	f.Add("{\"name\": \"fields\", \"args\": []}\nHunk 2\n```\ndef taxed(a):\n  pass\n```")
	v, _, err := shop.Source().Draft(shop.Locations, false)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		readTurn(llm.Reply{Text: reply})
		var a answer
		a.Text = reply
		if n, _, err := readChoice(a, "hunk", []int{2}); err == nil && n != 2 {
			t.Errorf("%d was chosen", n)
		}
		if next, _, err := v.Read(reply, replies.Ask{Hunks: v.Numbers(), Likeliest: 1}); err == nil {
			graphOf(next)
		}
	})
}
