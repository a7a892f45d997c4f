package external

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox/judge"
)

// world is a memory, a model that adds, and a judge that wants a patch to add.
type world struct {
	sync.Map
	calls int
}

func (w *world) Load(key string, v any) (bool, error) {
	data, ok := w.Map.Load(key)
	return ok && json.Unmarshal(data.([]byte), v) == nil, nil
}

func (w *world) Save(key string, v any) error {
	data, err := json.Marshal(v)
	w.Store(key, data)
	return err
}

func (w *world) Chat(context.Context, llm.Request) (llm.Reply, error) {
	w.calls++
	return llm.Reply{Text: "```\ndef total(a, b):\n    return a + b\n```", PromptTokens: 10, ReplyTokens: 5}, nil
}

func (w *world) Expect(int) {}

func (w *world) Validate(_ context.Context, diff []byte) (judge.Verdict, error) {
	w.calls++
	if bytes.Contains(diff, []byte("+    return a + b")) {
		return judge.Verdict{Outcome: judge.Plausible}, nil
	}
	return judge.Verdict{Outcome: judge.TriggerFailed, Failures: []judge.Failure{{Test: "t", Message: "<A at 0x7f0011223344>"}}}, nil
}

func (w *world) setup(settings agents.Settings) agents.Setup {
	return agents.Setup{Model: w, Judge: w, Memory: w, Settings: settings, Task: agents.Task{
		Bug: "project:sum", Language: bench.Python, Locations: []bench.Location{{File: "sum.py", Start: 2, End: 2}},
		Tree: tree.Tree{
			"sum.py":  tree.Text("def total(a, b):\n    return a - b\n"),
			"user.py": tree.Text("from sum import total\n\n\ndef use():\n    return total(1, 2)\n"),
			"old.py":  tree.Text("# caf\xe9\n"),
		},
	}}
}

func program(t *testing.T, command string) Program {
	return Program{Command: command, Dir: t.TempDir(), Env: os.Environ(), Timeout: time.Minute}
}

