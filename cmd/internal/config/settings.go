// Package config gathers settings from flags, the environment, .env and drydock.toml,
// and decides which of those files can be trusted. docs/commands.md lists them.
package config

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drydock/agents"
	"drydock/agents/llm"
	"drydock/agents/localize"
	"drydock/agents/prompt"
	"drydock/bench/catalog"
	"drydock/cmd/internal/strategies"
	"drydock/internal/setting"
	"drydock/sandbox"
	"drydock/sandbox/judge"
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
	BuildCache    string   `json:"build_cache,omitempty"`
	Python        string   `json:"python"`
	JDK           string   `json:"jdk"`
	Failing       []string `json:"failing,omitempty"`
	AdmissionRuns int      `json:"admission_runs"`
	SuiteBudget   Duration `json:"suite_budget,omitzero"`
	WholeSuite    bool     `json:"whole_suite,omitempty"`
	Jobs          int      `json:"jobs"`
	Timeout       Duration `json:"timeout"`
	Memory        int64    `json:"memory"`
	Processes     int      `json:"processes"`
	Disk          int64    `json:"disk"`

	NoCache         bool `json:"no_cache"`
	Plain           bool `json:"plain"`
	IgnoreTestEdits bool `json:"ignore_test_edits"`
	SourceOnly      bool `json:"source_only,omitempty"`
	Screen          bool `json:"screen,omitempty"`
	NoScreen        bool `json:"no_screen,omitempty"`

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

	EmbedModel        string                  `json:"embed_model"`
	Servers           map[string]llm.Endpoint `json:"servers"`
	Aliases           map[string]string       `json:"aliases"`
	OpenAIBaseURL     string                  `json:"openai_base_url"`
	OpenRouterBaseURL string                  `json:"openrouter_base_url"`
	TokenBudget       int                     `json:"token_budget"`
	TimeBudget        Duration                `json:"time_budget"`
	ExecTimeout       Duration                `json:"exec_timeout"`
	Prompts           prompt.Overrides        `json:"prompts"`
	// Replay is the folder of the run that this one replays.
	Replay string `json:"replay,omitempty"`

	Locate   string `json:"locate"`
	Suspects int    `json:"suspects"`
	Evidence *bool  `json:"evidence"`

	ShowHiddenTests bool `json:"show_hidden_tests,omitempty"`

	// Rankers is empty where each command's own default applies.
	Rankers   []string `json:"ranker"`
	TopK      int      `json:"top_k"`
	KeepTests bool     `json:"keep_tests"`

	Lock       string `json:"lock"`
	Bundle     string `json:"bundle"`
	AptSources string `json:"apt_sources"`
	MaxDisk    int64  `json:"max_disk"`

	Pack         string `json:"pack"`
	Apptainer    string `json:"apptainer"`
	ApptainerDir string `json:"apptainer_dir"`

	// Strategies are recorded beside the other settings, each under its own keys.
	Strategies strategies.Set `json:"-"`
}

