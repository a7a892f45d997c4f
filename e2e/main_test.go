//go:build integration

// Package e2e tests the built program as its users run it, on a real engine and with a
// scripted model server. The tests share one binary and one cache.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"

	"drydock/internal/llmtest"
	"drydock/sandbox/docker"
)

// patience bounds every wait. It is far above any real one, and only ends a hang.
const patience = 15 * time.Minute

var (
	binary, cacheDir, examples, cart string
	engineHost                       string
	engine                           *client.Client
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "drydock-e2e-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = setUp(dir)
	}
	if err != nil {
		panic(fmt.Sprintf("set up the tests: %v", err))
	}
	m.Run()
}

func setUp(dir string) (err error) {
	binary, cacheDir = filepath.Join(dir, "drydock"), filepath.Join(dir, "cache")
	if examples, err = filepath.Abs("../examples"); err != nil {
		return err
	}
	cart = filepath.Join(examples, "cart")
	if out, err := exec.Command("go", "build", "-ldflags", "-X main.version=e2e", "-o", binary, "../cmd/drydock").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	e, err := docker.Connect(context.Background(), docker.Options{})
	if err != nil {
		return err
	}
	engineHost = e.Info().Host
	engine, err = client.NewClientWithOpts(client.FromEnv, client.WithHost(engineHost), client.WithAPIVersionNegotiation())
	return errors.Join(err, e.Close())
}

// user is somebody with a working directory, an environment and a model server.
type user struct {
	t      *testing.T
	dir    string
	env    []string
	server *llmtest.Server
	pids   []int
	// prepare, if set, changes each command before it starts.
	prepare func(*exec.Cmd)
}

// newUser also checks, when the test ends, that the user's commands left no container.
func newUser(t *testing.T, script llmtest.Script) *user {
	t.Helper()
	u := &user{t: t, dir: t.TempDir()}
	u.env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "DRYDOCK_") && !strings.HasPrefix(v, "DRYDOCK_BASE_IMAGE=") && !strings.HasPrefix(v, "DRYDOCK_BUILD_NETWORK=")
	})
	u.env = append(u.env, "DRYDOCK_CACHE_DIR="+cacheDir, "XDG_CONFIG_HOME="+t.TempDir(), "DRYDOCK_MODEL="+llmtest.ModelName, "DRYDOCK_JOBS=2")
	// The examples' tests are stable, and each repeat would start Maven or Gradle again.
	u.env = append(u.env, "DRYDOCK_ADMISSION_RUNS=1")
	u.serve(llmtest.Config{Script: script})
	t.Cleanup(func() {
		if left := u.containers(u.pids...); len(left) > 0 {
			t.Errorf("%d containers are left behind, such as %s (%s)", len(left), left[0].ID, left[0].State)
		}
	})
	return u
}

// serve gives the user a new model server.
func (u *user) serve(c llmtest.Config) {
	u.server = llmtest.Start(u.t, c)
	u.env = append(u.env, "OLLAMA_HOST="+u.server.URL)
}

func (u *user) path(parts ...string) string { return filepath.Join(u.dir, filepath.Join(parts...)) }

// write makes a file in the working directory and returns its name.
func (u *user) write(name, content string) string {
	u.t.Helper()
	must(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	must(u.t, os.WriteFile(u.path(name), []byte(content), 0o644))
	return name
}

// containers lists those of the processes. Others may be using the engine too.
func (u *user) containers(pids ...int) []container.Summary {
	u.t.Helper()
	const label = "org.drydock.owner"
	all, err := engine.ContainerList(context.Background(), container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", label))})
	must(u.t, err)
	return slices.DeleteFunc(all, func(c container.Summary) bool {
		parts := strings.Split(c.Labels[label], ":")
		pid, _ := strconv.Atoi(parts[min(1, len(parts)-1)])
		return !slices.Contains(pids, pid)
	})
}

// buffer can be read while a process writes to it.
type buffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.String()
}

// process is one command line.
type process struct {
	*exec.Cmd
	u              *user
	stdout, stderr buffer
	ended          chan struct{}
}

// command prepares a command line, whose streams can still be changed.
func (u *user) command(args ...string) *process {
	p := &process{Cmd: exec.Command(binary, args...), u: u, ended: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = u.dir, slices.Clone(u.env), &p.stdout, &p.stderr
	if u.prepare != nil {
		u.prepare(p.Cmd)
	}
	return p
}

func (p *process) start() *process {
	p.u.t.Helper()
	must(p.u.t, p.Start())
	p.u.pids = append(p.u.pids, p.Process.Pid)
	go func() {
		_ = p.Wait() // The exit code is read from ProcessState.
		close(p.ended)
	}()
	p.u.t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // It may have ended.
	<-p.ended
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) String() string {
	return fmt.Sprintf("drydock %s\nstdout:\n%s\nstderr:\n%s", strings.Join(p.Args[1:], " "), &p.stdout, &p.stderr)
}

// exits waits for the process to end with that code.
func (p *process) exits(code int) *process {
	p.u.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.u.t.Fatalf("it hangs: %s", p)
	}
	if got := p.ProcessState.ExitCode(); got != code {
		p.u.t.Fatalf("exit code %d, want %d: %s", got, code, p)
	}
	return p
}

// until waits for something that must happen while the process runs.
func (p *process) until(what string, happened func() bool) {
	p.u.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if !p.running() && !happened() || time.Now().After(deadline) {
			p.u.t.Fatalf("waited in vain for %s: %s", what, p)
		}
	}
}

// says checks that the output, on either stream, holds each text.
func (p *process) says(texts ...string) *process {
	p.u.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.stdout.String()+p.stderr.String(), text) {
			p.u.t.Errorf("the output lacks %q: %s", text, p)
		}
	}
	return p
}

// run runs a command line that must end with that code.
func (u *user) run(code int, args ...string) *process {
	u.t.Helper()
	return u.command(args...).start().exits(code)
}

type object = map[string]any

// lines decodes standard output, in which every object must have the keys.
func (p *process) lines(keys ...string) []object {
	p.u.t.Helper()
	var lines []object
	for line := range strings.Lines(p.stdout.String()) {
		var o object
		if err := json.Unmarshal([]byte(line), &o); err != nil {
			p.u.t.Fatalf("%v: %s", err, p)
		}
		for _, key := range keys {
			if _, ok := o[key]; !ok {
				p.u.t.Errorf("a line lacks the key %q: %s", key, line)
			}
		}
		lines = append(lines, o)
	}
	return lines
}

func column(lines []object, key string) []string {
	var values []string
	for _, line := range lines {
		values = append(values, fmt.Sprint(line[key]))
	}
	return values
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
