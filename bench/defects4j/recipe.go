package defects4j

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"drydock/bench"
)

const (
	// jdk and timeZone are those that the framework insists on.
	jdk      = "11"
	timeZone = "America/Los_Angeles"
	// jarFolder is where the tree keeps the jars that it has from the framework.
	jarFolder = ".jars"
	// workDir is where a tree is, both in the job and in the sandbox.
	workDir = "/work"
)

// packages are what the framework's checkout and export need beside git and the JDK.
var packages = []string{"perl", "libdbi-perl", "libstring-interpolate-perl", "subversion", "ant", "ant-optional"}

//go:embed checkout.sh
var checkoutScript string

func (e *entry) recipe(ctx context.Context, shop bench.Workshop) (*bench.Recipe, error) {
	triggers, err := e.triggers()
	if err != nil {
		return nil, err
	}
	key, err := e.key()
	if err != nil {
		return nil, err
	}
	ant, err := e.ownBuild()
	if err != nil {
		return nil, err
	}
	out, err := shop.Run(ctx, e.job(key, ant))
	if err == nil && len(out["absent"].Data) > 0 && e.whole(ctx) {
		// The cached checkout is from before the mirror was completed.
		out, err = shop.Run(ctx, e.job(key+" whole", ant))
	}
	if err != nil {
		if dists := filepath.Join(e.home, gradleFolder, "dists"); e.gradle && !exists(dists) && ctx.Err() == nil {
			err = fmt.Errorf("%w; if this bug is built by Gradle, it needs %s, which init.sh downloads", err, dists)
		}
		return nil, err
	}
	t, layout, err := assemble(out, ant)
	if err != nil {
		return nil, fmt.Errorf("the framework's checkout of %s-%s: %w", e.id, e.number, err)
	}
	r := &bench.Recipe{
		Language: bench.Java, Runtimes: []string{jdk}, Tree: t, Java: &bench.JavaBuild{Layout: layout},
		Env:    map[string]string{"TZ": timeZone},
		Origin: map[string]string{"source": e.url, "revision": e.buggy},
	}
	for _, name := range lines(out["absent"]) {
		r.Notes = append(r.Notes, "the tree is without "+name+", as the mirror lacks its content")
	}
	r.Tests = r.Java.Tests(triggers...)
	if r.Fix, err = e.fix(t); err != nil {
		return nil, err
	}
	return r, nil
}

func (e *entry) job(key string, ant antBuild) bench.Job {
	script := fmt.Sprintf("PROJECT=%s BUG=%s REPOSITORY=%s COMMITS=%s JARS=%s ANT_FILE=%s\nANT_OPTIONS=(%s)\n",
		quote(e.id), quote(e.number), quote(e.name), quote(e.buggy+" "+e.fixed), quote(jarFolder), quote(ant.file), quote(ant.options...))
	return bench.Job{
		Name: "the framework's checkout", Language: bench.Java, Runtime: jdk, Packages: packages,
		Script: script + checkoutScript, Key: key, Inputs: e.inputs,
	}
}

// quote writes words for a shell.
func quote(words ...string) string {
	words = slices.Clone(words)
	for i, w := range words {
		words[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}
