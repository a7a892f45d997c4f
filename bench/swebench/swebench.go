// Package swebench loads SWE-bench's instances, and those of datasets with the same columns, as
// bugs with hidden tests. How a project is installed comes from the official harness, or from the row.
package swebench

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/bench/internal/rows"
	"drydock/internal/clean"
	"drydock/internal/gitcache"
)

var (
	neededColumns = []string{"instance_id", "repo", "base_commit", "problem_statement", "patch", "test_patch", "FAIL_TO_PASS", "PASS_TO_PASS"}
	otherColumns  = []string{"version", "created_at", "environment_setup_commit", "install_config", "requirements"}
)

// instance is one row.
type instance struct {
	cells   map[string]string
	hidden  bench.HiddenTests
	repos   *gitcache.Cache
	harness *harness
}

var (
	instanceID = regexp.MustCompile(`^[\w.-]+__[\w.-]+$`)
	repoName   = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
)

// IsInstance reports whether a name has the form of an instance's, OWNER__REPO-NUMBER, or of its start.
func IsInstance(name string) bool { return instanceID.MatchString(name) }

// Load lists the rows of src.Dir, a table or a folder with one, as bugs of the dataset with that name.
// A row that lacks something has a Problem.
func Load(name string, src dataset.Source) (*dataset.Listing, error) {
	files, err := rows.Files(src.Dir, "test", false)
	if err != nil {
		return nil, err
	}
	listing := &dataset.Listing{Sets: map[string][]string{}}
	h := &harness{dir: src.Data[HarnessKey], repos: src.Repos}
	var nameless []string
	seen := map[string]bool{}
	add := func(row rows.Row) {
		id := row.Cells["instance_id"]
		switch {
		case row.Err != nil:
			nameless = append(nameless, fmt.Sprintf("%s (%v)", row.Place, row.Err))
		case !IsInstance(id):
			nameless = append(nameless, row.Place+" (its instance_id is missing, or not like owner__repo-123)")
		case seen[id]:
			nameless = append(nameless, fmt.Sprintf("%s (it repeats %s)", row.Place, id))
		default:
			seen[id] = true
			in := &instance{cells: row.Cells, repos: src.Repos, harness: h}
			in.list(listing, name+":"+id)
		}
	}
	for _, file := range files {
		if err := rows.Read(file, append(neededColumns, otherColumns...), add); err != nil {
			return nil, err
		}
	}
	switch {
	case len(listing.Entries) == 0 && len(nameless) > 0:
		return nil, fmt.Errorf("no row is usable; the first of %d is %s", len(nameless), nameless[0])
	case len(nameless) > 0:
		listing.Notes = append(listing.Notes, "rows that are left out: "+clean.Some(nameless, 3))
	}
	return listing, nil
}

func (in *instance) list(listing *dataset.Listing, id string) {
	bug := &bench.Bug{ID: id, Language: bench.Python, Report: in.cells["problem_statement"]}
	entry := dataset.Entry{Bug: bug}
	if err := in.read(); err != nil {
		bug.Problem = err.Error()
		listing.Entries = append(listing.Entries, entry)
		return
	}
	if date, _, _ := strings.Cut(strings.ReplaceAll(in.cells["created_at"], " ", "T"), "T"); strings.Count(date, "-") == 2 {
		bug.Facts = map[string]string{"date": date}
	}
	bug.Size = func() (bench.Size, error) { return bench.SizeOf([]byte(in.cells["patch"])) }
	bug.Recipe, entry.Fetch = in.recipe, in.fetch
	listing.Entries = append(listing.Entries, entry)
	// An ID starts with its owner's name, which selects a project unless the two differ.
	if owner, project, _ := strings.Cut(in.cells["repo"], "/"); !strings.HasPrefix(owner, project) {
		listing.Sets[project] = append(listing.Sets[project], id)
	}
}

// read checks the row, and takes the hidden tests from it.
func (in *instance) read() error {
	for _, column := range neededColumns {
		// A table stores an empty list as null.
		if in.cells[column] == "" && column != "PASS_TO_PASS" {
			return fmt.Errorf("its row has no %s, which judging needs; use the dataset's own file, with all its columns", column)
		}
	}
	switch {
	case !repoName.MatchString(in.cells["repo"]):
		return fmt.Errorf("its repo is %q, and not like owner/name", in.cells["repo"])
	case !gitcache.IsHash(in.cells["base_commit"]):
		return fmt.Errorf("its base_commit %q is no whole hash", in.cells["base_commit"])
	case in.cells["version"]+in.cells["install_config"] == "":
		return fmt.Errorf("its row has neither version nor install_config, so nothing says how to install %s", in.cells["repo"])
	}
	in.hidden.Patch = []byte(in.cells["test_patch"])
	if err := in.readList("FAIL_TO_PASS", &in.hidden.FailToPass); err != nil {
		return err
	}
	if len(in.hidden.FailToPass) == 0 {
		return fmt.Errorf("its FAIL_TO_PASS is empty, so no test shows the bug")
	}
	return in.readList("PASS_TO_PASS", &in.hidden.PassToPass)
}

func (in *instance) readList(column string, list *[]string) error {
	if cell := in.cells[column]; cell != "" && json.Unmarshal([]byte(cell), list) != nil {
		return fmt.Errorf("its %s is not a JSON list of tests' names: %s", column, clean.Line(cell, 60))
	}
	return nil
}

func (in *instance) url() string { return "https://github.com/" + in.cells["repo"] }

func (in *instance) fetch(ctx context.Context) error {
	if _, err := in.repos.Open(ctx, in.url(), in.cells["base_commit"]); err != nil || in.cells["install_config"] != "" {
		return err
	}
	_, err := in.harness.files(ctx, specsFolder)
	return err
}
