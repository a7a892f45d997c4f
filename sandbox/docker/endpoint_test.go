package docker

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/store"
)

func TestEndpointFollowsDockersOwnOrder(t *testing.T) {
	dir := t.TempDir()
	for path, content := range map[string]string{
		"config.json": `{"currentContext": "lab"}`,
		fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte("lab"))): `{"Endpoints": {"docker": {"Host": "unix:///lab.sock"}}}`,
	} {
		if err := store.Write(filepath.Join(dir, path), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("DOCKER_CONFIG", dir)
	for _, c := range []struct{ host, context, want string }{
		{"", "", "unix:///lab.sock"},
		{"unix:///given.sock", "lab", "unix:///given.sock"},
		{"", "gone", `no Docker context "gone"`},
	} {
		t.Setenv("DOCKER_HOST", c.host)
		t.Setenv("DOCKER_CONTEXT", c.context)
		if found, err := findEndpoint(""); !strings.Contains(fmt.Sprint(found.host, err), c.want) {
			t.Errorf("got %q, %v; want %s", found.host, err, c.want)
		}
	}
}
