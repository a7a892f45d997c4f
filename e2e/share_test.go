//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drydock/internal/llmtest"
)

func TestAnotherLabGetsTheSameImagesAndVerdicts(t *testing.T) {
	t.Parallel()
	u := newUser(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(fmt.Sprint(r), "goods") {
			return bySeed(r)
		}
		return llmtest.Code("public boolean contains(int value) {\n    return low <= value && value <= high;\n}")
	})
	for _, name := range []string{"cart", "ranges"} {
		must(t, os.CopyFS(u.path(name), os.DirFS(filepath.Join(examples, name))))
	}
	// The Python of the runner in a Java image, so that the two share that layer.
	u.write("cart/bug.toml", "runtime = '3.9'\n"+readFile(t, u.path("cart", "bug.toml")))
	bugs := []string{"project:cart", "project:ranges"}
	u.run(0, "repair", "cart", "ranges", "--patches", "2", "--all-patches", "--seed", "7", "--out", "run")
	exported := u.run(0, "images", "export", "cart", "ranges", "-o", "bugs.tar", "--json").lines("image", "ref")
	ids := column(exported, "image")
	equal(t, "the run's lock", files(t, u.path("run"))["drydock.lock"] != "", true)

	var seen struct{ Architecture string }
	must(t, json.Unmarshal([]byte(u.program("skopeo", "inspect", "oci-archive:bugs.tar:project_cart").start().exits(0).stdout.String()), &seen))
	equal(t, "the platform that skopeo reads", "linux/"+seen.Architecture, exported[0]["platform"].(string))

	open, guarded := u.serveRegistry("")+"/bugs", u.serveRegistry("secret")
	u.login(guarded, "wrong")
	u.run(1, "images", "push", guarded+"/bugs", "cart").says("docker login " + guarded)
	u.run(0, "images", "push", open, "cart").says("it had 0 already")
	u.login(guarded, "secret")
	u.run(0, "images", "push", guarded+"/bugs", "cart", "ranges").says("with 5 layers", "it had 6 already")

	// From here on, nothing but the bundle, the registry and the run is left.
	must(t, os.RemoveAll(u.path("cart")))
	must(t, os.RemoveAll(u.path("ranges")))
	lab := newLab(t, nil)
	lab.server.Close()
	agrees := func(out string) {
		t.Helper()
		lab.run(0, append([]string{"repair", "--replay", u.path("run"), "--out", out, "--check"}, bugs...)...).says("The replay agrees with the run")
		equal(t, "the replay's lock", readJSON(t, lab.path(out, "drydock.lock")), readJSON(t, u.path("run", "drydock.lock")))
	}

	whole, err := os.Open(u.path("bugs.tar"))
	must(t, err)
	defer whole.Close()
	info, err := whole.Stat()
	must(t, err)
	cut := lab.command("images", "import", "-")
	cut.Stdin = io.LimitReader(whole, 1<<20)
	cut.start().exits(1).says("cut short")
	flip := func() {
		file, err := os.OpenFile(u.path("bugs.tar"), os.O_RDWR, 0)
		must(t, err)
		defer file.Close()
		b := make([]byte, 1)
		_, err = file.ReadAt(b, info.Size()*3/4)
		must(t, err)
		_, err = file.WriteAt([]byte{^b[0]}, info.Size()*3/4)
		must(t, err)
	}
	flip()
	lab.run(1, "images", "import", u.path("bugs.tar")).says("is damaged", "Nothing was imported")
	equal(t, "the images after a refusal", len(lab.images()), 0)
	lab.run(2, "bugs", "project:cart")
	flip()

	imported := lab.run(0, "images", "import", u.path("bugs.tar"), "--json").lines("image", "ref")
	equal(t, "the imported images", column(imported, "image"), ids)
	agrees("imported")
	lab.program("docker", "run", "--rm", "--network", "none", imported[0]["ref"].(string)).start().exits(1).says("test_total_adds_shipping", "1 failed")
	lab.program("docker", "run", "--rm", "--network", "none", imported[1]["ref"].(string)).start().exits(1).says("containsBothEnds", "Tests run: 1, Failures: 1")

	listed := lab.run(0, "images", "ls", "--json").lines("unique_bytes", "shared_bytes")
	equal(t, "the listed bugs", column(listed, "bug"), bugs)
	if shared := listed[0]["shared_bytes"].(float64); shared < 100e6 || shared != listed[1]["shared_bytes"] || listed[0]["unique_bytes"].(float64) > shared {
		t.Errorf("the two must share their base and Python: %v", listed)
	}
	lab.program("docker", "tag", imported[0]["ref"].(string), "mine:1").start().exits(0)
	lab.run(0, "images", "prune", "--dry-run").says("Would remove 2 images")
	equal(t, "the images after a dry run", len(lab.images()), 3)
	lab.run(0, "images", "prune").says("Removed 2 images")
	equal(t, "the images after pruning", lab.images(), []string{"mine:1"})
	lab.run(2, "bugs", "project:cart")
	lab.program("docker", "rmi", "mine:1").start().exits(0)

	lab.login(guarded, "wrong")
	lab.run(1, "images", "pull", guarded+"/bugs").says("docker login")
	lab.run(0, "images", "pull", open, "project:cart").says("with 6 layers", "the engine had 0 already")
	lab.login(guarded, "secret")
	pulled := lab.run(0, "images", "pull", guarded+"/bugs", "--json").says("with 5 layers", "the engine had 6 already").lines("image")
	equal(t, "the pulled images", column(pulled, "image"), ids)
	agrees("pulled")
}
