// Package condefects loads ConDefects (github.com/appmlk/ConDefects): one-file
// AtCoder submissions, judged on standard input and output.
package condefects

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/patch"
	"drydock/internal/text"
	"drydock/internal/tree"
)

// defaultCaseTimeout is five times AtCoder's usual limit, since many of the
// Python programs were written for PyPy.
const defaultCaseTimeout = 10 * time.Second

// language says how the programs in one language are stored and run.
type language struct {
	name, folder, file, runtime string
	compile, run                []string
	build                       func(r *bench.Recipe, sources ...[]byte)
}

var languages = []language{
	{
		name: bench.Java, folder: "Java", file: "Main.java", runtime: "17",
		compile: []string{"javac", "-encoding", "UTF-8", "Main.java"},
		// Contest programs recurse deeply, and their judge gives them the stack for it.
		run:   []string{"java", "-Xss256m", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "Main"},
		build: func(r *bench.Recipe, _ ...[]byte) { r.Java = &bench.JavaBuild{} },
	},
	{name: bench.Python, folder: "Python", file: "main.py", runtime: "3.11", run: []string{"python", "main.py"}, build: pythonBuild},
}

// Two sets of libraries serve all Python programs, so that there are two images.
var (
	commonLibraries = []string{"ac-library-python==0.1.0", "more-itertools==10.3.0", "numpy==1.26.4", "sortedcontainers==2.4.0"}
	heavyLibraries  = []string{"networkx==3.3", "numba==0.60.0", "ortools==9.10.4067", "scipy==1.13.1", "sympy==1.12.1"}
	importsHeavy    = regexp.MustCompile(`(?m)(^|[;:])\s*(from\s+|import\s+([\w. ]+,\s*)*)(networkx|numba|ortools|scipy|sympy)\b`)
	// librariesDate fixes the versions of what those libraries need in turn.
	librariesDate = time.Date(2024, time.December, 1, 0, 0, 0, 0, time.UTC)
)

func pythonBuild(r *bench.Recipe, sources ...[]byte) {
	r.Date = librariesDate
	r.Python = &bench.PythonBuild{Requirements: slices.Clone(commonLibraries), Paths: []string{"."}}
	if slices.ContainsFunc(sources, importsHeavy.Match) {
		r.Python.Requirements = slices.Concat(commonLibraries, heavyLibraries)
	}
}

// loader holds what all programs share.
type loader struct {
	tests       *testStore
	caseTimeout time.Duration
	tolerance   float64
}

// Load lists the programs by task, language and submission. caseTimeout limits one
// case, with 0 for the default; tolerance is the error allowed in numbers.
func Load(src dataset.Source, caseTimeout time.Duration, tolerance float64) (*dataset.Listing, error) {
	if caseTimeout < 0 || tolerance < 0 || math.IsNaN(tolerance) || math.IsInf(tolerance, 0) {
		return nil, fmt.Errorf("the time limit of a case (%s) and the tolerance (%g) must be 0 or more", caseTimeout, tolerance)
	}
	dates, err := readTable(filepath.Join(src.Dir, "date.txt"), regexp.MustCompile(`^\d{4}-\d\d-\d\d$`))
	if err != nil {
		return nil, err
	}
	difficulties, err := readTable(filepath.Join(src.Dir, "difficulty.txt"), regexp.MustCompile(`^-?\d+$`))
	if err != nil {
		return nil, err
	}
	tasks, err := os.ReadDir(filepath.Join(src.Dir, "Code"))
	if err != nil {
		return nil, err
	}
	l := &loader{caseTimeout: cmp.Or(caseTimeout, defaultCaseTimeout), tolerance: tolerance}
	if l.tests, err = findTests(src); err != nil {
		return nil, err
	}
	listing := &dataset.Listing{}
	if l.tests == nil {
		listing.Notes = []string{"ConDefects' tests are not at hand, so no patch can be judged; download Test.zip from the link in " +
			"the dataset's README and put it in " + src.Dir + ", or give --data " + TestsKey + "=PATH"}
	}
	for _, entry := range tasks {
		task := entry.Name()
		contest, _, _ := strings.Cut(task, "_")
		for _, lang := range languages {
			dir := filepath.Join(src.Dir, "Code", task, lang.folder)
			for _, n := range dataset.Numbered(dir) {
				facts := map[string]string{"contest": contest, "task": task}
				for key, value := range map[string]string{"date": dates[task], "difficulty": difficulties[task]} {
					if value != "" {
						facts[key] = value
					}
				}
				p := &program{loader: l, language: lang, task: task, dir: filepath.Join(dir, strconv.Itoa(n))}
				listing.Entries = append(listing.Entries, dataset.Entry{
					Bug:     p.bug(fmt.Sprintf("condefects:%s:%s:%d", task, lang.name, n), facts),
					Aliases: []string{fmt.Sprintf("condefects:%d", n), fmt.Sprintf("condefects:%s:%d", task, n)},
				})
			}
		}
	}
	return listing, nil
}

