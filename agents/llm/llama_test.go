//go:build integration && soak

package llm

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// TestRealLlamaCpp needs the server that `make test-llama` starts, whose window is 1,024 tokens.
func TestRealLlamaCpp(t *testing.T) {
	address := os.Getenv("DRYDOCK_TEST_LLAMA")
	if address == "" {
		t.Fatal("this test needs a llama.cpp server: run make test-llama")
	}
	m, err := Open(t.Context(), realModel(t, "DRYDOCK_TEST_MODEL")+"@lab", lab(address, Endpoint{}))
	if err != nil {
		t.Fatal(err)
	}
	if window := m.Info().Window; window != 1024 {
		t.Errorf("the window is %d, want the server's", window)
	}

	req := say("Write a long story about a ship.")
	req.MaxTokens = 4
	if reply := chat(t, m, req); reply.ReplyTokens != 4 || reply.PromptTokens == 0 || reply.CutOff == "" || len(reply.Notes) > 0 {
		t.Errorf("got %+v, want a counted reply that is cut off after 4 tokens", reply)
	}

	req = say("Is the sea wet? Answer in JSON.")
	req.Format = json.RawMessage(`{"type":"object","properties":{"wet":{"enum":["aye"]}},"required":["wet"],"additionalProperties":false}`)
	var answer struct{ Wet string }
	if reply := chat(t, m, req); json.Unmarshal([]byte(reply.Text), &answer) != nil || answer.Wet != "aye" {
		t.Errorf("got %+v, want the one object that the schema allows", reply)
	}

	const begun = "1, 2, 3, 4,"
	req = say("Count to ten.")
	req.Messages = append(req.Messages, Message{Role: Assistant, Content: begun})
	req.Temperature, req.MaxTokens, req.Stop = new(0.0), 20, []string{"7"}
	if reply := chat(t, m, req); strings.TrimSpace(strings.TrimPrefix(reply.Text, begun)) != "5, 6," || reply.CutOff != "" {
		t.Errorf("got %+v, want the begun reply to go on up to the stop", reply)
	}

	// Each digit is a token, so this passes the client's estimate and the server must refuse it.
	_, err = m.Chat(t.Context(), say(strings.Repeat("1234567890", 110)))
	wantError(t, err, ErrPromptTooLong)
}
