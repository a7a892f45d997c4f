//go:build integration

package sandboxtest_test

import (
	"os"
	"testing"

	"drydock/bench/catalog"
	"drydock/images"
	"drydock/sandbox/docker"
	"drydock/sandbox/judge"
	"drydock/sandbox/sandboxtest"
)

// TestTheEngineConforms runs the suite on whichever engine the environment names.
func TestTheEngineConforms(t *testing.T) {
	engine, err := docker.Connect(t.Context(), docker.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	cache := t.TempDir()
	bugs, err := catalog.New(catalog.Options{CacheDir: cache}).Select(t.Context(), []string{"../../examples/cart"})
	if err != nil {
		t.Fatal(err)
	}
	j := judge.New(engine, judge.Options{AdmissionRuns: 1})
	defer j.Close()
	opts := images.Options{CacheDir: cache, BaseImage: os.Getenv("DRYDOCK_BASE_IMAGE"), Network: os.Getenv("DRYDOCK_BUILD_NETWORK")}
	env, err := images.New(engine, j, opts).Prepare(t.Context(), bugs[0])
	if err != nil {
		t.Fatal(err)
	}
	sandboxtest.Run(t, engine, env.Ref)
}
