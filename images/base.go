package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/images/lock"
	"drydock/internal/store"
	"drydock/sandbox"
	"drydock/sandbox/docker"
)

const (
	// DefaultBase is Debian with micromamba.
	DefaultBase = "docker.io/mambaorg/micromamba:2.3.2-debian12-slim"
	// Bootstrap, as Options.BaseImage, makes the base from the host's apt sources.
	Bootstrap = "bootstrap"

	baseName = "the base image"
)

// baseEnv replaces the base's own variables, and fixes what test results can depend on.
var baseEnv = map[string]string{
	"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	"HOME": "/tmp/home", "USER": "drydock", "TZ": "UTC", "LANG": "C.UTF-8", "LC_ALL": "C.UTF-8",
	"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1",
}

// system returns the image that every toolchain is built on.
func (w *work) system(ctx context.Context) (image, error) {
	base, err := w.base(ctx)
	if err != nil {
		return image{}, err
	}
	return w.apply(ctx, base, step{Name: "the system layer", Kind: "system", Script: "system.sh", Packages: "debian"})
}

func (w *work) base(ctx context.Context) (image, error) {
	if w.pin != nil {
		return w.lockedBase(ctx)
	}
	name := cmp.Or(w.opts.BaseImage, DefaultBase)
	if w.opts.BaseImage != "" {
		return w.namedBase(ctx, name)
	}
	// Whichever base is there is kept, so that images do not change when a registry comes and goes.
	for _, name := range []string{DefaultBase, Bootstrap} {
		if found, err := w.take(ctx, layerRef("base", w.baseKey(name))); found.ref != "" || err != nil {
			return found, err
		}
	}
	pulled, pullErr := w.namedBase(ctx, name)
	if pullErr == nil || ctx.Err() != nil || errors.Is(pullErr, sandbox.ErrUnavailable) || errors.Is(pullErr, store.ErrDiskFull) {
		return pulled, pullErr
	}
	made, err := w.namedBase(ctx, Bootstrap)
	if err != nil {
		return image{}, fmt.Errorf("%w; and %w", pullErr, err)
	}
	return made, nil
}

func (w *work) baseKey(name string) string { return store.Key(name, w.engine.Info().Platform, baseEnv) }

func (w *work) namedBase(ctx context.Context, name string) (image, error) {
	return w.ensure(ctx, "base", w.baseKey(name), func(ref string) error {
		if name == Bootstrap {
			return w.bootstrap(ctx, ref, hostSeed(), nil)
		}
		source, err := w.pull(ctx, name)
		if err != nil {
			return err
		}
		return w.load(ctx, source, baseConfig(source.config, name), nil, ref)
	})
}

// pull returns a public image, which is downloaded unless the engine has it.
func (w *work) pull(ctx context.Context, name string) (image, error) {
	source, err := w.find(ctx, name)
	if err != nil || source.ref != "" {
		return source, err
	}
	if err := w.checkSpace(0); err != nil {
		return image{}, err
	}
	w.progress("pulling " + name)
	if err := w.engine.Pull(ctx, name); err != nil {
		return image{}, err
	}
	return w.find(ctx, name)
}

func baseConfig(from oci.Image, name string) oci.Image {
	config := image{config: oci.Image{Platform: from.Platform, RootFS: from.RootFS}}.child(baseEnv)
	config.Config.Labels = map[string]string{labelLayer: "base", oci.AnnotationBaseImageName: name}
	return config
}

// CheckBootstrap says what this host lacks to make a base image, if anything.
func CheckBootstrap() error {
	const prefix = "cannot make a base image here"
	if _, sources := aptSources(); len(sources) == 0 {
		return errors.New(prefix + ": that needs the apt sources of Debian or Ubuntu; set DRYDOCK_BASE_IMAGE to a Debian image with micromamba that the engine can get")
	}
	for _, tool := range [][2]string{{"mmdebstrap", "apt-get install mmdebstrap"}, {"micromamba", "put micromamba on the PATH"}} {
		if _, err := exec.LookPath(tool[0]); err != nil {
			return fmt.Errorf("%s: %s is missing; %s", prefix, tool[0], tool[1])
		}
	}
	return nil
}

// seed is what a base is bootstrapped from.
type seed struct {
	release, micromamba string
	sources             []string
	// options are further ones for mmdebstrap.
	options []string
}

func hostSeed() (s seed) {
	s.release, s.sources = aptSources()
	s.micromamba, _ = exec.LookPath("micromamba") // CheckBootstrap reports its absence.
	return s
}

// bootstrap makes a base from the distribution's own packages and micromamba. With
// want, it must be of those packages.
func (w *work) bootstrap(ctx context.Context, ref string, s seed, want *lock.Layer) error {
	if err := cmp.Or(CheckBootstrap(), w.checkSpace(0)); err != nil {
		return err
	}
	if platform := w.engine.Info().Platform; platform != "linux/"+runtime.GOARCH {
		return fmt.Errorf("cannot make a base image for the engine's %s on this %s machine; set DRYDOCK_BASE_IMAGE to one that the engine can get", platform, runtime.GOARCH)
	}
	w.progress("making the base image from this host's apt sources")
	log, err := w.log.section(baseName)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, "mmdebstrap", slices.Concat(s.options, []string{
		"--variant=minbase", "--format=tar",
		"--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=force-unsafe-io",
		`--aptopt=Acquire::Retries "3"`,
		fmt.Sprintf("--customize-hook=upload '%s' /usr/local/bin/micromamba", s.micromamba),
		`--customize-hook=chroot "$1" bash -euo pipefail -c "$DRYDOCK_RECORD"`,
		// The host's mirror, name and resolver stay on the host.
		`--customize-hook=cd "$1" && : >etc/apt/sources.list && rm -f etc/hostname etc/resolv.conf`,
		"--", s.release, "-",
	}, s.sources)...)
	// With this set, mmdebstrap's output depends only on the packages.
	cmd.Env = append(os.Environ(), "SOURCE_DATE_EPOCH=946684800",
		"DRYDOCK_RECORD="+string(w.sources()["layer/lib.sh"].Data)+string(w.sources()["steps/base.sh"].Data))
	cmd.Stderr = log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) } // Lets it unmount and clean up.
	archive, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("run mmdebstrap: %w", err)
	}
	l, readErr := newLayer(w.opts.CacheDir, archive)
	_, _ = io.Copy(io.Discard, archive)
	if readErr == nil {
		defer l.file.Close()
	}
	if err := cmd.Wait(); err != nil {
		return cmp.Or(ctx.Err(), log.explain(&docker.StepError{Code: cmd.ProcessState.ExitCode()}))
	}
	if readErr != nil {
		return readErr
	}
	if err := l.conform(baseName, want); err != nil {
		return err
	}
	if err := l.seal(0, "base", baseName, false); err != nil {
		return err
	}
	empty := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH}, RootFS: oci.RootFS{Type: "layers"}}
	return w.load(ctx, image{}, baseConfig(empty, Bootstrap+":"+s.release), l, ref)
}
