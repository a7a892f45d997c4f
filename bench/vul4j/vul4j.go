// Package vul4j loads VUL4J (github.com/tuhh-softsec/Vul4J): Java vulnerabilities
// with tests that prove them. Its tool is never run.
package vul4j

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache"
)

const (
	// URL is the dataset's repository, which has a branch for each vulnerability.
	URL = "https://github.com/tuhh-softsec/Vul4J"
	// Table is the file that lists them.
	Table = "dataset/vul4j_dataset.csv"
)

// entry is one row of the table.
type entry struct {
	dataset.Row
	src dataset.Source
	// id is also the name of its branch.
	id string
	// upstream is the project's repository, and fixURL the one that holds the commit fixed.
	upstream, fixURL, fixed string
}

var (
	identifier = regexp.MustCompile(`^VUL4J-([1-9]\d*)(-S)?$`)
	slug       = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	fixLink    = regexp.MustCompile(`^(https://github\.com/[\w.-]+/[\w.-]+)/(?:[\w/]+/)(?:\w+\.{2,3})?([0-9a-f]{7,40})/?$`)
	jdkVersion = regexp.MustCompile(`^(1\.)?\d+$`)
	tools      = map[string]string{"maven": bench.Maven, "gradle": bench.Gradle}
)

// Load lists the vulnerabilities in the table's order. One without a test has a Problem.
func Load(src dataset.Source) (*dataset.Listing, error) {
	rows, err := dataset.ReadTable(filepath.Join(src.Dir, Table), "vul_id", "repo_slug", "human_patch",
		"build_system", "compliance_level", "failing_tests", "compile_cmd", "test_all_cmd")
	if err != nil {
		return nil, err
	}
	listing, seen := &dataset.Listing{}, map[string]bool{}
	for _, row := range rows {
		e := &entry{Row: row, src: src, id: strings.ToUpper(row["vul_id"])}
		m := identifier.FindStringSubmatch(e.id)
		if m == nil || seen[m[1]] {
			listing.Notes = append(listing.Notes, fmt.Sprintf("%s: the row %q is left out, as its vul_id is not a new VUL4J-NUMBER", Table, row["vul_id"]))
			continue
		}
		seen[m[1]] = true
		bug := &bench.Bug{ID: "vul4j:" + m[1], Language: bench.Java, Facts: e.facts()}
		listed := dataset.Entry{Bug: bug, Aliases: []string{e.id}}
		if err := e.check(); err != nil {
			bug.Problem = err.Error()
		} else {
			bug.Size = e.size
			bug.Recipe = func(ctx context.Context, _ bench.Workshop) (*bench.Recipe, error) { return e.recipe(ctx) }
			listed.Fetch = func(ctx context.Context) error {
				_, err := e.locate(ctx, e.src.Repos.Open)
				return err
			}
		}
		listing.Entries = append(listing.Entries, listed)
	}
	return listing, nil
}

func (e *entry) facts() map[string]string {
	facts := map[string]string{}
	if id := e.Row["cve_id"]; strings.HasPrefix(id, "CVE-") {
		facts["cve"] = id
	} else if id != "" {
		facts["issue"] = id
	}
	if id := e.Row["cwe_id"]; strings.HasPrefix(id, "CWE-") {
		facts["cwe"] = id
		if name := e.Row["cwe_name"]; name != "" {
			facts["cwe"] += " (" + name + ")"
		}
	}
	if project := e.Row["repo_slug"]; project != "" {
		facts["project"] = project
	}
	return facts
}

// check completes the entry, or says why it is unusable.
func (e *entry) check() error {
	if e.Row["failing_tests"] == "" {
		if strings.HasSuffix(e.id, "-S") {
			return errors.New("it has no test: the dataset judges it by SpotBugs warnings alone")
		}
		return errors.New("it has no test: failing_tests is empty")
	}
	for _, cell := range []struct {
		column, want string
		fits         func(string) bool
	}{
		{"repo_slug", "OWNER/NAME", slug.MatchString},
		{"human_patch", "the address of a commit on GitHub", fixLink.MatchString},
		{"build_system", "Maven or Gradle", func(s string) bool { return tools[strings.ToLower(s)] != "" }},
		{"compliance_level", "a JDK's version", jdkVersion.MatchString},
	} {
		if value := e.Row[cell.column]; !cell.fits(value) {
			return fmt.Errorf("its %s in %s is %q, and should be %s", cell.column, Table, value, cell.want)
		}
	}
	m := fixLink.FindStringSubmatch(e.Row["human_patch"])
	e.upstream, e.fixURL, e.fixed = "https://github.com/"+e.Row["repo_slug"], m[1], m[2]
	return nil
}

// size reads only the changed files, and only from repositories that go by the expected names.
func (e *entry) size() (bench.Size, error) {
	ctx := gitcache.Offline(context.Background())
	v, err := e.locate(ctx, func(ctx context.Context, url string, revs ...string) (*gitcache.Repo, error) {
		repo, err := e.src.Repos.Find(ctx, url)
		if err == nil && !holds(ctx, repo, revs...) {
			err = gitcache.ErrMissing
		}
		return repo, err
	})
	if err != nil {
		return bench.Size{}, err
	}
	fix, err := v.humanPatch(ctx)
	if err != nil {
		return bench.Size{}, err
	}
	return fix.excerpt().Size()
}
