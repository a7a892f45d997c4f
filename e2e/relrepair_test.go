//go:build integration

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/llmtest"
)

// The model finds the fix only once it is shown a function that calls the helper.
func TestPipelineRepairsWithAHelperFromAnotherFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ wrong, right, signature, similar string }{
		"lending": {
			"def due_date(self, start):\n    return start\n",
			"def due_date(self, start):\n    return self.hours.next_open_day(start + timedelta(days=LOAN_DAYS))\n",
			"def next_open_day(self, day: date) -> date", "return hours.next_open_day(",
		},
		"billing": {
			"public long total(Currency currency) {\n    return net;\n}\n",
			"public long total(Currency currency) {\n    return currency.roundToCoin(net + net * taxPerMille / 1000);\n}\n",
			"public long roundToCoin(long cents)", "return currency.roundToCoin(net + tax);",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, nil)
			u.serve(llmtest.Config{Models: []llmtest.Model{{Name: llmtest.ModelName}, llmtest.Embedding}, Script: func(r llmtest.Request) llmtest.Reply {
				if strings.Contains(r.Prompt(), c.similar) {
					return llmtest.Code(c.right)
				}
				return llmtest.Code(c.wrong)
			}})
			u.write("mine/bug.tmpl", strings.Replace(u.run(0, "prompts", "bug").stdout.String(), "You fix bugs", "You mend faults", 1))
			args := []string{"repair", filepath.Join(examples, name), "--strategy", "pipeline", "--embed-model", llmtest.Embedding.Name,
				"--sig-rounds", "1", "--snip-same-file", "0", "--prompts", "mine", "--jobs", "1", "--json", "--check", "--out"}
			line := u.run(0, append(args, "first")...).lines()[0]
			equal(t, "the result", []any{line["repaired_stage"], line["outcomes"]}, []any{"snip", object{"trigger_failed": 1.0, "repeated": 1.0, "plausible": 1.0}})
			var shown [][2]bool
			for _, r := range u.server.Requests()[:4] {
				shown = append(shown, [2]bool{strings.Contains(r.Prompt(), c.signature), strings.Contains(r.Prompt(), c.similar)})
				equal(t, "the prompt's start", r.Prompt()[:15], "You mend faults")
			}
			equal(t, "what base, the query, sig and snip were shown", shown, [][2]bool{{false, false}, {false, false}, {true, false}, {false, true}})

			embedded := len(u.server.Batches())
			u.run(0, append(args, "second")...)
			if again := len(u.server.Batches()) - embedded; embedded == 0 || again > 0 {
				t.Errorf("the first run embedded %d batches, and the second %d", embedded, again)
			}

			must(t, os.RemoveAll(u.path("mine")))
			u.server.Close()
			u.run(0, "repair", "--replay", "first", "--check", "--out", "replay")
		})
	}
}
