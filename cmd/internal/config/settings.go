// Package config gathers settings from flags, the environment, .env and drydock.toml,
// and decides which of those files can be trusted. docs/commands.md lists them.
package config

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/bench/catalog"
	"drydock/cmd/internal/strategies"
	"drydock/internal/setting"
	"drydock/sandbox"
)

// Settings are all the choices that a run records. The JSON keys are those of drydock.toml.
type Settings struct {
	CacheDir  string                      `json:"cache_dir"`
	Data      map[string]string           `json:"data"`
	Repos     string                      `json:"repos"`
	Overrides map[string]catalog.Override `json:"overrides"`

	Language      []string `json:"language"`
	Size          []string `json:"size"`
	From          string   `json:"from"`
	To            string   `json:"to"`
	Contest       []string `json:"contest"`
	MinDifficulty int      `json:"min_difficulty"`
	MaxDifficulty int      `json:"max_difficulty"`
	Tolerance     float64  `json:"tolerance"`
	CaseTimeout   Duration `json:"case_timeout"`

	Sandbox       string   `json:"sandbox"`
	DockerHost    string   `json:"docker_host"`
	OCIRuntime    string   `json:"oci_runtime"`
	BaseImage     string   `json:"base_image"`
	BuildNetwork  string   `json:"build_network"`
	Python        string   `json:"python"`
	JDK           string   `json:"jdk"`
	Failing       []string `json:"failing,omitempty"`
	AdmissionRuns int      `json:"admission_runs"`
	Jobs          int      `json:"jobs"`
	Timeout       Duration `json:"timeout"`
	Memory        int64    `json:"memory"`
	Processes     int      `json:"processes"`
	Disk          int64    `json:"disk"`

	NoCache         bool `json:"no_cache"`
	Plain           bool `json:"plain"`
	IgnoreTestEdits bool `json:"ignore_test_edits"`

	Strategy       string   `json:"strategy"`
	Models         []string `json:"model"`
	OllamaHost     string   `json:"ollama_host"`
	Patches        int      `json:"patches"`
	AllPatches     bool     `json:"all_patches"`
	Seed           int      `json:"seed"`
	Temperature    float64  `json:"temperature"`
	NumCtx         int      `json:"num_ctx"`
	MaxTokens      int      `json:"max_tokens"`
	Think          bool     `json:"think"`
	RequestTimeout Duration `json:"request_timeout"`

	ModelSettings
	ProbeSettings
	LocalizeSettings
	ImageSettings
	ClusterSettings

	// Strategies are recorded beside the other settings, each under its own keys.
	Strategies strategies.Set `json:"-"`
}

func defaults() Settings {
	s := Settings{
		Sandbox: "docker", Strategy: "base", Models: []string{llm.DefaultModel}, Seed: int(rand.Int32()),
		Temperature: llm.DefaultTemperature, NumCtx: llm.DefaultNumCtx, MaxTokens: llm.DefaultMaxTokens,
		RequestTimeout:   Duration(llm.DefaultTimeout),
		ModelSettings:    ModelSettings{EmbedModel: llm.DefaultEmbedModel, ExecTimeout: Duration(defaultExecTimeout)},
		ProbeSettings:    ProbeSettings{Suspects: agents.DefaultSuspects},
		LocalizeSettings: LocalizeSettings{TopK: 20},
		Strategies:       strategies.Defaults(),
	}
	if dir, err := os.UserCacheDir(); err == nil {
		s.CacheDir = filepath.Join(dir, "drydock")
	}
	return s
}

// Limits are those of one container.
func (s *Settings) Limits() sandbox.Limits {
	return sandbox.Limits{Memory: s.Memory, Processes: int64(s.Processes), Disk: s.Disk}.OrDefault()
}

// Filter says which of the named bugs are wanted.
func (s *Settings) Filter() catalog.Filter {
	return catalog.Filter{
		Languages: s.Language, Sizes: s.Size, From: s.From, To: s.To, Contests: s.Contest,
		MinDifficulty: s.MinDifficulty, MaxDifficulty: s.MaxDifficulty,
	}
}

// Group is a set of options that commands take together.
type Group int

