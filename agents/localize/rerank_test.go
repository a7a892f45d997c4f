package localize

import (
	"fmt"
	"strings"
	"testing"

	"drydock/agents/llm"
	"drydock/internal/llmtest"
	"drydock/internal/scan"
	"drydock/internal/snapshot"
)

func reranker(t *testing.T, window int, script llmtest.Script) (Reranker, *llmtest.Server) {
	server := llmtest.Start(t, llmtest.Config{Script: script})
	model, err := llm.Open(t.Context(), llmtest.ModelName, llm.Options{Host: server.URL, NumCtx: window, MaxTokens: 256})
	check(t, err)
	return Reranker{Model: model}, server
}

func TestRerank(t *testing.T) {
	s := snapshot.OfTree(project("p/a.py", "def add(x):\n    body", "p/b.py", "", "p/c.py", "", "p/d.py", ""), scan.Suffixes())
	matches := []Match{{Path: "p/a.py"}, {Path: "p/b.py"}, {Path: "p/c.py"}, {Path: "p/d.py"}}
	for reply, want := range map[string]string{
		`{"files": ["p/c.py", "p/made_up.py", "p/d.py", "./p/c.py", "b.py"]}`: "[p/c.py p/b.py p/a.py p/d.py] [p/made_up.py p/d.py]",
		"<think>p/c.py?</think>I think, e.g., 1. `p/b.py`.":                   "[p/b.py p/a.py p/c.py p/d.py] []",
		`{"files": ["p/c.py", "p/`:                                            "[p/c.py p/a.py p/b.py p/d.py] []",
		"No idea.":                                                            "[p/a.py p/b.py p/c.py p/d.py] []",
	} {
		r, server := reranker(t, 4096, llmtest.InOrder(llmtest.Reply{Text: reply}))
		got, choice, err := r.Rerank(t.Context(), s, "It fails", Fused, matches, 3)
		check(t, err)
		equal(t, fmt.Sprint(Ranking{Matches: got}.Paths(), choice.Invented), want)
		if sent := server.Requests()[0].Prompt(); !strings.Contains(sent, "p/a.py\n    def add(x)\n") || strings.Contains(sent, "body") || strings.Contains(sent, "d.py") {
			t.Errorf("the prompt is %s", sent)
		}
	}
}

func TestAListLongerThanTheWindowIsShownInParts(t *testing.T) {
	var matches []Match
	for i := range 600 {
		matches = append(matches, Match{Path: fmt.Sprintf("package/module%d.py", i)})
	}
	r, server := reranker(t, 2048, func(req llmtest.Request) llmtest.Reply {
		if strings.Contains(req.Prompt(), "module555.py") {
			return llmtest.Reply{Text: "package/module555.py"}
		}
		return llmtest.Reply{Text: `{"files": []}`}
	})
	got, choice, err := r.Rerank(t.Context(), nil, strings.Repeat("A long report. ", 2000), None, matches, 20)
	check(t, err)
	equal(t, Ranking{Matches: got}.Paths(), []string{"package/module555.py"})
	var sent strings.Builder
	for _, req := range server.Requests() {
		sent.WriteString(req.Prompt())
	}
	for _, m := range matches {
		if !strings.Contains(sent.String(), m.Path) || choice.Invented != nil {
			t.Fatalf("%s was never shown, or %v was invented", m.Path, choice.Invented)
		}
	}
}

func TestEmbeddingsAddASignal(t *testing.T) {
	server := llmtest.Start(t, llmtest.Config{Models: []llmtest.Model{{Name: "e:latest", Capabilities: []string{"embedding"}}}})
	embedder, err := llm.OpenEmbedder(t.Context(), "e", "", llm.Options{Host: server.URL})
	check(t, err)
	// The words are too common for a query, so only the embeddings can match them.
	s := snapshot.OfTree(project("a.py", "# other things", "z.py", "# should never work"), scan.Suffixes())
	equal(t, rank(t, NewIndex(""), s, "should work", Options{}).Paths()[0], "a.py")
	first := rank(t, NewIndex(""), s, "should work", Options{Embedder: embedder}).Matches[0]
	equal(t, []string{first.Path, first.Reasons[0]}, []string{"z.py", "close in meaning"})
}
