//go:build integration

package llm

import (
	"os"
	"strings"
	"testing"
)

// TestRealOllama checks what the scripted server takes for granted.
func TestRealOllama(t *testing.T) {
	name := os.Getenv("DRYDOCK_TEST_MODEL")
	if name == "" || os.Getenv("OLLAMA_HOST") == "" {
		t.Fatal("this test needs OLLAMA_HOST and DRYDOCK_TEST_MODEL: run it under scripts/with-ollama.sh")
	}
	m, err := Open(t.Context(), name, Options{NumCtx: 2048, MaxTokens: 8})
	if err != nil {
		t.Fatal(err)
	}
	if info := m.Info(); len(info.Digest) != 64 || info.ServerVersion == "" || info.Window != 2048 {
		t.Errorf("incomplete record: %+v", info)
	}

	reply, err := m.Chat(t.Context(), Request{Messages: []Message{{Role: User, Content: "Write a long story about a ship."}}})
	if err != nil {
		t.Fatal(err)
	}
	if strings.TrimSpace(reply.Text+reply.Thinking) == "" || reply.PromptTokens == 0 || reply.ReplyTokens != 8 || reply.CutOff == "" {
		t.Errorf("got %+v, want a counted reply that is cut off after 8 tokens", reply)
	}

	_, err = m.Chat(t.Context(), words(3000, 0))
	wantError(t, err, ErrPromptTooLong)

	_, err = Open(t.Context(), "no-such-model", Options{})
	wantError(t, err, ErrNoModel, "ollama pull no-such-model")
}
