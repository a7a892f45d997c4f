package images

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"drydock/images/lock"
	"drydock/internal/clean"
	"drydock/internal/store"
)

var releaseName = regexp.MustCompile(`^[a-z]+$`)

// lockedBase returns the base of the image that is being rebuilt.
func (w *work) lockedBase(ctx context.Context) (image, error) {
	p := w.pin
	count := slices.IndexFunc(p.layers, func(l lock.Layer) bool { return l.Kind != "base" })
	if count < 1 {
		return image{}, fmt.Errorf("the lock of %s has no base with layers above it; get the lock again", p.ID)
	}
	name, want := p.Base, p.Layers[:count]
	release, bootstrapped := strings.CutPrefix(name, Bootstrap+":")
	if bootstrapped {
		name = Bootstrap
	}
	usual, err := w.take(ctx, layerRef("base", w.baseKey(name)))
	if err != nil || slices.Equal(usual.config.RootFS.DiffIDs, want) {
		return usual, err
	}
	return w.ensure(ctx, "base", store.Key(w.baseKey(name), p.Base, want, p.layers[0].Packages), func(ref string) error {
		if bootstrapped {
			return w.bootstrapLocked(ctx, ref, release, p.layers[0])
		}
		source, err := w.find(ctx, name)
		if err == nil && !slices.Equal(source.config.RootFS.DiffIDs, want) {
			exact, _, _ := strings.Cut(name, "@")
			if exact += "@" + p.BaseDigest.String(); p.BaseDigest == "" {
				exact = name
			}
			source, err = w.pull(ctx, exact)
		}
		if err != nil {
			return fmt.Errorf("get the locked base: %w", err)
		}
		if !slices.Equal(source.config.RootFS.DiffIDs, want) {
			return fmt.Errorf("%s is no longer the image that was locked as the base; import the bug's image, or write a new lock", name)
		}
		return w.load(ctx, source, baseConfig(source.config, name), nil, ref)
	})
}

func (w *work) bootstrapLocked(ctx context.Context, ref, release string, want lock.Layer) error {
	if err := CheckBootstrap(); err != nil {
		return fmt.Errorf("the locked base was bootstrapped, and %w; or import the bug's image", err)
	}
	s := hostSeed()
	if len(w.opts.AptSources) > 0 && releaseName.MatchString(release) {
		s.release, s.sources = release, w.opts.AptSources
	}
	if s.release != release {
		return fmt.Errorf("the locked base was made from the release %.20q, and this host's apt sources are for %q; name that release's with --apt-sources", release, s.release)
	}
	dir, err := os.MkdirTemp("", "drydock-base-")
	if err != nil {
		return store.Explain(err)
	}
	defer os.RemoveAll(dir)
	var preferences strings.Builder
	for _, line := range want.Packages {
		switch p, _ := lock.ParsePackage(line); {
		case p.Manager == "apt":
			fmt.Fprintf(&preferences, "Package: %s\nPin: version %s\nPin-Priority: 1001\n\n", p.Name, p.Version)
		case p.Name == "micromamba":
			if s.micromamba, err = lockedMicromamba(ctx, s.micromamba, p, dir); err != nil {
				return err
			}
		}
	}
	if err := store.Write(filepath.Join(dir, "preferences"), []byte(preferences.String())); err != nil {
		return err
	}
	// An archive's lists have expired. Neither file stays in the image.
	s.options = []string{
		`--setup-hook=mkdir -p "$1/etc/apt/preferences.d" "$1/etc/apt/apt.conf.d" && echo 'Acquire::Check-Valid-Until "false";' >"$1/etc/apt/apt.conf.d/locked"`,
		fmt.Sprintf("--setup-hook=upload '%s/preferences' /etc/apt/preferences.d/locked", dir),
		`--customize-hook=rm "$1/etc/apt/preferences.d/locked" "$1/etc/apt/apt.conf.d/locked"`,
	}
	return w.bootstrap(ctx, ref, s, &want)
}

// lockedMicromamba returns the host's micromamba if it is the locked one, and else has
// it download that one into dir. The download is not run on the host.
func lockedMicromamba(ctx context.Context, host string, want lock.Package, dir string) (string, error) {
	matches := func(path string) bool {
		data, err := os.ReadFile(path)
		return err == nil && slices.Contains(want.Hashes, digest.FromBytes(data).String())
	}
	if matches(host) {
		return host, nil
	}
	cmd := exec.CommandContext(ctx, host, "create", "--yes", "--quiet", "--download-only", "--no-deps", "--root-prefix", dir, "--prefix", filepath.Join(dir, "env"),
		"--override-channels", "--channel", "conda-forge", "micromamba=="+want.Version)
	cmd.Env = append(os.Environ(), "CONDA_PKGS_DIRS="+filepath.Join(dir, "pkgs"))
	output, _ := cmd.CombinedOutput() // What counts is whether the file is there.
	var found string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Name() == "micromamba" && matches(path) {
			found = path
		}
		return nil
	})
	if found == "" {
		return "", fmt.Errorf("the locked base has another micromamba than this host, %s, and conda-forge did not give that file (%s); put it first on the PATH",
			want.Version, clean.Line(string(output), 300))
	}
	return found, ctx.Err()
}
