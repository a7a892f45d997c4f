//go:build integration && cluster && linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"drydock/internal/llmtest"
)

// These tests need the Slurm of scripts/with-slurm.sh, whose jobs see no Docker engine,
// and the release that scripts/release.sh builds.
func init() {
	release, _ := filepath.Abs("../dist/drydock")
	packArguments = []string{"--program", release, "--models", os.Getenv("DRYDOCK_TEST_MODEL")}
}

// array is a submitted job array.
type array struct {
	u                *user
	job, report, dir string
}

func (u *user) submit(options []string, command ...string) array {
	u.t.Helper()
	if !strings.Contains(os.Getenv("SLURM_CONF"), "drydock-slurm") {
		u.t.Fatal("these tests requeue and pre-empt jobs, so they run only on the Slurm of `make test-cluster`")
	}
	line := u.run(0, slices.Concat([]string{"submit", "--json"}, options, []string{"--"}, command)...).lines("job", "report_job", "run")[0]
	return array{u, line["job"].(string), line["report_job"].(string), line["run"].(string)}
}

func (a array) slurm(args ...string) string {
	a.u.t.Helper()
	out, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		a.u.t.Fatalf("%s: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (a array) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(a.dir, name)) // It may not be there yet.
	return string(data)
}

func (a array) log(task int) string { return a.read(fmt.Sprintf("slurm/task-%d.log", task)) }

func (a array) until(what string, happened func() bool) {
	a.u.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(300 * time.Millisecond) {
		if a.ended() && !happened() || time.Now().After(deadline) {
			a.u.t.Fatalf("waited in vain for %s:\n%s%s%s%s", what, a.log(1), a.log(2), a.log(3), a.log(4))
		}
	}
}

func (a array) ended() bool {
	return a.slurm("squeue", "--noheader", "--jobs", a.job+","+a.report) == ""
}

func (a array) restarted(task int) func() bool {
	return func() bool { return strings.Contains(a.log(task), "after 1 restarts") }
}

// process returns that of a task's Drydock, or 0.
func (a array) process(task int) int {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		line, _ := os.ReadFile(path)
		if bytes.HasSuffix(line, fmt.Appendf(nil, "\x00%s\x00--shard\x00%d/4\x00", a.dir, task)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return pid
		}
	}
	return 0
}

// killOne waits until all four tasks are at work and the model keeps them waiting, and kills the second.
func (a array) killOne(answered int) {
	a.u.t.Helper()
	a.until("four tasks at work", func() bool {
		return len(a.u.server.Requests()) >= answered+4 && min(a.process(1), a.process(2), a.process(3), a.process(4)) > 0
	})
	must(a.u.t, syscall.Kill(a.process(2), syscall.SIGKILL))
	a.until("the killed task to start again", a.restarted(2))
}

// finish waits for the report, which must be of the whole run.
func (a array) finish() {
	a.u.t.Helper()
	a.until("the report", a.ended)
	if text := a.read("report.txt"); text == "" || strings.Contains(text+a.read("slurm/report.log"), "shard") || !strings.Contains(a.read("report.html"), "<html") {
		a.u.t.Errorf("the report is not whole:\n%s%s\n%s%s%s%s", text, a.read("slurm/report.log"), a.log(1), a.log(2), a.log(3), a.log(4))
	}
}

func TestSlurmRepairsAsOneProcessDoes(t *testing.T) {
	const answered = 5
	release := make(chan struct{})
	u := newVisitor(t, heldAfter(answered, release, bySeed))
	a := u.submit([]string{"--tasks", "4", "--partition", "main", "--mem", "3G", "--time", "20", "--model-server", u.server.URL, "--setup", "! docker version >/dev/null 2>&1 || exit"},
		repairCarts(6, "--seed", "7", "--out", u.path("array"))...)
	a.killOne(answered)
	// With the node full, a job in the partition of higher rank pre-empts a task.
	a.until("a full node", func() bool {
		return a.slurm("squeue", "--noheader", "--states", "running", "--format", "x") == "x\nx\nx\nx"
	})
	a.slurm("sbatch", "--wait", "--partition", "urgent", "--output", os.DevNull, "--wrap", "true")
	a.until("the pre-empted task to start again", func() bool {
		return strings.Count(a.log(1)+a.log(2)+a.log(3)+a.log(4), " starts on ") == 6
	})
	close(release)
	a.finish()
	u.run(0, repairCarts(6, "--seed", "7", "--out", "whole")...)
	equal(t, "the results", perBug(t, a.dir), perBug(t, u.path("whole")))
}

func TestSlurmEvaluatesAsOneProcessDoes(t *testing.T) {
	const answered = 3
	release := make(chan struct{})
	u := newVisitor(t, heldAfter(answered, release, func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: []string{"cache.py\nparser.py", "socket.py\nrender.py"}[len(r.Prompt())%2]}
	}))
	eval := []string{"localize", "eval", "--manifest", filepath.Join(thePack(t), "manifest.json"), "--model", llmtest.ModelName, "--jobs", "1", "--out"}
	a := u.submit([]string{"--tasks", "4"}, append(eval, u.path("array"))...)
	a.killOne(answered)
	close(release)
	a.finish()
	u.run(0, append(eval, "whole")...)
	bugsOf := func(dir string) []any {
		bugs := readJSON(t, filepath.Join(dir, "results.json"))["per_bug"].([]any)
		for _, bug := range bugs {
			for _, ranking := range bug.(object)["rankings"].(object) {
				delete(ranking.(object), "latency_s")
			}
		}
		return bugs
	}
	equal(t, "the results", bugsOf(a.dir), bugsOf(u.path("whole")))
	equal(t, "the number of bugs", len(bugsOf(a.dir)), packedReports)
}

func TestSlurmRequeuesATaskThatRunsOutOfTime(t *testing.T) {
	release := make(chan struct{})
	u := newVisitor(t, heldAfter(1, release, bySeed))
	a := u.submit([]string{"--time", "1"}, "repair", carts[0], "--patches", "2", "--all-patches", "--jobs", "1")
	a.until("the task to start again", a.restarted(1))
	close(release)
	a.finish()
	equal(t, "the candidates", readJSON(t, filepath.Join(a.dir, "summary.json"))["models"].([]any)[0].(object)["candidates"], any(2.0))
}

func TestSlurmTaskStartsItsOwnOllama(t *testing.T) {
	u, model := newVisitor(t, nil), os.Getenv("DRYDOCK_TEST_MODEL")
	a := u.submit([]string{"--ollama-models", filepath.Join(thePack(t), "models")},
		"repair", carts[0], "--model", model, "--max-tokens", "32", "--num-ctx", "2048")
	a.finish()
	totals := readJSON(t, filepath.Join(a.dir, "summary.json"))["models"].([]any)[0].(object)
	if totals["reply_tokens"] == 0.0 || len(u.server.Requests()) > 0 {
		t.Errorf("the task's own server did not answer: %v\n%s", totals, a.log(1))
	}
}
