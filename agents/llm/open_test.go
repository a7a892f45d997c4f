package llm

import (
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/llmtest"
)

// open starts a scripted server and opens its first model.
func open(t *testing.T, c llmtest.Config, opts Options) (Model, *llmtest.Server) {
	t.Helper()
	s := llmtest.Start(t, c)
	name := llmtest.ModelName
	if c.Models != nil {
		name = c.Models[0].Name
	}
	opts.Host, opts.Backoff = s.URL, time.Microsecond
	m, err := Open(t.Context(), name, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { queues.Delete(m.Info().Server) }) // A later server may get the same port.
	return m, s
}

// wantError checks that err is target, unless that is nil, and holds each phrase.
func wantError(t *testing.T, err, target error, phrases ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	for _, p := range phrases {
		if !strings.Contains(err.Error(), p) {
			t.Errorf("error %q lacks %q", err, p)
		}
	}
}

func TestHostForms(t *testing.T) {
	for value, want := range map[string]string{
		"":                          "http://127.0.0.1:11434",
		"gpu":                       "http://gpu:11434",
		"gpu:8000":                  "http://gpu:8000",
		":8000":                     "http://127.0.0.1:8000",
		"http://gpu":                "http://gpu:80",
		"HTTPS://gpu/":              "https://gpu:443",
		"https://gpu:8443/a/ollama": "https://gpu:8443/a/ollama",
		"gpu/ollama":                "http://gpu:11434/ollama",
		"[::1]:8000":                "http://[::1]:8000",
		"[::1]":                     "http://[::1]:11434",
		"::1":                       "http://[::1]:11434",
		"0.0.0.0":                   "http://127.0.0.1:11434",
		"http://0.0.0.0:8000":       "http://127.0.0.1:8000",
		"[::]:8000":                 "http://[::1]:8000",
		` "gpu:8000" `:              "http://gpu:8000",
		"gpu:port":                  "",
		"gpu:70000":                 "",
		"gpu:0":                     "",
		"ftp://gpu":                 "",
		"two hosts":                 "",
	} {
		u, err := parseHost(value)
		if want == "" && err == nil || want != "" && (err != nil || u.String() != want) {
			t.Errorf("parseHost(%q) = %v, %v; want %q", value, u, err, want)
		}
	}
}

func TestServerFollowsTheEnvironment(t *testing.T) {
	s := llmtest.Start(t, llmtest.Config{Models: []llmtest.Model{{Name: "b:1"}, {Name: "a:1"}}})
	t.Setenv("OLLAMA_HOST", strings.Replace(s.URL, "http://127.0.0.1", "0.0.0.0", 1))
	got, err := Server(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(ServerInfo{Address: s.URL, Version: "0.24.0", Models: []string{"a:1", "b:1"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestNoServer(t *testing.T) {
	stopped := httptest.NewServer(http.NotFoundHandler())
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
	defer other.Close()
	stopped.Close()
	for _, host := range []string{stopped.URL, other.URL} {
		_, err := Open(t.Context(), "m", Options{Host: host})
		wantError(t, err, ErrNoServer, host, "ollama serve", "OLLAMA_HOST")
	}
	info, err := ServerAt(t.Context(), strings.Replace(stopped.URL, "//", "//me:secret@", 1))
	wantError(t, err, ErrNoServer)
	if strings.Contains(info.Address+err.Error(), "secret") {
		t.Errorf("the password shows in %q or %q", info.Address, err)
	}
}

func TestOpenWaitsForABusyServerBehindAPrefix(t *testing.T) {
	s := llmtest.Start(t, llmtest.Config{})
	var seen atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1) <= 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		http.StripPrefix("/ollama", s.Config.Handler).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	m, err := Open(t.Context(), "Scripted", Options{Host: proxy.URL + "/ollama/", Backoff: time.Microsecond})
	if err != nil {
		t.Fatal(err)
	}
	if info := m.Info(); info.Digest != llmtest.Digest(llmtest.ModelName) || info.ServerVersion != "0.24.0" {
		t.Errorf("got %+v, want the digest and the server's version", info)
	}
}

func TestOpenRefuses(t *testing.T) {
	s := llmtest.Start(t, llmtest.Config{Models: []llmtest.Model{
		{Name: "qwen2.5-coder:7b"}, {Name: "qwen3-coder:480b"}, {Name: "vectors:1", Capabilities: []string{"embedding"}},
	}})
	for name, c := range map[string]struct {
		opts   Options
		target error
		phrase string
	}{
		"qwen3-coder:30b":  {target: ErrNoModel, phrase: "`ollama pull qwen3-coder:30b`, or use a similar one that it has: qwen3-coder:480b, qwen2.5-coder:7b"},
		"vectors:1":        {phrase: "cannot write text"},
		"gpt@openai":       {phrase: "set OPENAI_API_KEY"},
		"a,b":              {phrase: "repeat --model"},
		"":                 {phrase: "empty"},
		"qwen2.5-coder:7b": {opts: Options{Temperature: math.NaN()}, phrase: "temperature"},
		"qwen3-coder:480b": {opts: Options{NumCtx: -1}, phrase: "negative"},
	} {
		t.Run(name, func(t *testing.T) {
			c.opts.Host = s.URL
			_, err := Open(t.Context(), name, c.opts)
			wantError(t, err, c.target, c.phrase)
		})
	}
	if _, err := Open(t.Context(), "mistral", Options{Host: s.URL}); !strings.HasSuffix(err.Error(), "`ollama pull mistral`") {
		t.Errorf("%q offers models that are not similar", err)
	}
}

func TestWindowIsCappedOnRecord(t *testing.T) {
	m, s := open(t, llmtest.Config{Models: []llmtest.Model{{Name: "small:1", Window: 2048}}}, Options{NumCtx: 8192})
	if _, err := m.Chat(t.Context(), hello); err != nil {
		t.Fatal(err)
	}
	if sent := s.Requests()[0].Options; sent["num_ctx"] != 2048.0 || sent["num_predict"] != 2048.0 {
		t.Errorf("sent %v, want the model's own 2048 tokens", sent)
	}
	if info := m.Info(); info.Window != 2048 || len(info.Notes) != 1 || !strings.Contains(info.Notes[0], "8192") {
		t.Errorf("the cap is not on record: %+v", info)
	}
}

func TestThinkFollowsCapability(t *testing.T) {
	thinker := []string{"completion", "thinking"}
	for _, c := range []struct {
		model llmtest.Model
		think bool
		want  any
	}{
		{llmtest.Model{Name: "plain:1"}, false, false},
		{llmtest.Model{Name: "plain:1"}, true, false},
		{llmtest.Model{Name: "thinker:1", Capabilities: thinker}, false, false},
		{llmtest.Model{Name: "thinker:1", Capabilities: thinker}, true, true},
		{llmtest.Model{Name: "levels:1", Family: "gptoss", Capabilities: thinker}, false, "low"},
		{llmtest.Model{Name: "levels:1", Family: "gptoss", Capabilities: thinker}, true, "medium"},
	} {
		m, s := open(t, llmtest.Config{Models: []llmtest.Model{c.model}}, Options{Think: c.think})
		if _, err := m.Chat(t.Context(), hello); err != nil {
			t.Fatal(err)
		}
		if sent := s.Requests()[0].Think; sent == nil || sent.Value != c.want || m.Info().Think != c.want {
			t.Errorf("%s with Think %v: sent %v, recorded %v, want %v", c.model.Name, c.think, sent, m.Info().Think, c.want)
		}
	}
}
