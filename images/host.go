package images

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/tree"
)

// hostDir is where a build finds the host's settings.
const hostDir = "/build/host/"

// passedOn lists the host's variables that builds see.
var passedOn = []string{
	"http_proxy", "https_proxy", "no_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST",
	"UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INSECURE_HOST",
	"CONDA_CHANNEL_ALIAS", "MAMBA_CHANNEL_ALIAS",
}

// hostSettings gathers what a build needs to reach package indexes from this network:
// proxies, the CA bundle, and the settings of pip, conda, Maven and apt. They are no
// part of a step's key and reach no image.
func hostSettings() tree.Tree {
	home, _ := os.UserHomeDir()
	files, env := tree.Tree{}, map[string]string{"UV_HTTP_TIMEOUT": "300"}
	for _, name := range passedOn {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	// add copies the first of these files that exists, and points the variables at it.
	add := func(name string, variables []string, candidates ...string) {
		for _, path := range candidates {
			if data, err := os.ReadFile(path); err == nil {
				files[name] = tree.File{Data: data, Mode: tree.Regular}
				for _, variable := range variables {
					env[variable] = hostDir + name
				}
				return
			}
		}
	}
	add("ca.pem", []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "MAMBA_SSL_VERIFY", "CARGO_HTTP_CAINFO"},
		os.Getenv("SSL_CERT_FILE"), os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("CURL_CA_BUNDLE"), os.Getenv("PIP_CERT"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
	add("condarc", []string{"CONDARC"}, os.Getenv("MAMBARC"), os.Getenv("CONDARC"), filepath.Join(home, ".mambarc"), filepath.Join(home, ".condarc"))
	add("maven-settings.xml", nil, filepath.Join(home, ".m2", "settings.xml"))
	pipIndexes(env, os.Getenv("PIP_CONFIG_FILE"), filepath.Join(home, ".config", "pip", "pip.conf"), filepath.Join(home, ".pip", "pip.conf"), "/etc/pip.conf")

	apt := command("apt-config", "dump", "Acquire::http::Proxy", "Acquire::https::Proxy", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
	if files.Has("ca.pem") {
		apt += fmt.Sprintf("Acquire::https::CaInfo %q;\n", hostDir+"ca.pem")
	}
	files["apt.conf"] = tree.Text(apt)
	_, sources := aptSources()
	files["sources.list"] = tree.Text(strings.Join(sources, "\n") + "\n")
	files["env.sh"] = exports(env)
	return files
}

// pipIndexes gives pip and uv, which does not read pip's settings, the host's indexes.
func pipIndexes(env map[string]string, configs ...string) {
	for _, setting := range [][3]string{
		{"index-url", "PIP_INDEX_URL", "UV_INDEX_URL"},
		{"extra-index-url", "PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"},
		{"trusted-host", "PIP_TRUSTED_HOST", "UV_INSECURE_HOST"},
	} {
		key, pip, uv := setting[0], setting[1], setting[2]
		// A value may go on over indented lines.
		pattern := regexp.MustCompile(`(?m)^` + strings.ReplaceAll(key, "-", "[-_]") + `[ \t]*[=:](.*(?:\n[ \t]+\S.*)*)`)
		value := env[pip]
		for _, path := range configs {
			data, _ := os.ReadFile(path)
			if match := pattern.FindSubmatch(data); match != nil && value == "" {
				value = strings.Join(strings.Fields(string(match[1])), " ")
			}
		}
		if value != "" {
			env[pip], env[uv] = value, cmp.Or(env[uv], value)
		}
	}
}

// aptSources returns the host's release and its distribution's own sources for it.
func aptSources() (release string, lines []string) {
	data, _ := os.ReadFile("/etc/os-release")
	if match := regexp.MustCompile(`(?m)^VERSION_CODENAME="?(\w+)`).FindSubmatch(data); match != nil {
		release = string(match[1])
	}
	targets := command("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)", "Identifier: Packages")
	for line := range strings.Lines(targets) {
		f := strings.Fields(line)
		own := len(f) == 3 && slices.Contains([]string{release, release + "-updates", release + "-security"}, f[1])
		if own && (f[2] == "main" || f[2] == "universe") && regexp.MustCompile(`(?i)/(debian|ubuntu)(-security|-ports)?/?$`).MatchString(f[0]) {
			lines = append(lines, "deb "+strings.Join(f, " "))
		}
	}
	slices.Sort(lines)
	return release, slices.Compact(lines)
}

// command returns a program's output, or nothing on a host that lacks it.
func command(name string, args ...string) string {
	output, _ := exec.Command(name, args...).Output()
	return string(output)
}
