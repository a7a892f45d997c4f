package docker

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"

	"drydock/internal/store"
)

// endpoint is where an engine listens. certs is a folder of TLS files, if the
// environment names none.
type endpoint struct{ host, certs string }

// findEndpoint takes the given host, or looks at DOCKER_HOST, then at the current Docker context, then for
// the system's socket, a rootless engine's, Docker Desktop's and Podman's.
func findEndpoint(given string) (endpoint, error) {
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	if host := cmp.Or(given, os.Getenv(client.EnvOverrideHost)); host != "" {
		found := endpoint{host: host}
		if os.Getenv(client.EnvTLSVerify) != "" && os.Getenv(client.EnvOverrideCertPath) == "" && strings.HasPrefix(host, "tcp://") {
			found.certs = dir
		}
		return found, nil
	}
	var config struct{ CurrentContext string }
	_ = store.ReadJSON(filepath.Join(dir, "config.json"), &config) // Without it there is no current context.
	if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext); name != "" && name != "default" {
		return contextEndpoint(dir, name)
	}
	for _, socket := range []string{
		strings.TrimPrefix(client.DefaultDockerHost, "unix://"),
		filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "docker.sock"),
		filepath.Join(home, ".docker", "run", "docker.sock"),
		filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "podman", "podman.sock"),
		"/run/podman/podman.sock",
	} {
		if _, err := os.Stat(socket); err == nil && filepath.IsAbs(socket) {
			return endpoint{host: "unix://" + socket}, nil
		}
	}
	return endpoint{host: client.DefaultDockerHost}, nil
}

func contextEndpoint(dir, name string) (endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints map[string]struct{ Host string }
	}
	err := store.ReadJSON(filepath.Join(dir, "contexts", "meta", id, "meta.json"), &meta)
	if errors.Is(err, fs.ErrNotExist) || err == nil && meta.Endpoints["docker"].Host == "" {
		return endpoint{}, fmt.Errorf("there is no Docker context %q; `docker context ls` lists them", name)
	}
	return endpoint{host: meta.Endpoints["docker"].Host, certs: filepath.Join(dir, "contexts", "tls", id, "docker")}, err
}

func (p endpoint) options() ([]client.Opt, error) {
	helper, err := connhelper.GetConnectionHelper(p.host)
	if err != nil {
		return nil, fmt.Errorf("cannot use the engine address %q: %w; check DOCKER_HOST", p.host, err)
	}
	if helper != nil {
		return []client.Opt{client.WithHost(helper.Host), client.WithDialContext(helper.Dialer)}, nil
	}
	options := []client.Opt{client.WithTLSClientConfigFromEnv(), client.WithHost(p.host), client.WithVersionFromEnv()}
	file := func(name string) string {
		path := filepath.Join(p.certs, name)
		if _, err := os.Stat(path); p.certs == "" || err != nil {
			return ""
		}
		return path
	}
	if ca, cert := file("ca.pem"), file("cert.pem"); ca != "" || cert != "" {
		options = append(options, client.WithTLSClientConfig(ca, cert, file("key.pem")))
	} else if p.certs != "" && os.Getenv(client.EnvTLSVerify) != "" && strings.HasPrefix(p.host, "tcp://") {
		return nil, fmt.Errorf("DOCKER_TLS_VERIFY is set, but %s has no ca.pem; name the folder of the certificates in DOCKER_CERT_PATH", p.certs)
	}
	return options, nil
}
