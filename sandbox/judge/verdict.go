// Package judge turns a patch into a verdict: it applies the patch on the host,
// checks what it touches, and has the tests run in a container used once. Patches of one
// origin can first be screened in a container that they share, which can only reject.
//
// A bad patch is a Verdict. An error means that there is none, and is never cached.
package judge

// Outcome is what became of a patch.
type Outcome string

// The outcomes. Only the full admitted test set gives Plausible.
const (
	Plausible     Outcome = "plausible"
	TriggerFailed Outcome = "trigger_failed"
	Regression    Outcome = "regression"
	CompileFailed Outcome = "compile_failed"
	NotApplied    Outcome = "not_applied"
	Forbidden     Outcome = "forbidden"
	Timeout       Outcome = "timeout"
	ResourceLimit Outcome = "resource_limit"
	// Error is no verdict. The judge never returns it: it is how callers record an error.
	Error Outcome = "error"
)

// Verdict is the result for one patch. Its text comes from untrusted code; it is
// bounded and, but for Diff, free of terminal escapes.
type Verdict struct {
	Outcome Outcome `json:"outcome"`
	// Detail gives the cause in one line.
	Detail string `json:"detail"`
	// Stage is the step that decided: apply, policy, parse, compile, trigger, near or full.
	Stage string `json:"stage,omitempty"`
	// Diff is the change as it was judged, in git's format.
	Diff string `json:"diff,omitempty"`
	// Notes record each leniency in reading the patch, what was dropped or put back, and the reason for each flag.
	Notes []string `json:"notes,omitempty"`
	// Flags name the signs that a plausible patch may only game the tests, such as "always-equal".
	Flags []string `json:"flags,omitempty"`
	// Mended is set if the patch breaks nothing and makes some triggers pass, but not all, and no
	// fix or name says that they are one bug's. It names them as --failing takes them.
	Mended []string `json:"mended,omitempty"`
	// SetAside are the admitted tests that had no part in the verdict, since they fail without the patch too.
	SetAside []string `json:"set_aside,omitempty"`
	// Cut is set if only part of the suite stood behind the verdict.
	Cut *Cut `json:"suite_cut,omitempty"`
	// Resolved is set for a bug with hidden tests, and is SWE-bench's verdict. Resolution is what that rests on.
	Resolved   *bool       `json:"resolved,omitempty"`
	Resolution *Resolution `json:"resolution,omitempty"`

	Tests       Counts       `json:"tests"`
	Failures    []Failure    `json:"failures,omitempty"`
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
	// Output is the start and the end of what the deciding stage printed.
	Output string `json:"output,omitempty"`
	// Seconds runs from when the patch got its turn. Timing splits it by step.
	Seconds float64            `json:"seconds"`
	Timing  map[string]float64 `json:"timing,omitempty"`
	// Cached is set if an earlier verdict on the same change was used.
	Cached bool `json:"cached,omitempty"`
	// Screened is set if the patch was rejected in a container that other patches may have been in.
	Screened bool `json:"screened,omitempty"`
}

// Counts describes the last test stage that ran. It may stop at its first failure.
type Counts struct {
	Selected int `json:"selected"`
	Passed   int `json:"passed"`
	Failed   int `json:"failed"`
}

// Failure is a test that did not pass.
type Failure struct {
	Test string `json:"test"`
	// Message is the error in one line, and Trace the framework's whole account.
	Message string `json:"message"`
	Trace   string `json:"trace,omitempty"`
	// File and Line say where the test is defined, as far as the driver knows.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Diagnostic is one compiler error. File is relative to the tree.
type Diagnostic struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Admission records what an image's tests did on the buggy tree and with the
// reference fix, under the limits that candidates get.
type Admission struct {
	Version  int  `json:"version"`
	Admitted bool `json:"admitted"`
	// Reason says why the bug was not admitted.
	Reason string `json:"reason,omitempty"`
	// Dormant is set if the reason is that the trigger tests pass on the buggy tree.
	Dormant bool `json:"dormant,omitempty"`
	// Collected counts the tests seen: those in Tests and those in LeftOut.
	Collected int `json:"collected"`
	// Tests is the admitted set, in the order of running. It includes Triggers.
	Tests   []string  `json:"tests"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
	// SetAside are those of Tests that have since failed without any patch, and so judge none.
	SetAside []LeftOut `json:"set_aside,omitempty"`
	// Renamed are the functions that stand for their tests, whose parameters change from run to run.
	Renamed []string `json:"renamed,omitempty"`
	// Cut is set if the suite is too slow for its budget. Untried are then the test files that never ran.
	Cut     *Cut     `json:"suite_cut,omitempty"`
	Untried []string `json:"untried,omitempty"`
	// Runs is Options.AdmissionRuns, or 0 in a record from before that was kept.
	Runs int `json:"runs,omitempty"`
	// Unsettled is set if the last run of the suite still showed unstable tests.
	Unsettled bool `json:"unsettled,omitempty"`
	// Triggers are the admitted tests that fail on the buggy tree, and Failures
	// says how, those that the dataset names first.
	Triggers []string  `json:"triggers"`
	Failures []Failure `json:"failures,omitempty"`
	// Errors groups all triggers by what they fail with.
	Errors []TriggerError `json:"errors,omitempty"`
	// Lacks are what the tests that fail for the environment would need.
	Lacks []Lack `json:"lacks,omitempty"`
	// Unlisted are triggers that the dataset does not name; Unconfirmed are names
	// from the dataset that match no trigger.
	Unlisted    []string `json:"unlisted,omitempty"`
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	// First are triggers that run before the rest of the suite, whose order would spoil them.
	First []string `json:"first,omitempty"`
	// TestFiles are the files that tests were collected from.
	TestFiles []string `json:"test_files,omitempty"`
	// Touched are protected paths that the suite itself writes to.
	Touched []string `json:"touched,omitempty"`
	// Libraries are the top-level modules from outside the tree that the suite loads.
	Libraries []string `json:"libraries,omitempty"`
	// Seconds is the longest that each driver took to compile ("DRIVER compile") and to
	// run the admitted set ("DRIVER test"), on a clock that allows for load.
	Seconds map[string]float64 `json:"seconds,omitempty"`
	// Slow is the longest that each test took, but for the quick ones. The empty name
	// stands for the time before the first test.
	Slow map[string]float64 `json:"slow,omitempty"`
	// Listed is set for a bug with hidden tests.
	Listed *Listed `json:"listed,omitempty"`
	// Shortcuts are those that were shown to change no result.
	Shortcuts Shortcuts `json:"shortcuts"`
}

// TriggerError is an error in one line, with the triggers that fail with it on the buggy tree.
type TriggerError struct {
	Message string   `json:"message"`
	Tests   []string `json:"tests"`
}

// Shortcuts says how a candidate can be judged sooner.
type Shortcuts struct {
	// Driver is the quickest driver that agrees with the project's own.
	Driver string `json:"driver"`
	// Preload lists third-party code that a waiting container loads in advance.
	Preload []string `json:"preload,omitempty"`
	// Triggers are those that give the same results alone as in the whole suite.
	Triggers []string `json:"triggers,omitempty"`
	// Note says why a shortcut was turned down.
	Note string `json:"note,omitempty"`
}
