//go:build integration && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"drydock/internal/gitcache/gittest"
	"drydock/internal/llmtest"
)

// carts are copies of examples/cart: bugs of their own that cost no further image.
var carts = []string{"project:cart", "project:cart2", "project:cart3", "project:cart4"}

// packedReports is the number of bug reports in the pack, in as many repositories.
const packedReports, packedRepos = 16, 4

// packDir is set by the first test that needs the pack.
var packDir string

// thePack returns a pack of the carts, examples/ranges and some bug reports. All that
// it was made from is deleted when the test that made it ends.
func thePack(t *testing.T) string {
	if packDir != "" {
		return packDir
	}
	t.Run("pack", func(t *testing.T) {
		u, dir := newUser(t, nil), filepath.Join(filepath.Dir(binary), "pack")
		args := []string{"pack", cart, filepath.Join(examples, "ranges"), "--out", dir, "--dataset", "swebench-lite", "--data", "swebench-lite=" + u.reportRows(), "--repos", "mirrors"}
		for _, id := range carts[1:] {
			args = append(args, "./"+u.copyCart("", strings.TrimPrefix(id, "project:")))
		}
		u.run(0, append(args, packArguments...)...).says("5 bugs, 16 reports")
		must(t, os.Chmod(filepath.Dir(dir), 0o755))
		packDir = dir
	})
	if packDir == "" {
		t.FailNow()
	}
	return packDir
}

// packArguments are added to those of the pack.
var packArguments []string

// reportRows writes a dataset of reports with its repositories, and returns its file.
func (u *user) reportRows() string {
	words := strings.Fields("parser cache render socket")
	var rows []byte
	for r := range packedRepos {
		sources := map[string]string{}
		for i, word := range words {
			sources[word+".py"] = fmt.Sprintf("def %s_%s():\n    return %d\n", word, words[(i+r)%len(words)], r)
		}
		commit := gittest.Commit(u.t, u.path("mirrors", fmt.Sprintf("lab__tool%d", r)), sources)
		for i := range packedReports / packedRepos {
			row, err := json.Marshal(object{
				"instance_id": fmt.Sprintf("lab__tool%d-%d", r, i), "repo": fmt.Sprintf("lab/tool%d", r), "base_commit": commit,
				"problem_statement": fmt.Sprintf("The %s breaks after the %s, in case %d", words[(i*r)%len(words)], words[i], r),
				"patch":             fmt.Sprintf("diff --git a/%[1]s.py b/%[1]s.py\n--- a/%[1]s.py\n+++ b/%[1]s.py\n@@ -1 +1 @@\n-a\n+b\n", words[i]),
			})
			must(u.t, err)
			rows = append(append(rows, row...), '\n')
		}
	}
	return u.write("rows.jsonl", string(rows))
}

// nobody is the ordinary user as whom root's tests run.
const nobody = 65534

// newVisitor is an ordinary user on a machine with Apptainer, the pack, and no Docker
// engine or dataset. Visitors share a cache, so that each image is unpacked once.
func newVisitor(t *testing.T, script llmtest.Script) *user {
	t.Helper()
	pack := thePack(t)
	u, home := newUser(t, script), filepath.Join(filepath.Dir(pack), "visitor")
	must(t, os.MkdirAll(home, 0o755))
	u.env = append(u.env, "HOME="+home, "XDG_CONFIG_HOME="+home, "DRYDOCK_CACHE_DIR="+home, "DRYDOCK_PACK="+pack,
		"DRYDOCK_SANDBOX=apptainer", "DOCKER_HOST=unix://"+u.path("no-engine.sock"))
	u.prepare = func(cmd *exec.Cmd) {
		cmd.Path = filepath.Join(pack, "bin/drydock")
		for i, arg := range cmd.Args {
			if filepath.Dir(arg) == examples {
				cmd.Args[i] = "project:" + filepath.Base(arg)
			}
		}
		if os.Geteuid() != 0 {
			return
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		must(t, os.Chmod(filepath.Dir(u.dir), 0o755))
		must(t, os.Chown(home, nobody, nobody))
		// Commands that are running may remove a file in between.
		_ = filepath.WalkDir(u.dir, func(path string, _ fs.DirEntry, _ error) error { _ = os.Lchown(path, nobody, nobody); return nil })
	}
	return u
}

func TestDoctorChecksAPack(t *testing.T) {
	u := newVisitor(t, nil)
	u.run(0, "doctor").says("5 bugs, 16 reports", "are as they were packed", "runs with its own processes", "--memory is checked every")

	// A copy in which one file is lost, and one cut short.
	pack := thePack(t)
	must(t, filepath.WalkDir(pack, func(path string, d fs.DirEntry, err error) error {
		switch to := u.path("copy", strings.TrimPrefix(path, pack)); {
		case err != nil || d.Name() == "HEAD":
			return err
		case d.IsDir():
			return os.Mkdir(to, 0o755)
		case d.Name() == "manifest.json":
			return os.WriteFile(to, []byte("{"), 0o644)
		default:
			return os.Symlink(path, to)
		}
	}))
	u.run(1, "doctor", "--pack", "copy").says("manifest.json is cut short", "repos/lab__tool0/HEAD is missing")
	u.run(1, "doctor", "--apptainer", "/absent/apptainer").says("module load apptainer")
	u.run(2, "bugs", "--pack", "copy/bin").says("is not a pack")
}

func TestPackRefusesWhatItCannotDo(t *testing.T) {
	u := newUser(t, nil)
	u.env = append(u.env, "OLLAMA_MODELS="+u.dir)
	u.write("taken/file", "")
	for want, args := range map[string][]string{
		"--out DIR":          {cart},
		"nothing is named":   {"--out", "p"},
		"is in the way":      {cart, "--out", "taken"},
		"ollama pull absent": {cart, "--out", "p", "--models", "absent"},
		"is not a Drydock":   {cart, "--out", "p", "--program", "taken/file"},
	} {
		u.run(2, append([]string{"pack"}, args...)...).says(want)
	}
	entries, err := os.ReadDir(u.dir)
	if err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "taken" }) {
		t.Errorf("something was left: %v, %v", entries, err)
	}
	u.run(2, "validate", cart, "--patch", "gold", "--sandbox", "apptainer").says("--pack DIR or --bundle PATH")
}