// converse has a program make the requests in turn, and returns all that it read.
func converse(t *testing.T, s agents.Setup, requests ...string) (agents.Result, []string) {
	t.Helper()
	p := program(t, `hear() { read -r line; printf '%s\n' "$line" >>heard; }; hear; while read -r request <&4; do printf '%s\n' "$request"; hear; done 4<requests`)
	if err := os.WriteFile(filepath.Join(p.Dir, "requests"), []byte(strings.Join(requests, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	r, err := agents.Run(t.Context(), p.Strategy(), s)
	heard, _ := os.ReadFile(filepath.Join(p.Dir, "heard"))
	if err != nil {
		t.Fatalf("%v, after %s", err, heard)
	}
	return r, strings.Split(string(heard), "\n")
}

func TestEveryRequestIsAnsweredAndReplayedWithoutTheProgram(t *testing.T) {
	steps := [][]string{
		{"", `"version":1`, `"bug":"project:sum"`, `"text":"def total(a, b):\n    return a - b\n"`, `"left":{"patches":100,"seconds":null,"tokens":null}`},
		{`{"type":"read","path":"old.py","id":[1]}`, `"text":"# café\n"`, `"id":[1]`},
		{`{"type":"read","path":"../x"}`, `"code":"bad_request"`},
		{`{"type":"index","query":"callers","name":"total"}`, `"path":"user.py","line":5`},
		{`{"type":"index","query":"find","path":"user.py","line":5,"source":true}`, `"text":"def use():`},
		{`{"type":"index","query":"search","text":"total","limit":1}`, `"total":3`},
		{`{"type":"index","query":"friends"}`, "choose one of search, ancestors"},
		{`{"type":"dance"}`, "choose one of done, ask"},
		{`{"type":"similar","queries":["a"],"documents":["b"]}`, `"code":"unavailable"`},
		{`{"type":"ask","prompt":"fix","temprature":1}`, "unknown field"},
		{`{"type":"ask","messages":[{"role":"robot"}]}`, `"code":"bad_request"`},
		{`{"type":"ask","prompt":"fix","stage":"../x"}`, "small letters"},
		{`{"type":"judge"}`, "give the patch"},
		{`{"type":"judge","diff":3}`, "cannot be a JSON number"},
		{`{"type":"judge","files":{"old.py":"# café\n"}}`, `"outcome":"not_applied"`},
		{`{"type":"judge","files":{"user.py":null,"new.py":"x\n"}}`, `"outcome":"trigger_failed"`, "at 0x...", "deleted file", "new file"},
		{`{"type":"judge","code":"no code here"}`, `"outcome":"unparsable"`, `"stop":false`},
		{`{"type":"ask","prompt":"fix","stage":"model"}`, `"exchange":"exchange-model-0001"`},
		{`{"type":"note","summary":"a rewrite","exchange":"exchange-model-0001"}`, `"type":"note"`},
		{`{"type":"judge","stage":"model","exchange":"exchange-model-0001"}`, `"outcome":"plausible"`, `"stop":true`},
		{`{"type":"judge","diff":"more"}`, `"code":"stop"`},
	}
	var requests []string
	for _, step := range steps[1:] {
		requests = append(requests, step[0])
	}
	w := &world{}
	r, heard := converse(t, w.setup(agents.Settings{}), requests...)
	for i, step := range steps {
		for _, want := range step[1:] {
			if !strings.Contains(heard[i], want) {
				t.Errorf("the answer to %s lacks %s: %s", step[0], want, heard[i])
			}
		}
	}
	if !r.Repaired || len(r.Candidates) != 4 || r.Candidates[3].PromptTokens != 10 || r.Steps[0].Summary != "a rewrite" || r.Stages[1].ReplyTokens != 5 {
		t.Errorf("got %+v", r)
	}

	w.calls = 0
	resumed, _ := converse(t, w.setup(agents.Settings{}), requests...)
	s, p := w.setup(agents.Settings{}), program(t, "touch ran")
	s.Replay = true
	replayed, err := agents.Run(t.Context(), p.Strategy(), s)
	text := func(r agents.Result) string { data, _ := json.MarshalIndent(r, "", " "); return string(data) }
	if diff := cmp.Diff(text(r), text(resumed)) + cmp.Diff(text(r), text(replayed)); diff != "" || err != nil || w.calls > 0 {
		t.Errorf("%v after %d calls: %s", err, w.calls, diff)
	}
	if _, err := os.Stat(filepath.Join(p.Dir, "ran")); err == nil {
		t.Error("the replay ran the program")
	}
}

const (
	wrong = `echo '{"type":"judge","code":"def total(a, b): return 0"}'; read -r x; `
	right = `printf '%s\n' '{"type":"judge","code":"def total(a, b):\n    return a + b"}'; read -r x; `
)

func TestAProgramsFaultIsAnErrorThatKeepsItsAttempts(t *testing.T) {
	for command, says := range map[string]string{
		wrong + "echo oops >&2; exit 3":                                "failed (exit status 3); its standard error ended:\noops",
		wrong + "kill -s SEGV $$":                                      "segmentation",
		wrong + "echo hello; sleep 600":                                `wrote "hello"`,
		wrong + `echo '{"type":"done","version":2}'`:                   "version 2",
		wrong + "head -c 17000000 /dev/zero":                           "a line of more than",
		wrong + `while :; do echo '{"type":"x"}'; read -r x; done`:     "20 bad requests in a row",
		wrong + `yes '{"type":"note","summary":"s"}' & cat >/dev/null`: "in a loop",
		"no-such-program-here":                                         "exit status 127",
		"true":                                                         "without a word",
	} {
		w := &world{}
		r, err := agents.Run(t.Context(), program(t, "read -r x; "+command).Strategy(), w.setup(agents.Settings{}))
		if err == nil || !strings.Contains(err.Error(), says) || strings.HasPrefix(command, wrong) != (len(r.Candidates) == 1) {
			t.Errorf("%s: got %v and %d candidates, want %q", command, err, len(r.Candidates), says)
		}
	}
	r, err := agents.Run(t.Context(), program(t, "read -r x; "+right+"exit 3").Strategy(), (&world{}).setup(agents.Settings{}))
	if err != nil || !r.Repaired || !strings.Contains(r.Detail, "after the repair, the program failed") {
		t.Errorf("got %v and %q", err, r.Detail)
	}
}

func TestAProgramThatIgnoresItsBudgetIsEnded(t *testing.T) {
	for stopped, c := range map[string]struct {
		caps    agents.Settings
		command string
	}{
		agents.PatchCap: {agents.Settings{Patches: 3}, "while :; do " + wrong + "done"},
		agents.TokenCap: {agents.Settings{Tokens: 40}, `while :; do echo '{"type":"ask","prompt":"p"}'; read -r x; done`},
		agents.TimeCap:  {agents.Settings{Time: 50 * time.Millisecond}, "sleep 600"},
	} {
		w := &world{}
		r, err := agents.Run(t.Context(), program(t, "read -r x; "+c.command).Strategy(), w.setup(c.caps))
		if err != nil || r.Stopped != stopped || stopped != agents.TimeCap && w.calls != 3 {
			t.Errorf("got %v, stopped by %q after %d calls; want %q", err, r.Stopped, w.calls, stopped)
		}
	}
}

func TestAHungProgramIsEndedWithAllThatItStarted(t *testing.T) {
	for _, hang := range []string{"sleep 600", `printf '{"type":'; sleep 600`, `yes '{"type":"read","path":"sum.py"}'`, "yes ''"} {
		p := program(t, "exec 5>alive; trap '' TERM; sleep 600 & "+hang)
		p.Timeout = 200 * time.Millisecond
		fifo := filepath.Join(p.Dir, "alive")
		if err := syscall.Mkfifo(fifo, 0o600); err != nil {
			t.Fatal(err)
		}
		alive, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer alive.Close()
		_, err = agents.Run(t.Context(), p.Strategy(), (&world{}).setup(agents.Settings{}))
		if !strings.Contains(fmt.Sprint(err), "raise --exec-timeout") {
			t.Errorf("%s: got %v", hang, err)
		}
		// The pipe ends when no process holds it any more.
		_ = alive.SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := io.ReadAll(alive); err != nil {
			t.Errorf("%s: a process is left: %v", hang, err)
		}
	}
}

func FuzzRequests(f *testing.F) {
	for _, seed := range []string{
		`{"type":"judge","files":{"a/b":"c"}}`, `{"type":"judge","code":"x = 1","locations":[{"file":"sum.py","start":9}]}`,
		`{"type":"index","query":"variables","path":"sum.py","line":-1}`, `{"type":"ask","prompt":"p","format":{},"tools":[{"name":"t"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		r, err := parse(line)
		if err != nil {
			return
		}
		answer, err := newService((&world{}).setup(agents.Settings{})).answer(t.Context(), r)
		if _, unwritable := json.Marshal(answer); err != nil || unwritable != nil {
			t.Errorf("a request ends the bug's work: %v, %v", err, unwritable)
		}
	})
}
