package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"drydock/cmd/internal/runs"
	"drydock/internal/usage"
)

func TestCommandLineMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("DRYDOCK_CACHE_DIR", t.TempDir())
	for args, want := range map[string]string{
		"bulid":                            "build",
		"build --jbos 2":                   "Run 'drydock build --help'",
		"bugs":                             "no bugs are named",
		"bugs bugsinpy -n 0":               "from 1 up",
		"bugs bugsinpy --seed x":           "--seed",
		"doctor extra":                     "extra",
		"shell a b":                        "only after --",
		"shell -- ls":                      "one bug",
		"validate a --patch x.diff y.diff": "y.diff is a patch",
		"repair --resume absent":           "no run to resume",
	} {
		var stdout, stderr strings.Builder
		code := newApp(nil, &stdout, &stderr).execute(t.Context(), strings.Fields(args))
		if code != exitUsage || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit code %d, output %q and %q; want a usage error with %q", args, code, &stdout, &stderr, want)
		}
	}
}

func TestExitCodes(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	checking := &app{check: true}
	for _, c := range []struct {
		ctx  context.Context
		err  error
		want int
	}{
		{t.Context(), new(app).outcome(false, true), 0},
		{t.Context(), checking.outcome(false, true), 3},
		{t.Context(), checking.outcome(true, true), 1},
		{t.Context(), (&app{partial: true}).outcome(false, false), 1},
		{t.Context(), errors.New("no engine"), 1},
		{t.Context(), fmt.Errorf("open: %w", runs.ErrRefused), 2},
		{t.Context(), usage.Mark(syscall.ENOSPC), 1},
		{interrupted, errors.New("cut short"), 130},
	} {
		if got := newApp(nil, io.Discard, io.Discard).exit(c.ctx, c.err); got != c.want {
			t.Errorf("%v: exit code %d, want %d", c.err, got, c.want)
		}
	}
}

func TestJSONKeepsTextButNoControlCharacter(t *testing.T) {
	const text = "é <b> \x1b[2J \u009b2J \u202e \x7f"
	var b strings.Builder
	var back string
	if err := errors.Join((&output{w: &b}).line(text), json.Unmarshal([]byte(b.String()), &back)); err != nil {
		t.Fatal(err)
	}
	if back != text || strings.ContainsAny(b.String(), "\x1b\u009b\u202e\x7f") {
		t.Errorf("printed %q", &b)
	}
}

func TestWaitForInputCanBeInterrupted(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := io.ReadAll((&app{stdin: silent}).input(ctx)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
