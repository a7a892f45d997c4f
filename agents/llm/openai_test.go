package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/llmtest"
)

const testKey = "sk-test/0123456789"

func say(text string) Request { return Request{Messages: []Message{{Role: User, Content: text}}} }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// lab gives options in which the server "lab" is at that address.
func lab(address string, e Endpoint) Options {
	e.URL, e.KeyVariable = address, "LAB_KEY"
	return Options{Servers: map[string]Endpoint{"lab": e}, Keys: map[string]Secret{"LAB_KEY": NewSecret(testKey + "\n")}, Backoff: time.Microsecond}
}

func openLab(t *testing.T, model llmtest.Model, e Endpoint, replies ...llmtest.Reply) (Model, *llmtest.Server) {
	t.Helper()
	s := llmtest.Start(t, llmtest.Config{Key: testKey, Models: []llmtest.Model{model}, Script: llmtest.InOrder(replies...)})
	m, err := Open(t.Context(), model.Name+"@lab", lab(s.URL, e))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { queues.Delete(m.Info().Server) })
	return m, s
}

func chat(t *testing.T, m Model, req Request) Reply {
	t.Helper()
	reply, err := m.Chat(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

var (
	plain = llmtest.Model{Name: "coder"}
	fine  = llmtest.Reply{Text: "fine"}
)

func TestCompatibleSendsZerosAndLeavesNothingToTheServer(t *testing.T) {
	m, s := openLab(t, llmtest.Model{Name: "coder", Window: 1000}, Endpoint{}, fine)
	equal(t, chat(t, m, say("hi")).Text, "fine")
	equal(t, s.Requests()[0].Body, object{
		"model": "coder", "messages": []any{object{"role": "user", "content": "hi"}}, "stream": false,
		"seed": 0.0, "temperature": 0.0, "top_p": 0.9, "max_tokens": 991.0,
	})
	equal(t, []any{m.Info().Name, m.Info().Window, m.Info().Server}, []any{"coder@lab", 1000, s.URL + "/v1"})
}

func TestErrorsUnderHTTP200AreRetriedAndNeverAReply(t *testing.T) {
	for name, fault := range map[string]llmtest.Reply{
		"error object":    {Body: `{"error": {"code": 502, "message": "provider down"}}`},
		"error in choice": {Body: `{"choices": [{"finish_reason": "stop", "error": {"message": "lost"}, "message": {"content": "half"}}]}`},
		"reason error":    {Text: "half", DoneReason: "error"},
		"no reason":       {Text: "half", Unfinished: true},
		"no choices":      {Body: `{"choices": []}`},
		"a proxy's page":  {Body: `<html>`},
		"dropped":         {Drop: true},
		"408":             {Status: 408}, "429": {Status: 429}, "502": {Status: 502}, "503": {Status: 503},
		"402 for now": {Status: 402, RetryAfter: "0"},
	} {
		t.Run(name, func(t *testing.T) {
			m, _ := openLab(t, plain, Endpoint{}, fault, fault, fine)
			equal(t, chat(t, m, say("hi")).Text, "fine")
			m, s := openLab(t, plain, Endpoint{}, fault)
			_, err := m.Chat(t.Context(), say("hi"))
			wantError(t, err, nil, "failed 7 times")
			equal(t, len(s.Requests()), tries)
		})
	}
}

func TestWhatStopsARunIsNotRetried(t *testing.T) {
	for _, c := range []struct {
		reply  llmtest.Reply
		target error
		says   string
	}{
		{llmtest.Reply{Status: 401}, ErrRefused, "LAB_KEY"},
		{llmtest.Reply{Status: 402}, ErrRefused, "no credit"},
		{llmtest.Reply{Body: `{"error": {"code": 402, "message": "pay"}}`}, ErrRefused, "no credit"},
		{llmtest.Reply{Status: 429, Body: `{"error": {"code": "insufficient_quota", "message": "pay"}}`}, ErrRefused, "no credit"},
		{llmtest.Reply{Status: 404}, ErrNoModel, "check the name"},
		{llmtest.Reply{Status: 400, Error: "This model's maximum context length is 8192 tokens"}, ErrPromptTooLong, "8192"},
		{llmtest.Reply{Status: 400, Error: "the request exceeds the available context size"}, ErrPromptTooLong, "server's count"},
		{llmtest.Reply{Status: 400, Error: "temperature must be below 2"}, nil, "below 2"},
	} {
		m, s := openLab(t, plain, Endpoint{}, c.reply)
		_, err := m.Chat(t.Context(), say("hi"))
		wantError(t, err, c.target, c.says)
		equal(t, len(s.Requests()), 1)
	}
}

func TestCompatibleCutOffs(t *testing.T) {
	for says, reply := range map[string]llmtest.Reply{
		"reached its limit": {Text: "half", DoneReason: "length"},
		"went on thinking":  {Thinking: "hm", DoneReason: "length"},
		"withheld":          {DoneReason: "content_filter"},
		"larger than":       {Text: strings.Repeat("x", MaxReplyBytes+1)},
	} {
		m, _ := openLab(t, plain, Endpoint{}, reply)
		if got := chat(t, m, say("hi")); !strings.Contains(got.CutOff, says) || len(got.Text) > MaxReplyBytes {
			t.Errorf("cut off because %q after %d bytes, want %q", got.CutOff, len(got.Text), says)
		}
	}
}

func TestAPromptThatOllamasV1HasCutIsNoReply(t *testing.T) {
	long := say(strings.Repeat("word ", 9000))
	m, _ := openLab(t, llmtest.Model{Name: "coder", Owner: "library"}, Endpoint{}, llmtest.Reply{PromptTokens: 4096}, llmtest.Reply{PromptTokens: 9000})
	_, err := m.Chat(t.Context(), long)
	wantError(t, err, ErrPromptTooLong, "read only 4096")
	equal(t, chat(t, m, long).PromptTokens, 9000)
}

func TestLlamaCppAnswersToAnyNameAndAKeyIsCheckedAlone(t *testing.T) {
	s := llmtest.Start(t, llmtest.Config{Key: testKey, Models: []llmtest.Model{{Name: "coder.gguf", Owner: "llamacpp"}}})
	opts := lab(s.URL, Endpoint{})
	if m, err := Open(t.Context(), "any@lab", opts); err != nil || m.Info().Model != "coder.gguf" {
		t.Errorf("got %v, %v", m, err)
	}
	summary, err := opts.CheckServer(t.Context(), "lab")
	equal(t, []any{summary, err}, []any{s.URL + "/v1 accepts the key in LAB_KEY; models: 1", nil})
	opts.Keys["LAB_KEY"] = NewSecret("another")
	_, err = opts.CheckServer(t.Context(), "lab")
	wantError(t, err, ErrRefused)
}

func TestReasoningModelsGetNeitherTemperatureNorMaxTokens(t *testing.T) {
	refuse := func(name string) llmtest.Reply {
		return llmtest.Reply{Status: 400, Error: "Unsupported parameter: '" + name + "' is not supported with this model."}
	}
	for name, replies := range map[string][]llmtest.Reply{
		"gpt-5-mini": {fine},
		"unheard-of": {refuse("max_tokens"), refuse("temperature"), refuse("top_p"), fine},
	} {
		m, s := openLab(t, llmtest.Model{Name: name}, Endpoint{}, replies...)
		chat(t, m, say("hi"))
		equal(t, chat(t, m, say("hi")).Notes, []string{"temperature was not applied: the model does not take it"})
		equal(t, len(s.Requests()), len(replies)+1)
		body := s.Requests()[len(replies)].Body
		equal(t, []any{body["max_completion_tokens"], body["max_tokens"], body["temperature"], body["top_p"]}, []any{4096.0, nil, nil, nil})
		equal(t, m.Info().FixedTemperature, name == "gpt-5-mini")
	}
}

func TestOpenRouterIsPinnedAndItsProviderRecorded(t *testing.T) {
	model := llmtest.Model{Name: "qwen/coder", Parameters: []string{"max_tokens", "temperature", "tools"}}
	m, s := openLab(t, model, Endpoint{API: OpenRouterAPI, Providers: []string{"one", "two"}}, llmtest.Reply{
		Body: "\n\n" + `{"provider": "One", "model": "qwen/coder", "choices": [{"finish_reason": "stop", "message": {"content": [{"text": "a"}, {"text": "b"}]}}]}`,
	})
	reply, body := chat(t, m, say("hi")), s.Requests()[0].Body
	equal(t, body["provider"], any(object{"order": []any{"one", "two"}, "allow_fallbacks": false, "require_parameters": true}))
	equal(t, []any{reply.Text, reply.ServedBy, reply.PromptTokens > 0, body["seed"], body["top_p"], m.Info().Tools}, []any{"ab", "One qwen/coder", true, nil, nil, true})
	equal(t, reply.Notes, []string{"seed was not applied: the model does not take it", "the server gave no count of tokens, so they are estimated"})
}

func TestToolsAndFormatsOnBothKindsOfServer(t *testing.T) {
	schema := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)
	call := llmtest.Reply{ToolCalls: []llmtest.ToolCall{{Name: "find", Arguments: `{"name":"x"}`}}}
	req := say("hi")
	req.Tools, req.Format, req.Temperature, req.MaxTokens = []Tool{{Name: "find", Parameters: schema}}, schema, new(0.3), 7
	converse := func(m Model) {
		reply := chat(t, m, req)
		equal(t, []string{reply.ToolCalls[0].Name, reply.ToolCalls[0].Arguments}, []string{"find", `{"name":"x"}`})
		next := req
		next.Format, next.Messages = AnyJSON, append(next.Messages, reply.Message(), Message{Role: ToolResult, ToolName: "find", Content: "found"})
		chat(t, m, next)
	}
	holds := func(v any, parts ...string) {
		t.Helper()
		data, _ := json.Marshal(v)
		wantError(t, errors.New(string(data)), nil, parts...)
	}

	m, s := open(t, llmtest.Config{Script: llmtest.InOrder(call), Models: []llmtest.Model{{Name: "m", Capabilities: []string{"completion", "tools"}}}}, Options{})
	converse(m)
	holds(s.Requests()[0], `"format":`+string(schema), `"temperature":0.3`, `"num_predict":7`, `"function":{"name":"find","parameters":`+string(schema))
	holds(s.Requests()[1], `"format":"json"`, `"arguments":{"name":"x"}`, `{"role":"tool","content":"found","tool_name":"find"}`)

	m, s = openLab(t, plain, Endpoint{Tools: new(true)}, call)
	converse(m)
	holds(s.Requests()[0].Body, `"type":"json_schema"`, `"temperature":0.3`, `"max_tokens":7`, `"type":"function"`)
	holds(s.Requests()[1].Body, `"type":"json_object"`, `"id":"call_0"`, `"tool_call_id":"call_0"`)

	// A server answers 400 to tools that the model lacks.
	m, s = open(t, llmtest.Config{}, Options{})
	chat(t, m, req)
	equal(t, []any{m.Info().Tools, len(s.Requests()[0].Tools)}, []any{false, 0})
	m, s = openLab(t, plain, Endpoint{}, fine)
	chat(t, m, req)
	equal(t, []any{m.Info().Tools, s.Requests()[0].Body["tools"]}, []any{false, nil})
}

func TestAKeyThatComesBackIsHidden(t *testing.T) {
	escaped := strings.ReplaceAll(testKey, "/", `\/`)
	for _, reply := range []llmtest.Reply{
		{Text: testKey}, {Status: 400, Error: testKey}, {Status: 500, Body: testKey}, {Body: testKey}, {Status: 400, Body: `{"error": "` + escaped + `"}`},
	} {
		s := llmtest.Start(t, llmtest.Config{Models: []llmtest.Model{plain}, Script: llmtest.InOrder(reply)})
		var log strings.Builder
		opts := lab(s.URL, Endpoint{})
		opts.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		m, err := Open(t.Context(), "coder@lab", opts)
		if err != nil {
			t.Fatal(err)
		}
		got, err := m.Chat(t.Context(), say("hi"))
		keys, _ := json.Marshal(opts.Keys)
		if all := fmt.Sprintf("%+v %v %+v %#v %s %s", got, err, m.Info(), opts.Keys, keys, &log); strings.Contains(all, "0123456789") || !strings.Contains(all, "[key]") {
			t.Errorf("the key is not hidden in %s", all)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	first := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer first.Close()
	_, err := Open(t.Context(), "coder@lab", lab(first.URL, Endpoint{}))
	wantError(t, err, ErrNoServer, "not followed")
	equal(t, reached.Load(), false)
}

func TestOpenChecksTheKeyTheServerAndTheName(t *testing.T) {
	s := llmtest.Start(t, llmtest.Config{Key: testKey, Models: []llmtest.Model{plain}})
	for _, c := range []struct {
		name, key string
		target    error
		says      string
	}{
		{"coder@lab", "", ErrRefused, "set LAB_KEY"},
		{"coder@lab", "sk-wrong-0123456789", ErrRefused, "does not accept the key in LAB_KEY"},
		{"coder@lab", "sk one", ErrRefused, "copy the key again"},
		{"codr@lab", testKey, ErrNoModel, "it has coder"},
		{"coder@lob", testKey, nil, "did you mean lab?"},
		{"coder@", testKey, nil, "lab, ollama, openai, openrouter"},
		{"@lab", testKey, nil, "name is empty"},
	} {
		opts := lab(s.URL+"/v1/chat/completions/", Endpoint{})
		opts.Keys["LAB_KEY"] = NewSecret(c.key)
		_, err := Open(t.Context(), c.name, opts)
		if wantError(t, err, c.target, c.says); strings.Contains(err.Error(), "0123456789") {
			t.Errorf("%v quotes the key", err)
		}
	}
}

func TestAliasesAndNamedOllamas(t *testing.T) {
	s := llmtest.Start(t, llmtest.Config{})
	m, err := Open(t.Context(), "small", Options{
		Aliases: map[string]string{"small": "scripted@GPU"}, Servers: map[string]Endpoint{"gpu": {URL: s.URL, API: OllamaAPI}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer queues.Delete(s.URL)
	chat(t, m, say("hi"))
	equal(t, []string{m.Info().Name, m.Info().Model, m.Info().Digest, s.Requests()[0].Model}, []string{"small", "scripted", llmtest.Digest(llmtest.ModelName), "scripted"})
}

func TestAReplyEndsWithTheBugsTime(t *testing.T) {
	held := llmtest.Reply{Hold: make(chan struct{})}
	native, _ := open(t, llmtest.Config{Script: llmtest.InOrder(held)}, Options{})
	other, _ := openLab(t, plain, Endpoint{}, held)
	for _, m := range []Model{native, other} {
		req := say("hi")
		req.TimeLeft = 20 * time.Millisecond
		if reply := chat(t, m, req); !strings.Contains(reply.CutOff, "time ran out") || reply.Seconds < req.TimeLeft.Seconds() {
			t.Errorf("got %+v", reply)
		}
	}
}
