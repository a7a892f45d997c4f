//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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
	lab.program("docker", "run", "--rm", "--network", "none", imported[0]["ref"].(string)).start().exits(1).says("test_total_adds_shipping", "0 passed, 1 failed")
	lab.program("docker", "run", "--rm", "--network", "none", imported[1]["ref"].(string)).start().exits(1).says("containsBothEnds", "0 passed, 1 failed")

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

func TestALockHoldsARebuildToItsVersions(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	bug := u.copyCart(".", "cart")
	u.write("cart/project/requirements.txt", "six\n")
	u.run(0, "images", "lock", bug)
	locked := files(t, u.dir)["drydock.lock"]
	_, text, _ := strings.Cut(locked, "\n")
	equal(t, "the lock, written again", u.run(0, "images", "lock", bug, "-o", "-").stdout.String(), text)
	id := readJSON(t, u.path("drydock.lock"))["bugs"].([]any)[0].(object)["image"]

	u.run(1, "build", filepath.Join(examples, "ledger"), "--lock", "drydock.lock").says("project:ledger is not in the lock")
	u.run(1, "build", bug, "--lock", "drydock.lock", "--python", "3.8").says("the runtime is to be 3.8, and was 3.9")
	u.write("cart/project/cart/new.py", "")
	u.run(1, "validate", bug, "--patch", "gold", "--lock", "drydock.lock", "--out", "refused", "--json").says("the source differs in cart/new.py")
	must(t, os.Remove(u.path("cart/project/cart/new.py")))

	lab := newLab(t, nil)
	build := []string{"build", u.path(bug), "--json", "--admission-runs", "3", "--lock"}
	rebuilt := lab.run(0, append(build, u.path("drydock.lock"))...).says("building Python 3.9")
	equal(t, "the rebuilt image", rebuilt.lines("image")[0]["image"], id)
	if strings.Contains(rebuilt.stderr.String(), "admitting") {
		t.Errorf("the locked admission was not taken: %s", rebuilt)
	}

	// A lock from before six 1.16 came out, whose image is gone.
	older := readJSON(t, u.path("drydock.lock"))
	entry := older["bugs"].([]any)[0].(object)
	entry["image"] = "sha256:" + strings.Repeat("1", 64)
	for n, layer := range older["layers"].([]any) {
		packages, _ := layer.(object)["packages"].([]any)
		if i := slices.IndexFunc(packages, func(p any) bool { return strings.HasPrefix(p.(string), "pip six ") }); i >= 0 {
			packages[i] = "pip six 1.15.0 sha256:8b74bedcbbbaca38ff6d7491d76f2b06b3592611af620f8426e82dddb04a5ced"
			layer.(object)["digest"], entry["layers"].([]any)[n] = "sha256:"+strings.Repeat("2", 64), "sha256:"+strings.Repeat("2", 64)
		}
	}
	data, err := json.Marshal(older)
	must(t, err)
	lab.write("older.lock", string(data))
	lab.write("forged.lock", strings.Replace(string(data), "8b74bedc", "00000000", 1))
	lab.run(1, append(build, "forged.lock")...).says("rebuild from the lock")
	line := lab.run(0, append(build, "older.lock")...).says("is not the locked", "site-packages/six.py", "admitted afresh", "admitting").lines()[0]
	if !slices.Contains(line["packages"].([]any), "six==1.15.0") || line["admitted"] != true {
		t.Errorf("got %v", line)
	}
	lab.run(1, "validate", u.path(bug), "--patch", "gold", "--lock", "older.lock", "--out", "refused", "--json").says("is not the locked", "site-packages/six.py")

	keepsWithinABudget(t, u, lab)
}

// keepsWithinABudget judges three bugs of which only one fits on the engine at a time.
func keepsWithinABudget(t *testing.T, u, lab *user) {
	const ballast = 20 << 20
	var budget float64
	for _, line := range lab.run(0, "images", "ls", "--json").lines("bytes") {
		budget = max(budget, line["bytes"].(float64)+ballast*1.5)
	}
	var bugs []string
	for _, name := range []string{"a", "b", "c"} {
		bugs = append(bugs, u.path(u.copyCart(".", name)))
		u.write(name+"/bug.toml", fmt.Sprintf("source = 'project'\nfix = 'fix.diff'\nsetup = ['yes %s | head -c %d >/opt/ballast']\n", name, ballast))
	}
	// Under a lock, the lab builds on the toolchain that it has.
	u.run(0, append([]string{"images", "lock", "-o", "three.lock"}, bugs...)...)
	bugs = append(bugs, "--lock", u.path("three.lock"), "--max-disk")
	lab.run(0, slices.Concat([]string{"validate", "--patch", "gold", "--check", "--out", "run"}, bugs, []string{fmt.Sprintf("%.0f", budget)})...).says("3 plausible")
	if left := column(lab.run(0, "images", "ls", "--json").lines(), "bug"); len(left) != 1 {
		t.Errorf("the engine has the images of %v, and room for one", left)
	}
	before := lab.images()
	lab.run(1, slices.Concat([]string{"build", "--json"}, bugs[2:], []string{"100m"})...).says("--max-disk is 100MiB, and this bug needs at least")
	equal(t, "the images after a budget that cannot be met", lab.images(), before)
}
