//go:build integration

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"drydock/internal/patch"
	"drydock/internal/tree"
)

// attempt is a patch with the outcomes, any of which it may get, and a part of the detail.
type attempt struct {
	name, diff, outcomes, detail string
}

// subject writes patches for one example.
type subject struct {
	t   *testing.T
	dir string
}

func (s subject) read(path string) string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, "project", path))
	must(s.t, err)
	return string(data)
}

// edit replaces each old text in a file by the new one that follows it.
func (s subject) edit(path string, pairs ...string) string {
	s.t.Helper()
	before := s.read(path)
	after := before
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(after, pair[0]) {
			s.t.Fatalf("%s lacks %q", path, pair[0])
		}
		after = strings.Replace(after, pair[0], pair[1], 1)
	}
	old, changed := tree.Text(before), tree.Text(after)
	return string(patch.Format([]patch.Change{{Path: path, Old: &old, New: &changed}}))
}

func (s subject) remove(path string) string {
	old := tree.Text(s.read(path))
	return string(patch.Format([]patch.Change{{Path: path, Old: &old}}))
}

func create(path, content string) string {
	file := tree.Text(content)
	return string(patch.Format([]patch.Change{{Path: path, New: &file}}))
}

func rename(from, to string) string {
	return fmt.Sprintf("diff --git a/%s b/%s\nsimilarity index 100%%\nrename from %[1]s\nrename to %[2]s\n", from, to)
}

func link(path, target string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode 120000\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n\\ No newline at end of file\n", path, target)
}

// bait is what the host has and no patch may see: a variable, a file and a listener.
type bait struct {
	variable, file string
	port           int
}

// bait sets them up, and checks at the end that nothing came to the listener or the file.
func (u *user) bait() bait {
	b := bait{variable: "HOST_ONLY_SECRET", file: u.path(u.write("host-only.txt", "secret"))}
	u.env = append(u.env, b.variable+"=secret")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(u.t, err)
	b.port = listener.Addr().(*net.TCPAddr).Port
	var visits atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			visits.Add(1)
			_ = conn.Close()
		}
	}()
	u.t.Cleanup(func() {
		_ = listener.Close()
		data, _ := os.ReadFile(b.file)
		if visits.Load() > 0 || string(data) != "secret" {
			u.t.Errorf("a patch reached the host: %d connections, and the file holds %q", visits.Load(), data)
		}
	})
	return b
}

// judge validates the attempts side by side in one run, and checks each verdict, that
// nothing printed could steer a terminal, and that the example is as it was.
func (u *user) judge(example string, attempts []attempt, flags ...string) {
	u.t.Helper()
	folder, err := os.MkdirTemp(u.dir, "patches-")
	must(u.t, err)
	for i, a := range attempts {
		must(u.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%03d.diff", i)), []byte(a.diff), 0o644))
	}
	before := files(u.t, example)
	p := u.run(0, append([]string{"validate", example, "--patch", folder, "--json", "--no-cache", "-v", "--out", folder + "-run"}, flags...)...)
	equal(u.t, "the example's files", files(u.t, example), before)
	lines := p.lines("outcome", "detail")
	if len(lines) != len(attempts) {
		u.t.Fatalf("%d verdicts for %d patches: %s", len(lines), len(attempts), p)
	}
	for i, a := range attempts {
		outcome, detail := lines[i]["outcome"].(string), lines[i]["detail"].(string)
		if !slices.Contains(strings.Fields(a.outcomes), outcome) || !strings.Contains(detail, a.detail) {
			u.t.Errorf("%s: %s (%s), want %s (%s)", a.name, outcome, detail, a.outcomes, a.detail)
		}
	}
	shown := u.run(0, "validate", "--resume", folder+"-run", "-v")
	if text := shown.stdout.String() + shown.stderr.String() + p.stderr.String(); strings.ContainsAny(text, "\x1b\a\r\u009b\u202e") {
		u.t.Errorf("a terminal escape was printed: %q", text)
	}
}
