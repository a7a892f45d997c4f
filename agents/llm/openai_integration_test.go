//go:build integration

package llm

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func realModel(t *testing.T, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" || os.Getenv("OLLAMA_HOST") == "" {
		t.Fatalf("this test needs OLLAMA_HOST and %s: run it under scripts/with-ollama.sh", variable)
	}
	return os.Getenv(variable)
}

// TestRealCompatibleServer has Ollama's own /v1 as its peer.
func TestRealCompatibleServer(t *testing.T) {
	name := realModel(t, "DRYDOCK_TEST_MODEL")
	server, err := Server(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	opts := lab(server.Address, Endpoint{})
	opts.NumCtx, opts.MaxTokens = 2048, 24
	_, err = Open(t.Context(), "no-such-model@lab", opts)
	wantError(t, err, ErrNoModel)
	for _, spelled := range []string{name, name + "@lab"} {
		m, err := Open(t.Context(), spelled, opts)
		if err != nil {
			t.Fatal(err)
		}
		req := say("Is the sea wet? Answer in JSON.")
		req.Format = json.RawMessage(`{"type":"object","properties":{"wet":{"enum":["aye"]}},"required":["wet"],"additionalProperties":false}`)
		var answer struct{ Wet string }
		if reply := chat(t, m, req); json.Unmarshal([]byte(reply.Text), &answer) != nil || answer.Wet != "aye" || reply.CutOff != "" {
			t.Errorf("%s: got %+v, want the one object that the schema allows", spelled, reply)
		}
		if spelled == name {
			continue
		}
		req = say("Write a long story about a ship.")
		req.MaxTokens = 4
		if reply := chat(t, m, req); reply.ReplyTokens != 4 || reply.PromptTokens == 0 || reply.CutOff == "" || len(reply.Notes) > 0 {
			t.Errorf("got %+v, want a counted reply that is cut off after 4 tokens", reply)
		}
		if notes := strings.Join(m.Info().Notes, "\n"); !strings.Contains(notes, "cannot set the window") {
			t.Errorf("the notes do not warn of the window: %s", notes)
		}
	}
}

func TestRealEmbeddings(t *testing.T) {
	e, err := OpenEmbedder(t.Context(), realModel(t, "DRYDOCK_TEST_EMBED_MODEL"), t.TempDir(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	docs := embed(t, e, Document, "def sort_names(people)", "def sales_tax(amount)", strings.Repeat("{[(1,2)]}", 3000))
	q := embed(t, e, Query, "compute the VAT on a price")[0]
	if Cosine(q, docs[1]) <= Cosine(q, docs[0]) || len(docs[2]) != len(q) {
		t.Errorf("cosines %v and %v, and %d numbers for the long text", Cosine(q, docs[0]), Cosine(q, docs[1]), len(docs[2]))
	}
}
