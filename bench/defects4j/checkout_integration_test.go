//go:build integration

package defects4j

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/images"
	"drydock/internal/gitcache"
	"drydock/internal/gitcache/gittest"
	"drydock/sandbox/docker"
	"drydock/sandbox/judge"
)

func TestCheckout(t *testing.T) {
	engine, err := docker.Connect(t.Context(), docker.Options{})
	must(t, err)
	defer engine.Close()
	cache := t.TempDir()
	j := judge.New(engine, judge.Options{Jobs: 1, CacheDir: cache})
	defer j.Close()
	builder := images.New(engine, j, images.Options{CacheDir: cache, BaseImage: os.Getenv("DRYDOCK_BASE_IMAGE"), Network: os.Getenv("DRYDOCK_BUILD_NETWORK")})
	k := newKit(t, nil)
	entries := k.load(t).Entries
	// This repository is as if cloned with a limit on size. Upstream is whole.
	bundled := filepath.Join(k.home, "project_repos", "kit.git")
	gittest.Git(t, k.home, "clone", "--quiet", "--bare", k.upstream, bundled)
	large := gittest.Git(t, bundled, "rev-parse", "HEAD:data/large file")
	must(t, os.Remove(filepath.Join(bundled, "objects", large[:2], large[2:])))

	t.Run("the tree is admitted without the framework", func(t *testing.T) {
		env, err := builder.Prepare(t.Context(), entries[0].Bug)
		must(t, err)
		if a := env.Admission; !a.Admitted || !slices.Equal(a.Triggers, []string{"kit.SumTest::adds"}) || len(a.Tests) != 2 {
			t.Errorf("admission: %+v", a)
		}
		want := []string{
			".jars/Kit/lib/words.jar", "ancient.txt", "jars.properties", "marks.jar", "out/main/generated.txt",
			"src/kit/Sum.java", "src/kit/unit.txt", "test/kit/SumTest.java",
		}
		if diff := cmp.Diff(want, env.Recipe.Tree.Paths()); diff != "" {
			t.Error(diff)
		}
		for name, f := range env.Recipe.Tree {
			if bytes.Contains(f.Data, []byte("a + b")) || bytes.Contains(f.Data, []byte("framework")) {
				t.Errorf("%s tells of the fix or the framework:\n%s", name, f.Data)
			}
		}

		if diff := cmp.Diff([]string{"marks.jar"}, env.Recipe.Java.Layout.CompilePath); diff != "" {
			t.Error(diff)
		}
		mentions(t, env.Notes, "without data/large file")

		must(t, os.RemoveAll(bundled))
		if again, err := builder.Prepare(gitcache.Offline(t.Context()), entries[0].Bug); err != nil || again.Image != env.Image {
			t.Errorf("the cached checkout is not used: %v", err)
		}
	})

	t.Run("an Ant file that works alone is kept", func(t *testing.T) {
		bug, enough := *entries[1].Bug, errors.New("no image is needed")
		bug.Recipe = func(ctx context.Context, shop bench.Workshop) (*bench.Recipe, error) {
			r, err := entries[1].Bug.Recipe(ctx, shop)
			must(t, err)
			if !r.Tree.Has("data/large file") || len(r.Notes) > 0 {
				t.Errorf("from a whole mirror, the tree has %v; notes: %v", r.Tree.Paths(), r.Notes)
			}
			l := r.Java.Layout
			if got := l.AntFile + " " + strings.Join(l.AntTargets, " "); got != "build.xml -Dbasedir=/work -Dwords.jar=/work/.jars/Kit/lib/words.jar compile-tests" {
				t.Errorf("Ant is given %q", got)
			}
			return nil, enough
		}
		_, err := builder.Prepare(t.Context(), &bug)
		mentions(t, err, enough.Error())
	})
}
