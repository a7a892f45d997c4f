//go:build integration

package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"drydock/internal/llmtest"
)

// samples is how many replies the disturbed repairs judge.
const samples = 8

var reference struct {
	sync.Mutex
	results map[string]any
}

// sameAsUndisturbed compares a run of sampling(samples) with one that nothing got in the way of.
func sameAsUndisturbed(t *testing.T, run string) {
	t.Helper()
	reference.Lock()
	defer reference.Unlock()
	if reference.results == nil {
		u := newUser(t, bySeed)
		u.run(0, sampling(samples, "run")...)
		reference.results = results(t, u.path("run"))
	}
	equal(t, "the results", results(t, run), reference.results)
}

// stalling is bySeed, but keeps its fourth reply back until released.
func stalling() (script llmtest.Script, release func()) {
	hold := make(chan struct{})
	return func(r llmtest.Request) llmtest.Reply {
		reply := bySeed(r)
		if r.N == 4 {
			reply.Hold = hold
		}
		return reply
	}, func() { close(hold) }
}

// stalled starts a repair and waits until its fourth request is at the server.
func (u *user) stalled(out string) *process {
	u.t.Helper()
	p := u.command(sampling(samples, out)...).start()
	p.until("the fourth request", func() bool { return len(u.server.Requests()) >= 4 })
	return p
}

func TestInterruptThenResume(t *testing.T) {
	t.Parallel()
	script, _ := stalling()
	u := newUser(t, script)
	p := u.stalled("run")
	u.run(2, "repair", "--resume", "run").says("another Drydock process")
	must(t, p.Process.Signal(os.Interrupt))
	p.exits(130).says("drydock repair --resume " + u.path("run"))
	equal(t, "containers after the interrupt", len(u.containers(p.Process.Pid)), 0)

	again := u.command("repair", "--resume", u.path("run"))
	again.Dir = t.TempDir()
	again.start().exits(0)
	equal(t, "requests, with the one that was cut short", len(u.server.Requests()), samples+1)
	sameAsUndisturbed(t, u.path("run"))
}

func TestKilledRepairsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, bySeed)
	u.kills(20, func(out string) []string { return sampling(samples, out) }, func(run string) { sameAsUndisturbed(t, run) })
}

func TestKilledValidationsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	want := u.candidates("patches", 12)
	u.kills(6, func(out string) []string {
		return []string{"validate", cart, "--patch", "patches", "--no-cache", "--out", out}
	}, func(run string) {
		equal(t, "outcomes", column(u.run(0, "validate", "--resume", run, "--json").lines(), "outcome"), want)
	})
}

// kills kills a command that many times, resuming it each time, and checks each run
// that comes to its end. A moment is so many new steps and then a pause, so that a
// slow machine is hit all over the run as a fast one is.
func (u *user) kills(count int, command func(out string) []string, check func(run string)) {
	u.run(0, "build", cart)
	random := rand.New(rand.NewPCG(20, uint64(count)))
	for n := 0; count > 0; n++ {
		run, stored := u.path(fmt.Sprint("run", n)), map[string]string{}
		for finished := false; !finished; {
			args := command(run)
			if _, err := os.Stat(filepath.Join(run, "run.json")); err == nil {
				args = []string{args[0], "--resume", run}
			}
			asked, enough := len(u.server.Requests()), len(stored)+random.IntN(4)
			p := u.command(args...).start()
			if count > 0 {
				p.until("new steps", func() bool { return len(steps(run)) >= enough || !p.running() })
				time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
				p.kill()
			}
			<-p.ended
			if finished = p.ProcessState.Exited(); finished {
				p.exits(0)
			} else {
				count--
			}
			u.checkSteps(run, stored, u.server.Requests()[asked:])
		}
		check(run)
	}
	// The engine may finish making a killed process's container after the next one has swept.
	u.run(0, "build", cart)
}

// checkSteps checks that what was stored is untouched and was not asked for again,
// and then adds the new steps to stored.
func (u *user) checkSteps(run string, stored map[string]string, requests []llmtest.Request) {
	u.t.Helper()
	now := map[string]string{}
	for _, path := range steps(run) {
		now[path] = files(u.t, filepath.Dir(path))[filepath.Base(path)]
	}
	for path, content := range stored {
		if now[path] != content {
			u.t.Errorf("%s was lost or written again", path)
		}
		for _, r := range requests {
			if strings.Contains(filepath.Base(path), "exchange") && strings.Contains(content, fmt.Sprintf("# seed %d", r.Seed())) {
				u.t.Errorf("the request of %s was made again", path)
			}
		}
	}
	for path, content := range now {
		stored[path] = content
	}
}

