package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"drydock/bench"
	"drydock/cmd/internal/config"
	"drydock/cmd/internal/report/export"
	"drydock/internal/clean"
	"drydock/internal/store"
)

// reportFile is the content of one file. A format that makes several says what each is a part for.
type reportFile struct {
	flag, path, part string
	// inside is the file's path in the folder that its flag names, if that names one.
	inside string
	data   []byte
}

func (f reportFile) isDeep() bool { return strings.Contains(f.inside, "/") }

var reportFormats = []struct {
	flag, help string
	render     func(*reporting) ([]reportFile, error)
}{
	{"html", "write a self-contained page to `FILE`, with charts and each bug's story", (*reporting).html},
	{"csv", "write a row for each bug and run to `FILE`; with --table, that table", (*reporting).csv},
	{"markdown", "write the tables to `FILE` as Markdown", func(r *reporting) ([]reportFile, error) {
		return []reportFile{{data: export.Markdown(r.findings, r.sheets)}}, nil
	}},
	{"latex", "write the tables to `FILE` as LaTeX", func(r *reporting) ([]reportFile, error) {
		return []reportFile{{data: export.LaTeX(r.findings, r.sheets)}}, nil
	}},
	{"predictions", "write the repairs to `FILE` as SWE-bench predictions, a file for each run", (*reporting).predictions},
	{"swebench", "write the official harness's run report and instance reports under `DIR`", (*reporting).sweBench},
	{"atif", "write each bug's trajectory as ATIF under `DIR`", (*reporting).atif},
	{"pyrelrepair", "write `FILE` with the keys of PyRelRepair's summary.json, a file for each run", (*reporting).pyRelRepair},
}

func (r *reporting) html() ([]reportFile, error) {
	var b bytes.Buffer
	err := r.page.Write(&b, r.study, r.findings, versionText())
	return []reportFile{{data: b.Bytes()}}, err
}

func (r *reporting) csv() (files []reportFile, _ error) {
	if len(r.tables) > 0 {
		for _, s := range r.sheets {
			files = append(files, reportFile{part: s.Name, data: export.SheetCSV(s)})
		}
		return files, nil
	}
	if len(r.study.Runs) > 0 {
		files = append(files, reportFile{data: export.BugsCSV(r.study)})
	}
	if len(r.study.Evaluations) > 0 {
		files = append(files, reportFile{part: "localization", data: export.RanksCSV(r.study)})
	}
	return files, nil
}

