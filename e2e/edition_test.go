//go:build integration

package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestLocksAndRunsOfTheFirstEditionKeepTheirImages(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	entry := func(lock object) object { return lock["bugs"].([]any)[0].(object) }
	u.run(0, "images", "lock", cart)
	lock := readJSON(t, u.path("drydock.lock"))
	present := entry(lock)["image"]
	if edition, _ := entry(lock)["edition"].(float64); edition < 2 {
		t.Fatalf("the lock has the edition %v", entry(lock)["edition"])
	}

	// Such a lock names no edition, and this one's image is gone.
	delete(entry(lock), "edition")
	entry(lock)["image"] = "sha256:" + strings.Repeat("1", 64)
	data, err := json.Marshal(lock)
	must(t, err)
	u.write("gone.lock", string(data))
	u.run(0, "images", "lock", cart, "--lock", "gone.lock", "-o", "first.lock").says("drydock_runner/driver.py")
	first := entry(readJSON(t, u.path("first.lock")))
	if first["image"] == present || first["edition"] != 1.0 {
		t.Fatalf("the rebuild has the image %v and the edition %v", first["image"], first["edition"])
	}
	// Today's judge must still be understood by that runner.
	u.run(0, "validate", cart, "--patch", "gold", "--lock", "first.lock", "--check", "--out", "run")
	equal(t, "the run's image", entry(readJSON(t, u.path("run", "drydock.lock")))["image"], first["image"])

	// A run of that edition, begun without a lock and stopped before its bug was done.
	u.run(0, "repair", cart, "--strategy", "mutate", "--patches", "2", "--lock", "first.lock", "--out", "old")
	manifest := readJSON(t, u.path("old", "run.json"))
	delete(manifest, "edition")
	delete(manifest["settings"].(object), "lock")
	data, err = json.Marshal(manifest)
	must(t, err)
	u.write("old/run.json", string(data))
	must(t, os.Remove(u.path("old", "none", "project_cart.json")))
	for _, again := range [][]string{{"--resume", "old"}, {"--replay", "old", "--out", "replayed"}} {
		result := u.run(0, append([]string{"repair", "--json"}, again...)...).lines("image")[0]
		equal(t, "the image under "+again[0], result["image"], first["image"])
	}
}
