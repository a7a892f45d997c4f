package judge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"drydock/bench"
	"drydock/internal/tree"
	"drydock/sandbox"
)

// fakeRuntime starts containers whose supervisor agrees to everything but the requests to test.
type fakeRuntime struct {
	// handshake has the keys of the answer to a program. test gives the lines that answer the nth test request.
	handshake string
	test      func(n int) string

	mu          sync.Mutex
	tests, live int
	programs    []sentProgram
	// compileLimit is that of the last request to compile.
	compileLimit float64
}

type sentProgram struct {
	files    map[string]string
	bytecode string
}

const (
	succeeds   = `s{"finished":true,"ok":true}` + "\n"
	testPasses = `w0 {"event":"result","id":"t","status":"passed"}` + "\n" + succeeds
)

func hits(limit string) string {
	return `w0 {"event":"start","id":"t"}` + "\n" + `s{"exit":-9,"limit":"` + limit + `"}` + "\n"
}

func always(answer string) func(int) string { return func(int) string { return answer } }

func (f *fakeRuntime) Start(context.Context, sandbox.Spec) (sandbox.Container, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.live++
	return &fakeContainer{runtime: f}, nil
}

func (f *fakeRuntime) running() int {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.live
}

type fakeContainer struct {
	sandbox.Container
	runtime *fakeRuntime
	output  bytes.Buffer
	closed  bool
}

func (c *fakeContainer) Write(p []byte) (int, error) {
	f := c.runtime
	f.mu.Lock()
	defer f.mu.Unlock()
	var request struct {
		Op, Bytecode string
		Limit        float64
		Files        json.RawMessage
	}
	_ = json.Unmarshal(p, &request) // A shell's input is no JSON.
	sent := sentProgram{bytecode: request.Bytecode}
	switch {
	case json.Unmarshal(request.Files, &sent.files) == nil:
		f.programs = append(f.programs, sent)
		c.output.WriteString(`s{` + f.handshake + `"finished":true,"ok":true}` + "\n")
	case request.Op == "test":
		f.tests++
		c.output.WriteString(f.test(f.tests))
	case request.Op == "compile":
		f.compileLimit = request.Limit
		fallthrough
	default:
		c.output.WriteString(succeeds)
	}
	return len(p), nil
}

func (c *fakeContainer) Read(p []byte) (int, error) {
	c.runtime.mu.Lock()
	defer c.runtime.mu.Unlock()
	return c.output.Read(p)
}

func (c *fakeContainer) Close() error {
	c.runtime.mu.Lock()
	defer c.runtime.mu.Unlock()
	if !c.closed {
		c.closed = true
		c.runtime.live--
	}
	return nil
}

func (c *fakeContainer) CloseInput() error { return nil }

// Wait takes a moment, in which a reader of the input can begin to wait.
func (c *fakeContainer) Wait(context.Context) (sandbox.Exit, error) {
	time.Sleep(10 * time.Millisecond)
	return sandbox.Exit{}, nil
}

func smallSubject(t *testing.T) Subject {
	t.Helper()
	s, err := NewSubject("id", "ref", &bench.Recipe{
		Language: bench.Python, Python: &bench.PythonBuild{}, Tree: tree.Tree{"a.py": tree.Text("x = 0\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func openSession(t *testing.T, j *Judge) *Session {
	s := j.Open(smallSubject(t), &Admission{Admitted: true, Tests: []string{"t"}, Triggers: []string{"t"}})
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func numbered(n int) []byte {
	return fmt.Appendf(nil, "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 0\n+x = %d\n", n)
}

func expectVerdict(t *testing.T, s *Session, diff []byte, outcome Outcome, cached bool) {
	t.Helper()
	v, err := s.Validate(t.Context(), diff)
	if err != nil || v.Outcome != outcome || v.Cached != cached {
		t.Fatalf("got %s, cached %v, error %v; want %s, cached %v", v.Outcome, v.Cached, err, outcome, cached)
	}
}

func TestAHitLimitIsNeitherKeptOnDiskNorRememberedForLong(t *testing.T) {
	for limit, outcome := range map[string]Outcome{"memory": ResourceLimit, "time": Timeout} {
		synctest.Test(t, func(t *testing.T) {
			rt := &fakeRuntime{test: always(hits(limit))}
			j := New(rt, Options{CacheDir: t.TempDir()})
			s := openSession(t, j)
			expectVerdict(t, s, numbered(1), outcome, false)
			expectVerdict(t, s, numbered(1), outcome, true)
			expectVerdict(t, openSession(t, j), numbered(1), outcome, false)
			time.Sleep(time.Hour)
			rt.test = always(testPasses)
			expectVerdict(t, s, numbered(1), Plausible, false)
			expectVerdict(t, openSession(t, j), numbered(1), Plausible, true)
		})
	}
}

func TestAPatchThatTheMachineKilledIsJudgedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := &fakeRuntime{test: func(n int) string {
			if n == 1 {
				return hits("starved")
			}
			return testPasses
		}}
		expectVerdict(t, openSession(t, New(rt, Options{})), numbered(1), Plausible, false)
	})
}

func TestAnAdmissionThatTheMachineKilledIsAnErrorAndLeavesNoRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := t.TempDir()
		j := New(&fakeRuntime{test: always(hits("starved"))}, Options{CacheDir: cache})
		if a, err := j.Admit(t.Context(), smallSubject(t), AdmitOptions{}); !errors.Is(err, errStarved) {
			t.Errorf("got %+v, %v", a, err)
		}
		if records, _ := os.ReadDir(filepath.Join(cache, "admissions")); len(records) > 0 {
			t.Errorf("it left %v", records)
		}
	})
}