func TestFaultyModelServer(t *testing.T) {
	t.Parallel()
	u := newUser(t, func(r llmtest.Request) llmtest.Reply {
		reply := bySeed(r)
		switch r.N {
		case 2:
			reply.Drop = true
		case 4:
			return llmtest.Busy
		case 7:
			return llmtest.Reply{Status: http.StatusNotFound, Error: "model not found"}
		}
		return reply
	})
	u.run(1, sampling(samples, "run")...).says("ollama pull", "--resume")
	u.run(0, "repair", "--resume", "run")
	equal(t, "requests, with the three that failed", len(u.server.Requests()), samples+3)
	sameAsUndisturbed(t, u.path("run"))
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	script, release := stalling()
	u := newUser(t, script)
	disk := u.path("disk")
	must(t, os.Mkdir(disk, 0o755))
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk).CombinedOutput(); err != nil {
		t.Skipf("a small disk takes root to mount: %v: %s", err, out)
	}
	t.Cleanup(func() { must(t, exec.Command("umount", "-l", disk).Run()) })
	run, filler := filepath.Join(disk, "run"), filepath.Join(disk, "filler")

	p := u.stalled(run)
	if err := os.WriteFile(filler, make([]byte, 4<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	release()
	p.exits(1).says("the disk is full", "--resume")
	u.run(1, "repair", "--resume", run).says("the disk is full", "free some space")
	u.run(1, "validate", cart, "--patch", "gold", "--out", filepath.Join(disk, "other")).says("the disk is full")
	must(t, os.Remove(filler))
	u.run(0, "repair", "--resume", run)
	sameAsUndisturbed(t, run)
}

func TestEngineGoesAwayAndComesBack(t *testing.T) {
	t.Parallel()
	script, release := stalling()
	u := newUser(t, script)
	u.run(0, "build", cart)
	socket := newProxy(t)
	u.env = append(u.env, "DOCKER_HOST=unix://"+socket.path)

	p := u.stalled("run")
	socket.down()
	release()
	p.exits(1).says("engine does not answer", "--resume")
	socket.up()
	u.run(0, "repair", "--resume", "run")
	sameAsUndisturbed(t, u.path("run"))
}

func TestTwoProcessesShareCacheAndEngine(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	// A tree of its own, so that both processes find it unadmitted.
	project := u.copyCart(".", "cart")
	u.write("cart/project/NOTES", "shared by two processes\n")
	want := u.candidates("patches", 8)
	first := u.command("validate", project, "--patch", "patches", "--json").start()
	second := u.command("validate", project, "--patch", "patches", "--json").start()
	var runs []string
	for _, p := range []*process{first, second} {
		lines := p.exits(0).lines()
		equal(t, "outcomes", column(lines, "outcome"), want)
		runs = append(runs, lines[0]["run"].(string))
	}
	equal(t, "run folders", len(slices.Compact(runs)), 2)

	shell := u.command("shell", project, "--", "sh", "-c", "echo ready; cat")
	input, err := shell.StdinPipe()
	must(t, err)
	shell.start().until("the shell", func() bool { return strings.Contains(shell.stdout.String(), "ready") })
	u.run(0, "build", project)
	equal(t, "the shell's containers after another process's sweep", len(u.containers(shell.Process.Pid)), 1)
	_, err = fmt.Fprintln(input, "still here")
	must(t, errors.Join(err, input.Close()))
	shell.exits(0).says("still here")
}

func TestClosedOutputLeavesNoContainer(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.candidates("patches", 40)
	r, w, err := os.Pipe()
	must(t, err)
	p := u.command("validate", cart, "--patch", "patches", "--no-cache", "--out", "run")
	p.Stdout = w
	must(t, r.Close())
	p.start()
	must(t, w.Close())
	p.exits(141).says("--resume")
	if n := len(steps(u.path("run"))); n == 0 || n == 40 {
		t.Errorf("%d of 40 patches were judged; want the run to stop at its first line", n)
	}
}
