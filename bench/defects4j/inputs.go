package defects4j

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"drydock/internal/gitcache"
	"drydock/internal/store"
	"drydock/internal/tree"
)

// gradleFolder holds the distributions and dependencies that init.sh downloads for Gradle.
const gradleFolder = "framework/lib/build_systems/gradle"

// part is a file or folder of the installation that the job is sent.
type part struct {
	name string
	// optional parts are downloaded by init.sh, and the job makes do without them.
	optional bool
}

func (e *entry) parts() []part {
	parts := []part{
		{name: "framework/bin"}, {name: "framework/core"}, {name: "framework/util"},
		{name: "framework/projects/defects4j.build.xml"}, {name: "framework/projects/defects4j.export.xml"},
		{name: "framework/projects/lib"}, {name: "framework/projects/" + e.id},
	}
	jars, _ := fs.Glob(os.DirFS(e.home), "framework/lib/*.jar")
	for _, jar := range jars {
		parts = append(parts, part{name: jar})
	}
	if exists(filepath.Join(e.home, "major", "bin", "ant")) {
		parts = append(parts, part{name: "major/bin"}, part{name: "major/lib"}, part{name: "major/config", optional: true})
	}
	if e.gradle {
		parts = append(parts, part{name: gradleFolder + "/dists", optional: true},
			part{name: gradleFolder + "/deps", optional: true})
	}
	return parts
}

// foreign reports whether a path of the installation is named after another bug,
// as in patches/7.src.patch and build_files/REVISION.
func (e *entry) foreign(name string) bool {
	if path.Dir(path.Dir(name)) != "framework/projects/"+e.id {
		return false
	}
	stem, suffix, _ := strings.Cut(path.Base(name), ".")
	if suffix != "" && !strings.HasPrefix(suffix, "src") && !strings.HasPrefix(suffix, "test") {
		return false // It is a version, such as 2.4.
	}
	return e.perBug[stem] && stem != e.number && stem != e.fixed && stem != e.buggy
}

// walk visits the files of a part. A link stands for the file that it leads to.
func (e *entry) walk(p part, visit func(name string, info fs.FileInfo) error) error {
	files := os.DirFS(e.home)
	err := fs.WalkDir(files, p.name, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && e.foreign(name):
			return fs.SkipDir
		case d.IsDir() || e.foreign(name):
			return nil
		}
		if info, err := fs.Stat(files, name); err == nil && info.Mode().IsRegular() {
			return visit(name, info)
		}
		return nil
	})
	switch {
	case errors.Is(err, fs.ErrNotExist) && p.optional:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s has no %s; %s, or run its init.sh again", e.home, p.name, restore)
	case err != nil:
		return fmt.Errorf("read %s: %w", e.home, err)
	}
	return nil
}

// read returns the files of the parts. With brief set, an archive is represented
// by its size, so that finding the cached job does not read them all.
func (e *entry) read(parts []part, brief bool) (tree.Tree, error) {
	t := tree.Tree{}
	for _, p := range parts {
		err := e.walk(p, func(name string, info fs.FileInfo) error {
			if ext := path.Ext(name); brief && (ext == ".jar" || ext == ".zip") {
				t[name] = tree.Text(fmt.Sprint(info.Size()))
				return nil
			}
			data, err := os.ReadFile(filepath.Join(e.home, name))
			t[name] = tree.File{Data: data, Mode: tree.ModeOf(info.Mode())}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// key identifies the inputs. The revisions stand for the repository, so a cached
// job needs none.
func (e *entry) key() (string, error) {
	t, err := e.read(e.parts(), true)
	return store.Key(t.Digest(), e.buggy, e.fixed), err
}

// inputs returns the parts of the framework under "defects4j", and the history.
func (e *entry) inputs(ctx context.Context) (tree.Tree, error) {
	in, parts := tree.Tree{}, e.parts()
	if e.subversion {
		dir, err := e.subversionDir()
		if err != nil {
			return nil, err
		}
		parts = append(parts, part{name: dir})
	} else {
		repo, err := e.repository(ctx)
		if err != nil {
			return nil, err
		}
		pack, err := repo.Pack(ctx, e.buggy, e.fixed)
		if err != nil {
			return nil, err
		}
		in["history.pack"] = tree.File{Data: pack, Mode: tree.Regular}
	}
	framework, err := e.read(parts, false)
	in.Mount("defects4j", framework)
	return in, err
}

// bundled is where init.sh puts the project's git repository.
func (p *project) bundled() string { return filepath.Join(p.home, "project_repos", p.name+".git") }

func (p *project) initHint() string {
	return fmt.Sprintf("run %s, which downloads the dataset's own repositories", filepath.Join(p.home, "project_repos", "get_repos.sh"))
}

// subversionDir returns the project's Subversion repository, relative to the installation.
func (p *project) subversionDir() (string, error) {
	dir := "project_repos/" + p.name
	if !exists(filepath.Join(p.home, dir, "db")) {
		return "", fmt.Errorf("the history of %s is a Subversion repository, and %s has no %s; %s", p.id, p.home, dir, p.initHint())
	}
	return dir, nil
}

// repository returns the dataset's own repository if it holds the bug's revisions,
// and else a mirror of the upstream one.
func (e *entry) repository(ctx context.Context) (*gitcache.Repo, error) {
	lack := fmt.Sprintf("there is no repository %s", e.bundled())
	if repo, ok := gitcache.At(e.bundled()); ok {
		_, noBuggy := repo.Resolve(ctx, e.buggy)
		_, noFixed := repo.Resolve(ctx, e.fixed)
		if noBuggy == nil && noFixed == nil {
			return repo, nil
		}
		lack = fmt.Sprintf("%s lacks %s or %s, as one from before version 3 may", e.bundled(), e.buggy, e.fixed)
	}
	if e.url == "" {
		return nil, fmt.Errorf("%s, and the upstream of %s is not known; %s", lack, e.id, e.initHint())
	}
	repo, err := e.repos.Open(ctx, e.url, e.buggy, e.fixed)
	if errors.Is(err, gitcache.ErrMissing) {
		return nil, fmt.Errorf("%w; or, as %s, %s", err, lack, e.initHint())
	}
	return repo, err
}

// whole reports whether a repository is at hand that has all the files of the fixed commit.
func (e *entry) whole(ctx context.Context) bool {
	repo, err := e.repository(gitcache.Offline(ctx))
	return err == nil && repo.Whole(ctx, e.fixed)
}
