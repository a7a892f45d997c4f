package gitcache

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"drydock/internal/clean"
	"drydock/internal/store"
)

// access says whether a git command may use the network.
type access bool

const (
	// offline ignores the user's configuration and refuses every transport, so
	// that not even a partial clone fetches.
	offline access = false
	// online keeps the user's configuration, where proxies, certificates and URL
	// rewrites live.
	online access = true
)

// safeConfig overrides whatever would run a program, rewrite files or outlive the command.
var safeConfig = []string{
	"core.hooksPath=" + os.DevNull, "core.fsmonitor=false", "core.autocrlf=false", "core.eol=lf",
	"core.attributesFile=" + os.DevNull, "core.askPass=", "gc.auto=0", "maintenance.auto=false",
	"fetch.prune=false", "fetch.recurseSubmodules=false", "submodule.recurse=false",
	"http.lowSpeedLimit=100", "http.lowSpeedTime=120",
}

// transportVariable matches the GIT_ variables that say how to reach a server.
// The others (GIT_DIR inside a hook, for one) would redirect our commands.
var transportVariable = regexp.MustCompile(`^GIT_(SSL_|SSH|PROXY_|HTTP_|CONFIG_(COUNT|KEY_|VALUE_|GLOBAL|SYSTEM|NOSYSTEM))`)

func environment(a access) []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		if strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_EXEC_PATH=") {
			return a == offline || !transportVariable.MatchString(v)
		}
		return strings.HasPrefix(v, "GITHUB_TOKEN=") || strings.HasPrefix(v, "SSH_ASKPASS=")
	})
	env = append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_LFS_SKIP_SMUDGE=1")
	if a == offline {
		return append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1")
	}
	env = append(env, "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file")
	if os.Getenv("GIT_SSH_COMMAND") == "" && os.Getenv("GIT_SSH") == "" {
		env = append(env, "GIT_SSH_COMMAND=ssh -o BatchMode=yes")
	}
	if _, basic := token(); basic != "" {
		// Git sends a header that is scoped by URL to that host alone, and the
		// environment, unlike the arguments, is hidden from other users.
		n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
		env = append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1),
			fmt.Sprintf("GIT_CONFIG_KEY_%d=http.https://github.com/.extraHeader", n),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=Authorization: Basic %s", n, basic))
	}
	return env
}

// token returns GITHUB_TOKEN as it is and as HTTP basic credentials.
func token() (plain, basic string) {
	plain = strings.TrimSpace(os.Getenv("GITHUB_TOKEN"))
	if plain == "" {
		return "", ""
	}
	return plain, base64.StdEncoding.EncodeToString([]byte("x-access-token:" + plain))
}

var userInfo = regexp.MustCompile(`(https?://)[^/@\s]*@`)

// Redact removes credentials from a URL, or from a message that quotes one.
func Redact(s string) string {
	if plain, basic := token(); plain != "" {
		s = strings.NewReplacer(basic, "***", plain, "***").Replace(s)
	}
	return userInfo.ReplaceAllString(s, "$1")
}

// command prepares git. A repository is always named by --git-dir, which also
// makes git accept one that belongs to another user.
func command(ctx context.Context, a access, args ...string) (*exec.Cmd, *bytes.Buffer) {
	var full []string
	for _, c := range safeConfig {
		full = append(full, "-c", c)
	}
	cmd := exec.CommandContext(ctx, "git", append(full, args...)...)
	stderr := new(bytes.Buffer)
	cmd.Env, cmd.Stderr = environment(a), stderr
	// Asked politely, git removes its lock files and ends its helpers.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd, stderr
}

func run(ctx context.Context, a access, args ...string) (string, error) {
	cmd, stderr := command(ctx, a, args...)
	out, err := cmd.Output()
	return string(out), explain(ctx, err, stderr)
}

func explain(ctx context.Context, err error, stderr *bytes.Buffer) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%w; install git", err)
	case strings.Contains(stderr.String(), "No space left on device"):
		return store.Explain(fmt.Errorf("git: %w", syscall.ENOSPC))
	case stderr.Len() == 0:
		return fmt.Errorf("git: %w", err)
	}
	return fmt.Errorf("git: %s", clean.Line(Redact(stderr.String()), 400))
}

// fields splits the output of a command that was given -z.
func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
