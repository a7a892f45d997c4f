// Package bugsinpy loads BugsInPy (github.com/soarsmu/BugsInPy). Its shell scripts
// are read, never run, and cleaned by rules that hold for every project.
package bugsinpy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/bench/internal/pyproj"
	"drydock/internal/gitcache"
	"drydock/internal/text"
)

// entry is one folder projects/PROJECT/bugs/N.
type entry struct {
	dir, project, url string
	repos             *gitcache.Cache

	python       string
	buggy, fixed string
	testFiles    []string
}

// Load lists the bugs, by project and number. One whose files are unusable has a Problem.
func Load(src dataset.Source) (*dataset.Listing, error) {
	root := filepath.Join(src.Dir, "projects")
	projects, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(projects, func(a, b fs.DirEntry) int {
		return strings.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name()))
	})
	listing := &dataset.Listing{}
	for _, p := range projects {
		dir := filepath.Join(root, p.Name())
		info, noInfo := text.Read(filepath.Join(dir, "project.info"))
		numbers := dataset.Numbered(filepath.Join(dir, "bugs"))
		if noInfo == nil && len(numbers) == 0 {
			listing.Notes = append(listing.Notes, fmt.Sprintf("%s has no bugs: is the clone of BugsInPy complete?", dir))
		}
		url := strings.TrimRight(parseInfo(info)["github_url"], "/")
		for _, n := range numbers {
			e := &entry{dir: filepath.Join(dir, "bugs", strconv.Itoa(n)), project: p.Name(), url: url, repos: src.Repos}
			listing.Entries = append(listing.Entries, e.list(fmt.Sprintf("bugsinpy:%s:%d", p.Name(), n)))
		}
	}
	return listing, nil
}

func (e *entry) list(id string) dataset.Entry {
	bug := &bench.Bug{ID: id, Language: bench.Python}
	if err := e.readInfo(); err != nil {
		bug.Problem = err.Error()
		return dataset.Entry{Bug: bug}
	}
	bug.Size = func() (bench.Size, error) {
		diff, err := e.patch()
		if err != nil {
			return bench.Size{}, err
		}
		return bench.SizeOf(diff)
	}
	bug.Recipe = func(ctx context.Context, _ bench.Workshop) (*bench.Recipe, error) { return e.recipe(ctx) }
	return dataset.Entry{Bug: bug, Fetch: func(ctx context.Context) error {
		_, err := e.repos.Open(ctx, e.url, e.buggy, e.fixed)
		return err
	}}
}

// parseInfo reads key="value" lines.
func parseInfo(content string) map[string]string {
	info := map[string]string{}
	for line := range strings.Lines(content) {
		if key, value, ok := strings.Cut(line, "="); ok {
			info[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, "\"' \t\n")
		}
	}
	return info
}

var commitID = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

func (e *entry) readInfo() error {
	if e.url == "" {
		return errors.New("project.info is missing or has no github_url")
	}
	content, err := text.Read(filepath.Join(e.dir, "bug.info"))
	if err != nil {
		return err
	}
	info := parseInfo(content)
	e.python = pyproj.Minor(info["python_version"])
	e.buggy, e.fixed = strings.ToLower(info["buggy_commit_id"]), strings.ToLower(info["fixed_commit_id"])
	if !commitID.MatchString(e.buggy) || !commitID.MatchString(e.fixed) {
		return fmt.Errorf("bug.info needs two commit hashes, and has buggy_commit_id=%q and fixed_commit_id=%q", e.buggy, e.fixed)
	}
	if strings.HasPrefix(e.fixed, e.buggy) {
		return errors.New("the buggy and the fixed commit are the same, so there is no fix")
	}
	for file := range strings.SplitSeq(info["test_file"], ";") {
		if file = path.Clean(strings.TrimSpace(file)); !fs.ValidPath(file) {
			return fmt.Errorf("bug.info has the test_file %q, which is outside the project", file)
		}
		if file != "." {
			e.testFiles = append(e.testFiles, file)
		}
	}
	for _, name := range []string{"bug_patch.txt", "run_test.sh"} {
		if stat, err := os.Stat(filepath.Join(e.dir, name)); err != nil || stat.Size() == 0 {
			return fmt.Errorf("%s is missing or empty", name)
		}
	}
	return nil
}

func (e *entry) patch() ([]byte, error) {
	return text.ReadBytes(filepath.Join(e.dir, "bug_patch.txt"))
}

// read returns one of the bug's text files, and "" for one that it does not have.
func (e *entry) read(name string) (string, error) {
	content, err := text.Read(filepath.Join(e.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return content, err
}