// readTable reads lines of a task and a value, and skips a value that is not valid, such as "unknown".
func readTable(path string, valid *regexp.Regexp) (map[string]string, error) {
	content, err := text.Read(path)
	if err != nil {
		return nil, fmt.Errorf("%w; is the clone complete?", err)
	}
	table := map[string]string{}
	for line := range strings.Lines(content) {
		if f := strings.Fields(line); len(f) == 2 && valid.MatchString(f[1]) {
			table[f[0]] = f[1]
		}
	}
	return table, nil
}

// program is one submission.
type program struct {
	*loader
	language
	task, dir string
}

func (p *program) path(version string) string {
	return filepath.Join(p.dir, version+"Version"+filepath.Ext(p.file))
}

func (p *program) bug(id string, facts map[string]string) *bench.Bug {
	bug := &bench.Bug{ID: id, Language: p.name, Facts: facts}
	for _, version := range []string{"faulty", "correct"} {
		if _, err := os.Stat(p.path(version)); err != nil {
			bug.Problem = filepath.Base(p.path(version)) + " is missing"
			return bug
		}
	}
	bug.Size = p.size
	bug.Recipe = func(context.Context, bench.Workshop) (*bench.Recipe, error) { return p.recipe() }
	return bug
}

// change reads both versions. The fix is their difference, whatever line
// faultLocation.txt names, and without the blank space at the end of the file.
func (p *program) change() (patch.Change, error) {
	faulty, err := text.ReadBytes(p.path("faulty"))
	if err != nil {
		return patch.Change{}, err
	}
	correct, err := text.ReadBytes(p.path("correct"))
	if err != nil {
		return patch.Change{}, err
	}
	const blanks = " \t\r\n"
	correct = slices.Concat(bytes.TrimRight(correct, blanks), faulty[len(bytes.TrimRight(faulty, blanks)):])
	if bytes.Equal(faulty, correct) {
		return patch.Change{}, fmt.Errorf("the faulty and the correct version in %s are the same", p.dir)
	}
	return patch.Change{Path: p.file, Old: &tree.File{Data: faulty, Mode: tree.Regular}, New: &tree.File{Data: correct, Mode: tree.Regular}}, nil
}

func (p *program) source(c patch.Change) *bench.Recipe {
	return &bench.Recipe{Language: p.name, Tree: tree.Tree{p.file: *c.Old}, Fix: patch.Format([]patch.Change{c})}
}

func (p *program) size() (bench.Size, error) {
	c, err := p.change()
	if err != nil {
		return bench.Size{}, err
	}
	r := p.source(c)
	if size, err := bench.SizeOf(r.Fix); err == nil && size.Lines == 1 {
		size.Methods = 1 // As for most programs, which spares parsing them.
		return size, nil
	}
	return r.Size()
}

func (p *program) recipe() (*bench.Recipe, error) {
	c, err := p.change()
	if err != nil {
		return nil, err
	}
	r := p.source(c)
	r.Shared, r.Runtimes = true, []string{p.runtime}
	p.build(r, c.Old.Data, c.New.Data)
	r.Tests = bench.Tests{Driver: "cases", Options: map[string]any{
		"source": p.file, "run": p.run, "case_seconds": p.caseTimeout.Seconds(), "tolerance": p.tolerance,
	}}
	if p.compile != nil {
		r.Tests.Options["compile"] = p.compile
	}
	if p.tests != nil {
		if r.Tests.Cases, err = p.tests.cases(p.task); err != nil {
			return nil, err
		}
	}
	return r, nil
}
