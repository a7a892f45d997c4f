package catalog

import (
	"context"
	"regexp"

	"drydock/bench/bugsinpy"
	"drydock/bench/condefects"
	"drydock/bench/defects4j"
	"drydock/bench/internal/dataset"
	"drydock/bench/quixbugs"
	"drydock/bench/swebench"
	"drydock/bench/vul4j"
)

// kind describes one dataset.
type kind struct {
	// name starts the IDs of its bugs, and title is how its makers spell it.
	name, title string
	// url and revision are what `drydock fetch` clones. The revision is a full hash;
	// without one, the default branch is taken.
	url, revision string
	// marker is a glob that matches in its folder and in that of no other dataset.
	marker string
	// A selector may leave the dataset's name out if it starts with one of projects,
	// or with a word that short matches in lower case. These let "black:1" be told
	// from "Lang-1" before either dataset is at hand.
	projects []string
	short    *regexp.Regexp
	// isTable is set for a dataset that is a table on the hub, as those of reports are, and no repository.
	isTable bool
	// parts are its further keys in Options.Data.
	parts []string
	load  func(ctx context.Context, src dataset.Source, opts *Options) (*dataset.Listing, error)
}

var kinds = []kind{
	{
		name: "bugsinpy", title: "BugsInPy",
		url: "https://github.com/soarsmu/BugsInPy", revision: "11c5f1eea954a42132cfd06bf257766a7963e0fd",
		marker: "projects/*/project.info",
		projects: []string{
			"ansible", "black", "cookiecutter", "fastapi", "httpie", "keras", "luigi", "matplotlib", "pandas",
			"PySnooper", "sanic", "scrapy", "spacy", "thefuck", "tornado", "tqdm", "youtube-dl",
		},
		load: func(_ context.Context, src dataset.Source, _ *Options) (*dataset.Listing, error) {
			return bugsinpy.Load(src)
		},
	},
	{
		name: "defects4j", title: "Defects4J",
		url: "https://github.com/rjust/defects4j", revision: "ca4a0ef98686bcd375336b1066acd6a54e875e34",
		marker:   "framework/projects/defects4j.build.xml",
		projects: defects4j.Projects(),
		load: func(_ context.Context, src dataset.Source, _ *Options) (*dataset.Listing, error) {
			return defects4j.Load(src)
		},
	},
	{
		name: "vul4j", title: "VUL4J",
		url: vul4j.URL, revision: "376411da11fa705019f731404de1d0679fe73537",
		marker: vul4j.Table,
		load: func(_ context.Context, src dataset.Source, _ *Options) (*dataset.Listing, error) {
			return vul4j.Load(src)
		},
	},
	{
		name: "condefects", title: "ConDefects",
		url: "https://github.com/appmlk/ConDefects", revision: "43f0834a82c5e3bc4516c079fe7765f63b1a15cd",
		marker: "Code/a[brg]c[0-9]*",
		short:  regexp.MustCompile(`^a[brg]c\d+$`),
		parts:  []string{condefects.TestsKey},
		load: func(_ context.Context, src dataset.Source, opts *Options) (*dataset.Listing, error) {
			return condefects.Load(src, opts.CaseTimeout, opts.Tolerance)
		},
	},
	{
		name: "quixbugs", title: "QuixBugs",
		url: "https://github.com/jkoppel/QuixBugs", revision: "4257f44b0ff1181dedaedee6a447e133219fcebf",
		marker: "correct_python_programs",
		load: func(_ context.Context, src dataset.Source, _ *Options) (*dataset.Listing, error) {
			return quixbugs.Load(src)
		},
	},
	sweBench("swebench", "SWE-bench Verified"),
	sweBench("swebench-lite", "SWE-bench Lite"),
}

func sweBench(name, title string) kind {
	load := func(_ context.Context, src dataset.Source, _ *Options) (*dataset.Listing, error) {
		return swebench.Load(name, src)
	}
	return kind{name: name, title: title, isTable: true, parts: []string{swebench.HarnessKey}, load: load}
}

// key is how the folded IDs of its bugs start.
func (k *kind) key() string { return fold(k.name) }
