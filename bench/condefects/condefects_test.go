package condefects

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"drydock/bench"
	"drydock/bench/internal/dataset"
	"drydock/internal/gitcache/gittest"
)

var programs = map[string]string{
	"date.txt": "abc001_a 2021-10-02\r\nabc001_h 2021-10-02\r\n", "difficulty.txt": "abc001_a 10\nabc001_h unknown\n",
	"Code/abc001_a/Python/10/faultyVersion.py":  "n = int(input())\nprint(n - 1)",
	"Code/abc001_a/Python/10/correctVersion.py": "n = int(input())\nprint(n + 1)\n\n",
	"Code/abc001_a/Python/10/faultLocation.txt": "99",
	"Code/abc001_a/Python/9/faultyVersion.py":   "print(0)",
	"Code/abc001_a/Java/7/faultyVersion.java":   "class Main {\n  int a() {\n    return 1;\n  }\n  int b() {\n    return 2;\n  }\n}\n",
	"Code/abc001_a/Java/7/correctVersion.java":  "class Main {\n  int a() {\n    return 3;\n  }\n  int b() {\n    return 4;\n  }\n}\n",
	"Code/abc001_h/Python/3/faultyVersion.py":   "import sys, sympy\nprint(1)\n",
	"Code/abc001_h/Python/3/correctVersion.py":  "import sys, sympy\nprint(2)\n",
}

var caseFiles = map[string]string{
	"Test/abc001/A/in/1.txt": "1\n", "Test/abc001/A/out/1.txt": "2\n", "Test/abc001/A/in/.DS_Store": "",
	"Test/abc001/Ex/in/x.in": "", "Test/abc001/Ex/out/x.out": "2\n",
}

func load(t *testing.T, more, data map[string]string) *dataset.Listing {
	t.Helper()
	listing, err := Load(dataset.Source{Dir: gittest.Write(t, gittest.Write(t, t.TempDir(), programs), more), Data: data}, 3*time.Second, 1e-6)
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

func recipe(t *testing.T, e dataset.Entry) *bench.Recipe {
	t.Helper()
	r, err := e.Bug.Recipe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestPrograms(t *testing.T) {
	listing := load(t, nil, nil)
	var got []string
	for _, e := range listing.Entries {
		about := e.Bug.Problem
		if about == "" {
			size, _ := e.Bug.Size()
			about = strings.Join(size.Classes(), " ")
		}
		got = append(got, e.Bug.ID+" "+e.Bug.Facts["difficulty"]+" "+about)
	}
	want := []string{
		"condefects:abc001_a:java:7 10 MM SF", "condefects:abc001_a:python:9 10 correctVersion.py is missing",
		"condefects:abc001_a:python:10 10 SL SH SM SF", "condefects:abc001_h:python:3  SL SH SM SF",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	java, light, heavy := recipe(t, listing.Entries[0]), recipe(t, listing.Entries[2]), recipe(t, listing.Entries[3])
	if locs, _, err := light.Suspects(); !slices.Equal(locs, []bench.Location{{File: "main.py", Start: 2, End: 2}}) {
		t.Errorf("suspects = %v, %v", locs, err)
	}
	options := map[string]any{"source": "main.py", "run": []string{"python", "main.py"}, "case_seconds": 3.0, "tolerance": 1e-6}
	if diff := cmp.Diff(bench.Tests{Driver: "cases", Options: options}, light.Tests); diff != "" || len(listing.Notes) != 1 {
		t.Errorf("without tests: notes %q\n%s", listing.Notes, diff)
	}
	if !java.Shared || java.Tests.Options["compile"] == nil || !slices.Equal(java.Tree.Paths(), []string{"Main.java"}) {
		t.Errorf("Java recipe = %+v", java)
	}
	if len(light.Python.Requirements) != len(commonLibraries) || !slices.Contains(heavy.Python.Requirements, "sympy==1.12.1") {
		t.Errorf("libraries: %v and %v", light.Python.Requirements, heavy.Python.Requirements)
	}
}

func TestCases(t *testing.T) {
	folder := gittest.Write(t, t.TempDir(), caseFiles)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	if err := w.AddFS(os.DirFS(folder)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	for name, listing := range map[string]*dataset.Listing{
		"folder":       load(t, caseFiles, nil),
		"zip":          load(t, map[string]string{"Test.zip": archive.String()}, nil),
		"given":        load(t, nil, map[string]string{TestsKey: folder + "/Test"}),
		"given parent": load(t, nil, map[string]string{TestsKey: folder}),
	} {
		for i, want := range map[int]bench.Case{
			2: {Name: "1.txt", Input: []byte("1\n"), Output: []byte("2\n")},
			3: {Name: "x.in", Input: []byte{}, Output: []byte("2\n")},
		} {
			if got, err := recipe(t, listing.Entries[i]).Tests.Cases(); !cmp.Equal(got, []bench.Case{want}) || len(listing.Notes) > 0 {
				t.Errorf("%s: %v, %v, notes %q", name, got, err, listing.Notes)
			}
		}
	}
	inputs, _ := fs.ReadDir(os.DirFS(folder), "Test/abc001/A/in")
	if _, err := readCases(os.DirFS(folder), "Test/abc001/A", inputs, 3); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestIncompleteTests(t *testing.T) {
	for want, files := range map[string]map[string]string{"download it again": {"Test.zip": "PK"}, "laid out as": {"Test/other": ""}} {
		if _, err := load(t, files, nil).Entries[0].Bug.Recipe(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", files, err)
		}
	}
	files := maps.Clone(caseFiles)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.Contains(name, "/A/") || strings.Contains(name, "/out/") })
	entries := load(t, files, nil).Entries
	if recipe(t, entries[0]).Tests.Cases != nil {
		t.Error("task A took the cases of Ex")
	}
	if _, err := recipe(t, entries[3]).Tests.Cases(); err == nil || !strings.Contains(err.Error(), "expected output of x.in") {
		t.Errorf("without an output: %v", err)
	}
}
