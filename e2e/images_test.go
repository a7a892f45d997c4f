//go:build integration

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
)

// imageName returns the engine's name for the image that `build` gave this ID.
func imageName(t *testing.T, id string) string {
	t.Helper()
	all, err := engine.ImageList(context.Background(), image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", "org.drydock.layer=bug"))})
	must(t, err)
	for _, i := range all {
		if len(i.RepoTags) > 0 && (i.ID == id || i.Descriptor != nil && i.Descriptor.Annotations["config.digest"] == id) {
			return i.RepoTags[0]
		}
	}
	t.Fatalf("the engine has no image with the configuration %s", id)
	return ""
}

// walkImage visits every file of every layer, also those that later layers hide, and
// the image's configuration.
func walkImage(t *testing.T, name string, visit func(name string, data []byte)) {
	t.Helper()
	saved, err := engine.ImageSave(context.Background(), []string{name})
	must(t, err)
	defer saved.Close()
	var walk func(r io.Reader, outer bool)
	walk = func(r io.Reader, outer bool) {
		for archive := tar.NewReader(r); ; {
			h, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			must(t, err)
			data, err := io.ReadAll(archive)
			must(t, err)
			if zipped, err := gzip.NewReader(bytes.NewReader(data)); outer && err == nil {
				walk(zipped, false)
			} else if outer && len(data) > 262 && string(data[257:262]) == "ustar" {
				walk(bytes.NewReader(data), false)
			} else {
				visit(h.Name, data)
			}
		}
	}
	walk(saved, true)
}

func TestNoLayerHoldsTheFixOrAnythingOfTheHost(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	// The host's bundle gets a certificate that no package can have brought along.
	server := httptest.NewTLSServer(nil)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	server.Close()
	bundle := []byte{}
	for _, file := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem"} {
		if data, err := os.ReadFile(file); err == nil && len(bundle) == 0 {
			bundle = data
		}
	}
	secret := "secret-" + rand.Text()
	u.env = append(u.env, "SSL_CERT_FILE="+u.path(u.write("ca.pem", string(bundle)+string(certificate))), "no_proxy="+os.Getenv("no_proxy")+","+secret)

	// Here the fix, the history and the secrets lie inside the tree, and a dependency that is
	// new each time has every layer above the toolchain built with those settings.
	bug := u.copyCart("project", "bug")
	fix, err := os.ReadFile(path.Join(cart, "fix.diff"))
	must(t, err)
	u.write("bug/fix.diff", string(fix))
	u.write("bug/bug.toml", "fix = \"fix.diff\"\n")
	u.write("bug/.env", "TOKEN="+secret+"\n")
	u.write("bug/.git/ORIG_HEAD", secret)
	u.write("bug/results/old/run.json", `{"note": "`+secret+`"}`)
	u.write("bug/requirements.txt", "pytest; sys_platform != '"+strings.ToLower(rand.Text())+"'\n")
	built := u.run(0, "build", bug, "--json").lines("image")[0]
	equal(t, "admitted", built["admitted"], true)

	forbidden := map[string][]byte{
		"the fix": []byte("return goods + shipping"), "a secret": []byte(secret),
		"the host's certificate": bytes.Split(certificate, []byte("\n"))[3],
	}
	if len(bundle) > 0 {
		forbidden["the host's bundle"] = bundle
	}
	sawSource := false
	name := imageName(t, built["image"].(string))
	walkImage(t, name, func(name string, data []byte) {
		sawSource = sawSource || name == "opt/tree/cart/total.py" && bytes.Contains(data, []byte(cartBug))
		if base := path.Base(name); base == ".git" || base == ".env" || base == "bug.toml" || strings.HasPrefix(name, "build/") {
			t.Errorf("the image holds %s", name)
		}
		for what, text := range forbidden {
			if bytes.Contains(data, text) {
				t.Errorf("%s holds %s", name, what)
			}
		}
	})
	if !sawSource {
		t.Error("the scan did not come across the buggy source")
	}

	ours, err := engine.ImageInspect(context.Background(), name)
	must(t, err)
	theirs, err := engine.ImageInspect(context.Background(), imageName(t, u.run(0, "build", cart, "--json").lines("image")[0]["image"].(string)))
	must(t, err)
	const toolchain = 3
	equal(t, "the base, system and Python layers", ours.RootFS.Layers[:toolchain], theirs.RootFS.Layers[:toolchain])
}

func TestARebuildGivesTheSameImage(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	bug := u.copyCart(".", "cart")
	u.write("cart/project/unique.txt", rand.Text())
	first := u.run(0, "build", bug, "--json").lines("image")[0]["image"].(string)
	// A command that does nothing changes the key of the tree's step, and so has it run again.
	data, err := os.ReadFile(u.path("cart/bug.toml"))
	must(t, err)
	u.write("cart/bug.toml", "setup = [\"true\"]\n"+string(data))
	again := u.run(0, "build", bug, "--json").says("building the tree")
	equal(t, "the image's ID", again.lines("image")[0]["image"].(string), first)
}