func (r *reporting) predictions() (files []reportFile, _ error) {
	for _, run := range r.study.Runs {
		lists, garbled, err := export.Predictions(run, r.samples)
		if err != nil {
			return nil, err
		}
		if len(garbled) > 0 {
			r.display.Note("warning: JSON cannot hold the patches for %s, which are not UTF-8; use the run's .diff files", clean.Some(garbled, 5))
		}
		for n, list := range lists {
			var parts []string
			if len(r.study.Runs) > 1 {
				parts = append(parts, run.Name)
			}
			if len(lists) > 1 {
				parts = append(parts, fmt.Sprint(n+1))
			}
			var b bytes.Buffer
			out := &output{w: &b}
			// SWE-bench goes by the extension.
			if strings.EqualFold(filepath.Ext(*r.files["predictions"]), ".json") {
				err = out.line(append([]export.Prediction{}, list...))
				list = nil
			}
			for _, p := range list {
				_ = out.line(p) // Strings always encode, and a buffer takes everything.
			}
			if files = append(files, reportFile{part: strings.Join(parts, "-"), data: b.Bytes()}); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func (r *reporting) sweBench() (files []reportFile, _ error) {
	for _, run := range r.study.Runs {
		byPath, err := export.SWEBench(run)
		if err != nil {
			return nil, err
		}
		for _, path := range slices.Sorted(maps.Keys(byPath)) {
			files = append(files, reportFile{inside: path, data: byPath[path]})
		}
	}
	return files, nil
}

func (r *reporting) atif() (files []reportFile, _ error) {
	for _, run := range r.study.Runs {
		for _, e := range run.Entries {
			data, err := export.ATIF(run, e)
			if err != nil {
				return nil, err
			}
			if data != nil {
				files = append(files, reportFile{inside: filepath.Join(unsafeInPart.ReplaceAllString(run.Name, "_"), bench.FileName(e.Bug)+".json"), data: data})
			}
		}
	}
	return files, nil
}

func (r *reporting) pyRelRepair() (files []reportFile, _ error) {
	for i, run := range r.study.Runs {
		var line, indented bytes.Buffer
		summary, err := export.PyRelRepair(run, r.findings.Runs[i])
		if err == nil {
			err = (&output{w: &line}).line(summary)
		}
		if err == nil {
			err = json.Indent(&indented, line.Bytes(), "", "  ")
		}
		if err != nil {
			return nil, err
		}
		files = append(files, reportFile{part: run.Name, data: indented.Bytes()})
	}
	return files, nil
}

var unsafeInPart = regexp.MustCompile(`[^\w.+-]+`)

// render makes every file that was asked for and checks its place, before any is written.
func (r *reporting) render() ([]reportFile, error) {
	var all []reportFile
	for _, format := range reportFormats {
		path := *r.files[format.flag]
		if path == "" {
			continue
		}
		files, err := format.render(r)
		switch {
		case err != nil:
			return nil, err
		case len(files) == 0:
			return nil, usagef("--%s has nothing to write for what was named; leave it out, or name a run of repair or validate", format.flag)
		case path == "-" && r.json:
			return nil, usagef("--json and --%s - both want standard output; name a file", format.flag)
		case path == "-" && files[0].inside != "":
			return nil, usagef("--%s writes a folder; name one, such as .", format.flag)
		case path == "-" && len(files) > 1:
			return nil, usagef("--%s makes %d files here; name a FILE, and each gets a name like it", format.flag, len(files))
		}
		taken := map[string]bool{}
		for _, f := range files {
			if f.flag, f.path = format.flag, path; f.inside != "" {
				f.path = filepath.Join(path, f.inside)
			} else if len(files) > 1 && f.part != "" {
				part := fmt.Sprintf("%.120s", unsafeInPart.ReplaceAllString(f.part, "_"))
				for taken[strings.ToLower(part)] {
					part += "_"
				}
				taken[strings.ToLower(part)] = true
				f.path = strings.TrimSuffix(path, filepath.Ext(path)) + "-" + part + filepath.Ext(path)
			}
			// The thousands of files in a folder's subfolders are all the format's own.
			if !f.isDeep() {
				if err := r.checkPlace(f, all); err != nil {
					return nil, err
				}
			}
			all = append(all, f)
		}
	}
	return all, nil
}

// checkPlace refuses a path at which writing would lose something.
func (r *reporting) checkPlace(f reportFile, others []reportFile) error {
	same := func(path string) bool { return f.path != "-" && config.Inside(f.path, []string{path}) }
	if i := slices.IndexFunc(others, func(o reportFile) bool { return o.path == f.path || same(o.path) }); i >= 0 {
		return usagef("--%s and --%s both name %s; give each its own file", others[i].flag, f.flag, f.path)
	}
	if info, err := os.Stat(f.path); f.path != "-" && err == nil && info.IsDir() || strings.HasSuffix(f.path, "/") {
		return usagef("--%s takes the name of a file to write, and %s is a folder", f.flag, f.path)
	}
	if slices.ContainsFunc(r.labels, same) || slices.ContainsFunc(r.study.Sources(), same) {
		return usagef("--%s %s would write over what the report reads; choose another name", f.flag, f.path)
	}
	return nil
}

func (r *reporting) write(files []reportFile) error {
	for _, f := range files {
		if f.path == "-" {
			if _, err := r.out.Write(f.data); err != nil {
				return err
			}
			continue
		}
		write := store.Write
		if info, err := os.Lstat(f.path); err == nil && !info.Mode().IsRegular() {
			// A link, a pipe or a device is written through, not replaced.
			write = func(path string, data []byte) error { return os.WriteFile(path, data, 0o644) }
		}
		if err := write(f.path, f.data); err != nil {
			return err
		}
		if !f.isDeep() {
			r.display.Note("Wrote %s", f.path)
		}
	}
	return nil
}
