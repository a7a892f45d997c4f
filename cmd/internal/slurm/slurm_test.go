package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTimeLimits(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Minute, "2:30": 150 * time.Second, "4:00:00": 4 * time.Hour, "1-2": 26 * time.Hour,
		"1-0:30": 24*time.Hour + 30*time.Minute, "2-00:00:10": 48*time.Hour + 10*time.Second, "UNLIMITED": unlimited,
	} {
		if got, err := parseTime(text); got != want || err != nil {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
}

func TestResourcesPassThrough(t *testing.T) {
	array, report, err := Job{
		Name: "my run", Shards: 8, Tasks: []int{1, 2, 3, 7}, AtOnce: 2, Logs: "/100%", Command: []string{"drydock"}, Report: []string{"drydock"},
		Resources: Resources{Partition: "gpu", Account: "lab", Time: "4:00:00", GPUs: "a100:1", Memory: "32G", More: []string{"--constraint=fast"}},
	}.Scripts()
	if err != nil {
		t.Fatal(err)
	}
	for option, forReport := range map[string]bool{
		"--partition=gpu": true, "--account=lab": true, `--job-name="my run"`: false, "--array=1-3,7%2": false, "--time=4:00:00": false,
		"--gpus=a100:1": false, "--mem=32G": false, "--constraint=fast": false, "--output=/100%%/task-%a.log": false, "--requeue": false,
	} {
		if line := "\n#SBATCH " + option + "\n"; !strings.Contains(array, line) || strings.Contains(report, line) != forReport {
			t.Errorf("%s is misplaced in:\n%s\n%s", option, array, report)
		}
	}
}

func TestWhatSbatchCannotTakeIsRefused(t *testing.T) {
	for want, resources := range map[string]Resources{
		"not a time limit": {Time: "4h"}, "line breaks": {Partition: "a\nb"},
		"not an option": {More: []string{"constraint=a"}}, "its own --array": {More: []string{"--array 1-2"}},
	} {
		if _, _, err := (Job{Resources: resources, Command: []string{"drydock"}}).Scripts(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// TestTheScriptRequeuesWhatWasCutShort runs a task's script with stand-ins for Slurm's
// commands. `make test-cluster` runs it on a real Slurm.
func TestTheScriptRequeuesWhatWasCutShort(t *testing.T) {
	const awkward = `it's $HOME "a b"`
	// The work stops as Drydock does, some time after TERM.
	const outOfTime = `trap 'sleep 0.1; exit 130' TERM; sleep 0.1; kill -USR1 $PPID; while :; do sleep 0.05; done`
	for name, c := range map[string]struct {
		work, state, restarts string
		code                  int
		requeued              bool
	}{
		"finished":          {"exit 0", "RUNNING", "0", 0, false},
		"failed":            {"exit 1", "RUNNING", "0", 1, false},
		"out of time":       {outOfTime, "RUNNING", "0", 130, true},
		"killed":            {"kill -KILL $$", "RUNNING", "1", 137, true},
		"cancelled":         {"kill -TERM $$", "COMPLETING", "0", 143, false},
		"killed many times": {"kill -KILL $$", "RUNNING", "2", 137, false},
	} {
		dir := filepath.Join(t.TempDir(), awkward)
		script, _, err := Job{
			Shards: 4, Requeues: 2, Dir: dir, Server: "node:1", Command: []string{"bash", "-c", `echo "$OLLAMA_HOST $*"; ` + c.work, "drydock", awkward},
			Setup: []string{"squeue() { echo " + c.state + "; }", `scontrol() { echo "scontrol $*"; }`},
		}.Scripts()
		if err != nil || os.Mkdir(dir, 0o755) != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("bash", "-c", script)
		cmd.Env = append(os.Environ(), "SLURM_ARRAY_JOB_ID=70", "SLURM_ARRAY_TASK_ID=3", "SLURM_RESTART_COUNT="+c.restarts)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.code || strings.Contains(string(out), "scontrol requeue 70_3") != c.requeued ||
			!strings.Contains(string(out), "node:1 "+awkward+" --shard 3/4") {
			t.Errorf("%s: %v:\n%s", name, cmd.ProcessState, out)
		}
	}
}
