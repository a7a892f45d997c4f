// Package defects4j loads Defects4J (github.com/rjust/defects4j), version 3. Its
// trees come from the user's copy of the framework, which is run in a Workshop.
package defects4j

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache"
	"drydock/internal/text"
)

// restore is the next step for a file of the dataset that is missing or damaged.
const restore = "restore it from a complete clone of Defects4J 3"

// project is one folder of framework/projects.
type project struct {
	// home is the top of the installation.
	home, id string
	repos    *gitcache.Cache
	// name is that of its repository in project_repos, and url the upstream one, or "".
	name, url string
	// subversion and gradle say what the framework uses for it.
	subversion, gradle bool
	// perBug holds the numbers and revisions that files of single bugs are named after.
	perBug map[string]bool
}

// entry is one bug.
type entry struct {
	*project
	number       string
	buggy, fixed string
}

// Load lists the bugs, by project and number. One whose files are unusable has a Problem.
func Load(src dataset.Source) (*dataset.Listing, error) {
	folders, err := os.ReadDir(filepath.Join(src.Dir, "framework", "projects"))
	if err != nil {
		return nil, err
	}
	listing := &dataset.Listing{Sets: map[string][]string{}}
	var skipped []string
	for _, folder := range folders {
		p := &project{home: src.Dir, id: folder.Name(), repos: src.Repos, perBug: map[string]bool{}}
		if !exists(p.file(p.id+".build.xml")) && !exists(p.file("active-bugs.csv")) {
			continue
		}
		if err := p.list(listing); err != nil {
			skipped = append(skipped, fmt.Sprintf("the project %s is left out: %v", p.id, err))
		}
	}
	if len(listing.Entries) == 0 && len(skipped) > 0 {
		return nil, errors.New(skipped[0])
	}
	listing.Notes = skipped
	return listing, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p *project) file(name ...string) string {
	return filepath.Join(p.home, "framework", "projects", p.id, filepath.Join(name...))
}

var columns = []string{"bug.id", "revision.id.buggy", "revision.id.fixed"}

// rows returns the active and the deprecated bugs, in order.
func (p *project) rows() ([]dataset.Row, error) {
	rows, err := dataset.ReadTable(p.file("active-bugs.csv"), columns...)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; %s", p.file("active-bugs.csv"), restore)
	}
	if err != nil {
		return nil, err
	}
	retired, err := dataset.ReadTable(p.file("deprecated-bugs.csv"), append(slices.Clip(columns), "deprecated.version")...)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rows = append(rows, retired...)
	for _, row := range rows {
		id := row["bug.id"]
		if n := numberOf(row); n < 1 || strconv.Itoa(n) != id || p.perBug[id] {
			return nil, fmt.Errorf("the bug.id %q in %s is no number, or is there twice; %s", id, p.file("*-bugs.csv"), restore)
		}
		for _, column := range columns {
			p.perBug[row[column]] = true
		}
	}
	slices.SortFunc(rows, func(a, b dataset.Row) int { return numberOf(a) - numberOf(b) })
	return rows, nil
}

func numberOf(row dataset.Row) int {
	n, _ := strconv.Atoi(row["bug.id"])
	return n
}

func (p *project) list(listing *dataset.Listing) error {
	rows, err := p.rows()
	if err != nil {
		return err
	}
	unusable := p.readModule(rows)
	for _, row := range rows {
		e := &entry{project: p, number: row["bug.id"], buggy: row["revision.id.buggy"], fixed: row["revision.id.fixed"]}
		listed := dataset.Entry{Bug: &bench.Bug{ID: "defects4j:" + p.id + ":" + e.number, Language: bench.Java}}
		bug := listed.Bug
		if report := row["report.id"]; report != "" && report != "UNKNOWN" {
			bug.Facts = map[string]string{"issue": report}
		}
		problem := unusable
		if problem == nil {
			problem = e.check()
		}
		switch {
		case row["deprecated.version"] != "":
			listed.Retired = fmt.Sprintf("deprecated in %s (%s)", row["deprecated.version"], row["deprecated.reason"])
		case problem != nil:
			bug.Problem = problem.Error()
		default:
			bug.Size, bug.FullSize, bug.Excerpt, bug.Recipe, listed.Fetch = e.size, e.fullSize, e.excerpt, e.recipe, e.fetch
		}
		listing.Entries = append(listing.Entries, listed)
		if set := known[p.id].set(numberOf(row)); set != "" {
			listing.Sets[set] = append(listing.Sets[set], bug.ID)
		}
	}
	return nil
}

var (
	repositoryName = regexp.MustCompile(`(?m)^\s*my\s+\$name\s*=\s*"(\w[\w.-]*)"`)
	tracker        = regexp.MustCompile(`^(https://github\.com/[\w.-]+/[\w.-]+)/(issues|pull)/`)
	gitRevision    = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
	svnRevision    = regexp.MustCompile(`^\d+$`)
)

// readModule learns from the project's Perl module where its history is.
func (p *project) readModule(rows []dataset.Row) error {
	path := filepath.Join(p.home, "framework", "core", "Project", p.id+".pm")
	module, err := text.Read(path)
	if err != nil {
		return fmt.Errorf("%w; %s", err, restore)
	}
	m := repositoryName.FindStringSubmatch(module)
	if m == nil {
		return fmt.Errorf("%s names no repository; %s", path, restore)
	}
	p.name, p.subversion, p.gradle = m[1], strings.Contains(module, "Vcs::Svn"), strings.Contains(module, "$BUILD_SYSTEMS_LIB_DIR")
	if owner := known[p.id].owner; owner != "" {
		p.url = "https://github.com/" + owner + "/" + p.name
	}
	for _, row := range rows {
		if m := tracker.FindStringSubmatch(row["report.url"]); m != nil && p.url == "" {
			p.url = m[1]
		}
	}
	return nil
}

func (e *entry) patchFile() string   { return e.file("patches", e.number+".src.patch") }
func (e *entry) triggerFile() string { return e.file("trigger_tests", e.number) }

func (e *entry) check() error {
	form := gitRevision
	if e.subversion {
		form = svnRevision
	}
	if !form.MatchString(e.buggy) || !form.MatchString(e.fixed) {
		return fmt.Errorf("active-bugs.csv needs two revisions, and has %q and %q; %s", e.buggy, e.fixed, restore)
	}
	for _, path := range []string{e.patchFile(), e.triggerFile()} {
		if stat, err := os.Stat(path); err != nil || stat.Size() == 0 {
			return fmt.Errorf("%s is missing or empty; %s", path, restore)
		}
	}
	return nil
}

var triggerLine = regexp.MustCompile(`(?m)^--- ([\w.$]+(?:::[^\s\[(]+)?)`)

func (e *entry) triggers() ([]string, error) {
	content, err := text.Read(e.triggerFile())
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range triggerLine.FindAllStringSubmatch(content, -1) {
		// An assertion's message may hold a diff, whose lines start in the same way.
		if strings.Contains(m[1], "::") || strings.Contains(content, m[0]+"\n") && strings.Contains(m[1], ".") {
			names = append(names, m[1])
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s names no test; %s", e.triggerFile(), restore)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (e *entry) fetch(ctx context.Context) error {
	if e.subversion {
		_, err := e.subversionDir()
		return err
	}
	_, err := e.repository(ctx)
	return err
}