func defaults() Settings {
	s := Settings{
		Sandbox: "docker", Strategy: "base", Models: []string{llm.DefaultModel}, Seed: int(rand.Int32()),
		Temperature: llm.DefaultTemperature, NumCtx: llm.DefaultNumCtx, MaxTokens: llm.DefaultMaxTokens,
		RequestTimeout: Duration(llm.DefaultTimeout),
		EmbedModel:     llm.DefaultEmbedModel, ExecTimeout: Duration(defaultExecTimeout), Suspects: agents.DefaultSuspects, TopK: 20,
		Strategies: strategies.Defaults(),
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

// Probing says how faults are found and observed.
func (s *Settings) Probing() agents.ProbeSettings {
	return agents.ProbeSettings{Locate: s.Locate, Suspects: s.Suspects, Evidence: s.Evidence}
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
	// Suspecting options steer the ranking of a bug's functions by itself.
	Suspecting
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

// options returns every option, bound to s, in the order of the help.
func (s *Settings) options() []option {
	return slices.Concat([]option{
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
		{"build_cache", Engine, free | flagless, "", "", setting.Text(&s.BuildCache, nil)},
		{"jobs", Engine, free | common, "", "run `N` builds or candidates at once (default: what the engine's cores and memory allow)", setting.Integer(&s.Jobs, 0, 1024)},
		{"memory", Engine, 0, "", "limit a container's memory to `SIZE`, such as 512m (default 2g)", size(&s.Memory, 32<<20)},
		{"processes", Engine, 0, "", "limit a container to `N` processes and threads (default 512)", setting.Integer(&s.Processes, 0, 1<<22)},
		{"disk", Engine, 0, "", "limit each writable folder of a container to `SIZE` (default: a quarter of --memory)", size(&s.Disk, 1<<20)},

		{"python", Build, harmless, "", "use this Python `VERSION` only, such as 3.8", setting.Text(&s.Python, checkPython)},
		{"jdk", Build, harmless, "", "use this JDK `VERSION` only, such as 11", setting.Text(&s.JDK, checkJDK)},
		{"failing", Build, 0, "", "the `TEST` that shows the bug in a project folder; repeatable (default: those that newly fail)", verbatimList(&s.Failing)},
		{"admission_runs", Build, 0, "", "admit only the tests that pass `N` times (default 1; a failure that blames a patch is confirmed anyway)", setting.Integer(&s.AdmissionRuns, 0, 1000)},
		{"suite_budget", Build, 0, "", "admit only the tests nearest the bug if its suite takes more than `TIME` (default " + judge.DefaultSuiteBudget.String() + ")", duration(&s.SuiteBudget)},
		{"whole_suite", Build, 0, "", "admit the whole suite, however long it takes; for SWE-bench, also the tests that are not listed", setting.Toggle(&s.WholeSuite)},
		{"timeout", Build, common, "", "limit one test run to `TIME`, such as 20s (default: from the measured baseline)", duration(&s.Timeout)},
		{"case_timeout", Build, 0, "", "limit one ConDefects case to `TIME`", duration(&s.CaseTimeout)},
		{"tolerance", Build, 0, "", "accept this absolute or relative `ERROR` in a ConDefects program's numbers", setting.Number(&s.Tolerance)},

		{"no_cache", Judging, harmless | free, "", "neither use nor keep cached verdicts", setting.Toggle(&s.NoCache)},
		{"plain", Judging, harmless, "", "audit mode: a cold container, the project's own build and its whole suite", setting.Toggle(&s.Plain)},
		{"screen", Judging, 0, "", "let a bug's patches share containers that can only reject, as a strategy's candidates do", setting.Toggle(&s.Screen)},
		{"ignore_test_edits", Judging, 0, "", "drop a patch's changes to tests and judge the rest", setting.Toggle(&s.IgnoreTestEdits)},
		{"source_only", Judging, 0, "", "drop from a patch all that it may not touch, and litter, and judge the rest", setting.Toggle(&s.SourceOnly)},

		{"model", Model, harmless, "", "the model's `NAME`, or NAME@SERVER; repeat it to compare several (default " + llm.DefaultModel + ")", setting.List(&s.Models)},
		{"ollama_host", Model, free | flagless, "OLLAMA_HOST", "", setting.Text(&s.OllamaHost, nil)},

		{"strategy", Repair, harmless, "", "the repair method's `NAME`: " + strings.Join(strategies.Names(), ", ") + " or exec:COMMAND (default base)", setting.Text(&s.Strategy, nil)},
		{"patches", Repair, harmless, "", "try up to `N` patches a bug, over all stages (default: the strategy's own)", setting.Integer(&s.Patches, 0, 1e6)},
		{"no_screen", Repair, harmless, "", "give every candidate a container of its own", setting.Toggle(&s.NoScreen)},
		{"all_patches", Repair, harmless, "", "go on after the first plausible patch", setting.Toggle(&s.AllPatches)},
		{"show_hidden_tests", Repair, 0, "", "let the strategy read and run SWE-bench's hidden tests; its rates are then labelled so", setting.Toggle(&s.ShowHiddenTests)},
		{"seed", Repair, harmless | common, "", "derive every sample's seed from `N` (default: random, and recorded)", setting.Integer(&s.Seed, 0, 1<<53)},
		{"temperature", Repair, harmless | common, "", "sample at temperature `T` (default " + setting.Number(new(llm.DefaultTemperature)).Show() + ")", setting.Number(&s.Temperature)},
		{"num_ctx", Repair, harmless | common, "", "the model's window, in `TOKENS` (default " + tokens(new(llm.DefaultNumCtx)).Show() + ")", tokens(&s.NumCtx)},
		{"max_tokens", Repair | Analysis, harmless, "", "limit a reply to `TOKENS` (default " + tokens(new(llm.DefaultMaxTokens)).Show() + ")", tokens(&s.MaxTokens)},
		{"think", Repair | Analysis, harmless, "", "let a model that can think do so", setting.Toggle(&s.Think)},
		{"request_timeout", Repair | Analysis, harmless | free, "", "limit one model request to `TIME` (default " + llm.DefaultTimeout.String() + ")", duration(&s.RequestTimeout)},

		{"embed_model", Model, harmless, "", "the Ollama embedding model's `NAME` (default " + llm.DefaultEmbedModel + ")", setting.Text(&s.EmbedModel, nil)},
		{"openai_base_url", Model, free | flagless, "OPENAI_BASE_URL", "", setting.Text(&s.OpenAIBaseURL, checkURL)},
		{"openrouter_base_url", Model, free | flagless, "OPENROUTER_BASE_URL", "", setting.Text(&s.OpenRouterBaseURL, checkURL)},
		{"token_budget", Repair, harmless, "", "stop asking about a bug after `N` prompt and reply tokens (default: no cap)", setting.Integer(&s.TokenBudget, 0, 1<<53)},
		{"time_budget", Repair, harmless, "", "stop work on a bug after `TIME` of the model's and the tests' work (default: no cap)", duration(&s.TimeBudget)},
		{"exec_timeout", Repair, harmless | free, "", "end an exec: program that has kept Drydock waiting for `TIME` on one bug (default 10m; 0: never)", duration(&s.ExecTimeout)},
		{"prompts", Repair | Analysis, 0, "", "take prompt templates from `DIR`; see drydock prompts", templates(&s.Prompts)},
	}, s.strategyOptions(), []option{
		{"locate", Repair | Analysis, harmless, "", "find the fault by `METHOD`: perfect, from the reference fix, or auto, from the tests " +
			"(default: the known location, or else auto)", setting.Text(&s.Locate, checkLocate)},
		{"suspects", Repair | Analysis | Suspecting, harmless, "", fmt.Sprintf("where the fault is to be found, take the `N` likeliest functions (default %d)", agents.DefaultSuspects),
			setting.Integer(&s.Suspects, 1, 100)},
		{"evidence", Repair | Analysis | Suspecting, harmless, "", "record the values that the suspect code has in a failing test, for prompts (default: only for multi, agent and analyze)",
			optionalToggle(&s.Evidence)},

		{"ranker", Localize, harmless, "", "rank by `NAME`: " + strings.Join(localize.Rankers(), ", ") + "; repeatable (default fused)", rankers(&s.Rankers)},
		{"top_k", Localize, harmless, "", "have --model rerank the best `N` files (default 20)", setting.Integer(&s.TopK, 1, 1e6)},
		{"keep_tests", Localize, harmless, "", "rank tests, examples and vendored code as other files", setting.Toggle(&s.KeepTests)},

		{"bundle", Paths, free, "", "take bugs and their images from the bundle at `PATH`, with no dataset and no import", folder(&s.Bundle)},
		// A resumed run holds each bug to its image in any case.
		{"lock", Build, free, "", "use exactly the images in the lock `FILE`, or refuse", folder(&s.Lock)},
		{"apt_sources", Build, free, "", "rebuild locked images from the apt sources in `FILE`, such as a dated archive's", folder(&s.AptSources)},
		{"max_disk", Build, free, "", "keep Drydock's images within `SIZE`, such as 20g, by removing those unused longest", size(&s.MaxDisk, 1<<20)},

		{"pack", Paths, free, "", "take bugs, images, reports and mirrors from the `DIR` that drydock pack wrote", setting.Scalar(&s.Pack, s.usePack)},
		{"apptainer", Engine, free, "", "Apptainer's `PROGRAM` (default: the one on the PATH)", setting.Scalar(&s.Apptainer, program)},
		{"apptainer_dir", Engine, free, "", "unpack images for Apptainer in `DIR` (default: in the cache)", folder(&s.ApptainerDir)},
	})
}
