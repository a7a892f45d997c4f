package pack

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	"drydock/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func write(dir string, files map[string]string) (err error) {
	for path, content := range files {
		err = errors.Join(err, store.Write(filepath.Join(dir, path), []byte(content)))
	}
	return err
}

func TestVerifyNamesEachFileThatDidNotArrive(t *testing.T) {
	dir := t.TempDir()
	must(t, Write(t.Context(), dir, &Manifest{}, func(dir string) error {
		return errors.Join(write(dir, map[string]string{"b/c": "short", "b/d": "flipped", "e": "gone"}), os.WriteFile(filepath.Join(dir, "a"), nil, 0o600))
	}))
	if info, err := os.Stat(filepath.Join(dir, "a")); err != nil || info.Mode() != 0o644 {
		t.Errorf("other users cannot read a file: %v, %v", info, err)
	}
	fails(t, CheckFree(dir), "in the way")
	must(t, errors.Join(write(dir, map[string]string{"b/c": "sh", "b/d": "flopped", "added": ""}), os.Remove(filepath.Join(dir, "e"))))
	m, err := Read(dir)
	must(t, err)
	faults, err := m.Verify(t.Context(), dir)
	must(t, err)
	if diff := cmp.Diff([]string{"b/c is cut short", "b/d has changed", "e is missing"}, faults); diff != "" {
		t.Error(diff)
	}
}

func TestAPackThatFailsLeavesNothing(t *testing.T) {
	parent := t.TempDir()
	err := Write(t.Context(), filepath.Join(parent, "pack"), &Manifest{}, func(dir string) error {
		return errors.Join(write(dir, map[string]string{"a": ""}), errors.New("no mirror"))
	})
	fails(t, err, "no mirror")
	must(t, CheckFree(parent))
}

func TestOtherFoldersAreRefused(t *testing.T) {
	dir := t.TempDir()
	_, err := Read(dir)
	fails(t, err, "is not a pack")
	for content, want := range map[string]string{
		`{"version": 2, "files": 1}`: "format version 2", `{"version": 1`: "damaged", `{}`: "damaged", `{"version": 1, "files": [{"path": "../a"}]}`: "damaged",
	} {
		must(t, write(dir, map[string]string{manifestFile: content}))
		_, err := Read(dir)
		fails(t, err, want)
	}
}

func TestOnlyTheNamedModelIsCopied(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	config, weights, other := digest.FromString("config"), digest.FromString("weights"), digest.FromString("other")
	manifest := func(layer digest.Digest) string {
		return fmt.Sprintf(`{"config": {"digest": %q}, "layers": [{"digest": %q}]}`, config, layer)
	}
	must(t, write(from, map[string]string{
		"manifests/example.org/lab/Coder/7b": manifest(weights), "manifests/example.org/lab/coder/latest": manifest(other),
		"blobs/sha256-" + config.Encoded(): "config", "blobs/sha256-" + weights.Encoded(): "weights", "blobs/sha256-0": "",
	}))
	m, err := FindModel("example.org/lab/coder:7b", []string{to, from})
	must(t, err)
	must(t, m.CopyTo(to))
	_, err = FindModel("example.org/lab/coder:7b", []string{to})
	if files, _ := list(t.Context(), to); err != nil || len(files) != 3 {
		t.Errorf("the copy has %v (%v)", files, err)
	}
	for name, want := range map[string]string{"example.org/lab/coder": "which is not there", "absent": "ollama pull absent", "gpt@openai": "only those"} {
		_, err := FindModel(name, []string{from})
		fails(t, err, want)
	}
}