// The groups, which can be combined with |.
const (
	// Paths say where data and caches are.
	Paths Group = 1 << iota
	// Filters narrow a selection of bugs.
	Filters
	// Engine options choose the engine and limit its containers.
	Engine
	// Build options decide what a bug's image and admitted tests are.
	Build
	// Judging options change how a patch is judged.
	Judging
	// Model options name the models and their server.
	Model
	// Repair options steer a strategy.
	Repair
	// Analysis options steer the analysis of a bug, alone or as part of a repair.
	Analysis
	// Localize options steer the ranking of files.
	Localize
	// Shards options split the work between processes.
	Shards
)

type trait int

const (
	// harmless options may be set by a file in a bug's tree.
	harmless trait = 1 << iota
	// free options change no result, so a resumed run may be given other values.
	free
	// flagless options are left out of the command line.
	flagless
	// common options are accepted by every command.
	common
)

// option is one setting: key in drydock.toml, --key with dashes, and DRYDOCK_KEY.
type option struct {
	key    string
	group  Group
	traits trait
	// variable is the name that other tools give it in the environment, if any.
	variable string
	// help names the flag's value in back quotes.
	help  string
	value setting.Value
}

func (o option) is(t trait) bool { return o.traits&t != 0 }

// options returns every option, bound to s.
func (s *Settings) options() []option {
	return slices.Concat(s.basicOptions(), s.modelOptions(), s.strategyOptions(), s.probeOptions(),
		s.localizeOptions(), s.imageOptions(), s.clusterOptions())
}

// strategyOptions returns the options that the strategies declare for themselves.
func (s *Settings) strategyOptions() (options []option) {
	if s.Strategies == nil {
		s.Strategies = strategies.Defaults()
	}
	for _, declared := range s.Strategies.Declare() {
		o := option{key: declared.Key, group: Repair, help: declared.Help, value: declared.Value}
		if declared.Analysis {
			o.group |= Analysis
		}
		if declared.Harmless {
			o.traits = harmless
		}
		options = append(options, o)
	}
	return options
}

