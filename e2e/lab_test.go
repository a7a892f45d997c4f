//go:build integration

package e2e

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"drydock/internal/llmtest"
)

// newLab returns a user with an empty cache, and an empty engine of their own that is reached over TLS.
func newLab(t *testing.T, script llmtest.Script) *user {
	t.Helper()
	u := newUser(t, script)
	host := exec.Command("../scripts/with-host.sh", "tls", "sh", "-c", "env | grep ^DOCKER_; echo; cat")
	var log buffer
	host.Stderr = &log
	hold, err := host.StdinPipe()
	must(t, err)
	out, err := host.StdoutPipe()
	must(t, err)
	must(t, host.Start())
	t.Cleanup(func() {
		_ = hold.Close()
		_ = host.Wait()
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if lines.Text() == "" {
			u.env = append(u.env, "DRYDOCK_CACHE_DIR="+t.TempDir())
			return u
		}
		if strings.HasPrefix(lines.Text(), "DOCKER_") {
			u.env = append(u.env, lines.Text())
		}
	}
	t.Fatalf("the second engine did not start: %s", &log)
	return nil
}

// program prepares a command line of another program.
func (u *user) program(name string, args ...string) *process {
	u.t.Helper()
	p := u.command(args...)
	path, err := exec.LookPath(name)
	must(u.t, err)
	p.Path, p.Args[0] = path, name
	return p
}

// images returns the name of each image on the user's engine.
func (u *user) images() []string {
	u.t.Helper()
	return slices.Sorted(strings.FieldsSeq(u.program("docker", "images", "--format", "{{.Repository}}:{{.Tag}}").start().exits(0).stdout.String()))
}

// serveRegistry starts a registry on loopback that keeps its blobs in the user's folder,
// and returns its address. With a password, it lets in only "lab".
func (u *user) serveRegistry(password string) string {
	u.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(u.t, err)
	address := listener.Addr().String()
	must(u.t, listener.Close())
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", u.path("registry"), address)
	if password != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		must(u.t, err)
		config += fmt.Sprintf("auth: {htpasswd: {realm: lab, path: %q}}\n", u.path(u.write("htpasswd", "lab:"+string(hash)+"\n")))
	}
	p := u.program("docker-registry", "serve", u.write("registry-"+password+".yml", config)).start()
	p.until("the registry", func() bool { return strings.Contains(p.stderr.String(), "listening on") })
	return address
}

// login stores a password as `docker login` does.
func (u *user) login(address, password string) {
	auth := base64.StdEncoding.EncodeToString([]byte("lab:" + password))
	u.write("docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, address, auth))
	u.env = append(u.env, "DOCKER_CONFIG="+u.path("docker"))
}