func TestASessionForgetsItsOldestVerdicts(t *testing.T) {
	const count = 400
	rt := &fakeRuntime{test: always(`s{"finished":true,"output":"` + strings.Repeat("x", 8000) + `"}` + "\n")}
	s := openSession(t, New(rt, Options{}))
	for n := 1; n <= count; n++ {
		expectVerdict(t, s, numbered(n), TriggerFailed, false)
	}
	expectVerdict(t, s, numbered(count), TriggerFailed, true)
	expectVerdict(t, s, numbered(1), TriggerFailed, false)
}

func TestContainersThatNoPatchWillUseGiveUpTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := &fakeRuntime{}
		j := New(rt, Options{Jobs: 2})
		expect := func(when string, want int) {
			if got := rt.running(); got != want {
				t.Errorf("%s, %d containers wait; want %d", when, got, want)
			}
		}
		first, second := openSession(t, j), openSession(t, j)
		first.Expect(2)
		expect("at first", 2)
		expectVerdict(t, first, []byte("no diff"), NotApplied, false)
		expect("after a patch that needed none", 1)
		time.Sleep(10 * time.Minute)
		expect("after a long pause", 0)
		second.Expect(5)
		expect("for another session", 2)
	})
}

func TestAShellNeedsNoStreamsAndLeavesLaterInputAlone(t *testing.T) {
	s := openSession(t, New(&fakeRuntime{}, Options{}))
	keyboard, typed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	for _, input := range []io.Reader{nil, keyboard} {
		if _, err := s.Shell(t.Context(), ShellOptions{Stdin: input}); err != nil {
			t.Fatal(err)
		}
	}
	_, _ = typed.WriteString("for the caller")
	time.Sleep(50 * time.Millisecond) // For a reader that was left behind to take it.
	_ = typed.Close()
	if left, _ := io.ReadAll(keyboard); string(left) != "for the caller" {
		t.Errorf("%q is left of the input", left)
	}
}

func TestTheHandshakeGivesBytecodeForLaterContainersAndTimeToRebuild(t *testing.T) {
	for handshake, limit := range map[string]float64{`"capabilities":[],`: compileFloor, `"capabilities":["rebuild"],`: rebuildSeconds} {
		rt := &fakeRuntime{handshake: handshake + `"bytecode":"compiled",`, test: always(testPasses)}
		j := New(rt, Options{})
		s := openSession(t, j)
		expectVerdict(t, s, numbered(1), Plausible, false)
		expectVerdict(t, s, numbered(2), Plausible, false)
		expectVerdict(t, openSession(t, j), numbered(3), Plausible, false)
		for i, want := range []string{"", "compiled", ""} {
			if sent := rt.programs[i]; sent.bytecode != want || sent.files["drydock_runner/supervisor.py"] == "" {
				t.Errorf("container %d got %d files and the bytecode %q, want %q", i, len(sent.files), sent.bytecode, want)
			}
		}
		if rt.compileLimit != limit {
			t.Errorf("with %s compiling may take %v s, want %v", handshake, rt.compileLimit, limit)
		}
	}
}

func TestALockedAdmissionWithIDsThatNoRunnerGivesIsNotUsed(t *testing.T) {
	s := Subject{recipe: &bench.Recipe{Tests: bench.Tests{Driver: "build"}}}
	for id, want := range map[string]bool{
		"a.B::m": true, "a.B::m[2]": true, "a.B::m[0: f(x)]": true,
		"a.B::m[2](x, 1)": false, "a.B::m[x, 1](2)": false, "Nice name::m": false,
	} {
		if got := (&Admission{Version: version, Tests: []string{id}}).holdsFor(s); got != want {
			t.Errorf("%s: got %v", id, got)
		}
	}
}