func (s *Settings) basicOptions() []option {
	return []option{
		{"cache_dir", Paths, free, "", "keep datasets, admissions and verdicts in `DIR` (default: drydock in the user's cache folder)", folder(&s.CacheDir)},
		{"data", Paths, free, "", "read a dataset from `[DATASET=]PATH`; repeatable", dataPaths(&s.Data)},
		{"repos", Paths, free, "REPO_CACHE_DIR", "`DIR` of bare mirrors, named <owner>__<repo>.git", folder(&s.Repos)},

		{"language", Filters, 0, "", "keep bugs in these `LANGUAGES`: python, java", setting.List(&s.Language)},
		{"size", Filters, 0, "", "keep bugs whose fix is in one of these `CLASSES`: SL, SH, SM, MM, SF, MF", setting.List(&s.Size)},
		{"from", Filters, 0, "", "keep bugs from this `DATE` on: YYYY[-MM[-DD]]", setting.Text(&s.From, nil)},
		{"to", Filters, 0, "", "keep bugs up to this `DATE`", setting.Text(&s.To, nil)},
		{"contest", Filters, 0, "", "keep ConDefects bugs of these `CONTESTS`, such as abc221 or arc", setting.List(&s.Contest)},
		{"min_difficulty", Filters, 0, "", "keep ConDefects bugs of difficulty `N` or more", setting.Integer(&s.MinDifficulty, 0, 1e6)},
		{"max_difficulty", Filters, 0, "", "keep ConDefects bugs of difficulty `N` or less", setting.Integer(&s.MaxDifficulty, 0, 1e6)},

		{"sandbox", Engine, common, "", "the container runtime's `NAME`: docker, or apptainer for the images of a --bundle (default docker)", setting.Text(&s.Sandbox, checkSandbox)},
		{"docker_host", Engine, free | flagless, "DOCKER_HOST", "", setting.Text(&s.DockerHost, nil)},
		{"oci_runtime", Engine, 0, "", "run containers under the OCI runtime `NAME`, such as runsc", setting.Text(&s.OCIRuntime, nil)},
		{"base_image", Engine, flagless, "", "", setting.Text(&s.BaseImage, nil)},
		{"build_network", Engine, free | flagless, "", "", setting.Text(&s.BuildNetwork, nil)},
		{"jobs", Engine, free | common, "", "run `N` builds or candidates at once (default: what the engine's cores and memory allow)", setting.Integer(&s.Jobs, 0, 1024)},
		{"memory", Engine, 0, "", "limit a container's memory to `SIZE`, such as 512m (default 2g)", size(&s.Memory, 32<<20)},
		{"processes", Engine, 0, "", "limit a container to `N` processes and threads (default 512)", setting.Integer(&s.Processes, 0, 1<<22)},
		{"disk", Engine, 0, "", "limit each writable folder of a container to `SIZE` (default: a quarter of --memory)", size(&s.Disk, 1<<20)},

		{"python", Build, harmless, "", "use this Python `VERSION` only, such as 3.8", setting.Text(&s.Python, checkPython)},
		{"jdk", Build, harmless, "", "use this JDK `VERSION` only, such as 11", setting.Text(&s.JDK, checkJDK)},
		{"failing", Build, 0, "", "the `TEST` that shows the bug in a project folder; repeatable (default: those that newly fail)", verbatimList(&s.Failing)},
		{"admission_runs", Build, 0, "", "run the suite `N` times at admission, to find unstable tests (default 3)", setting.Integer(&s.AdmissionRuns, 0, 1000)},
		{"timeout", Build, common, "", "limit one test run to `TIME`, such as 20s (default: from the measured baseline)", duration(&s.Timeout)},
		{"case_timeout", Build, 0, "", "limit one ConDefects case to `TIME`", duration(&s.CaseTimeout)},
		{"tolerance", Build, 0, "", "accept this absolute or relative `ERROR` in a ConDefects program's numbers", setting.Number(&s.Tolerance)},

		{"no_cache", Judging, harmless | free, "", "neither use nor keep cached verdicts", setting.Toggle(&s.NoCache)},
		{"plain", Judging, harmless, "", "audit mode: a cold container, the project's own build and its whole suite", setting.Toggle(&s.Plain)},
		{"ignore_test_edits", Judging, 0, "", "drop a patch's changes to tests and judge the rest", setting.Toggle(&s.IgnoreTestEdits)},

		{"model", Model, harmless, "", "the model's `NAME`, or NAME@SERVER; repeat it to compare several (default " + llm.DefaultModel + ")", setting.List(&s.Models)},
		{"ollama_host", Model, free | flagless, "OLLAMA_HOST", "", setting.Text(&s.OllamaHost, nil)},

		{"strategy", Repair, harmless, "", "the repair method's `NAME`: " + strings.Join(strategies.Names(), ", ") + " or exec:COMMAND (default base)", setting.Text(&s.Strategy, nil)},
		{"patches", Repair, harmless, "", "try up to `N` patches a bug, over all stages (default: the strategy's own)", setting.Integer(&s.Patches, 0, 1e6)},
		{"all_patches", Repair, harmless, "", "go on after the first plausible patch", setting.Toggle(&s.AllPatches)},
		{"seed", Repair, harmless | common, "", "derive every sample's seed from `N` (default: random, and recorded)", setting.Integer(&s.Seed, 0, 1<<53)},
		{"temperature", Repair, harmless | common, "", "sample at temperature `T` (default " + setting.Number(new(llm.DefaultTemperature)).Show() + ")", setting.Number(&s.Temperature)},
		{"num_ctx", Repair, harmless | common, "", "the model's window, in `TOKENS` (default " + tokens(new(llm.DefaultNumCtx)).Show() + ")", tokens(&s.NumCtx)},
		{"max_tokens", Repair | Analysis, harmless, "", "limit a reply to `TOKENS` (default " + tokens(new(llm.DefaultMaxTokens)).Show() + ")", tokens(&s.MaxTokens)},
		{"think", Repair | Analysis, harmless, "", "let a model that can think do so", setting.Toggle(&s.Think)},
		{"request_timeout", Repair | Analysis, harmless | free, "", "limit one model request to `TIME` (default " + llm.DefaultTimeout.String() + ")", duration(&s.RequestTimeout)},
	}
}
