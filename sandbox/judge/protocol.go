package judge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"syscall"

	"drydock/bench"
	"drydock/internal/clean"
	"drydock/internal/patch"
)

// The judge first sends the program, dockerfiles/runner, and then one JSON request a line.
// After each it reads lines until the supervisor's answer, which starts with "s". A line that
// starts with "w" and the stage's clock comes from the process that runs the patch.

// setup is the first request. It never holds a patch.
type setup struct {
	Driver  string            `json:"driver"`
	Options map[string]any    `json:"options,omitempty"`
	Targets []string          `json:"targets,omitempty"`
	Paths   []string          `json:"paths,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Files   []file            `json:"files,omitempty"`
	Warm    bool              `json:"warm,omitempty"`
	Hurry   bool              `json:"hurry,omitempty"`
	Preload []string          `json:"preload,omitempty"`
	Limit   float64           `json:"limit"`
}

type file struct {
	Path   string `json:"path"`
	Data   []byte `json:"data,omitempty"`
	Mode   uint32 `json:"mode,omitempty"`
	Delete bool   `json:"delete,omitempty"`
}

type compileRequest struct {
	Op string `json:"op"`
	// Files is the patch. It is sent once, and the supervisor keeps it for later stages.
	Files   []file   `json:"files,omitempty"`
	Changed []string `json:"changed"`
	Full    bool     `json:"full,omitempty"`
	// Reserved are the tests' files and folders, in which nothing that a build writes is kept.
	Reserved []string `json:"reserved,omitempty"`
	Limit    float64  `json:"limit"`
}

func newCompileRequest(changes []patch.Change, full bool, limit float64) compileRequest {
	r := compileRequest{Op: "compile", Files: filesOf(changes), Changed: []string{}, Full: full, Limit: limit}
	for _, c := range changes {
		r.Changed = append(r.Changed, c.Path)
	}
	return r
}

func filesOf(changes []patch.Change) (files []file) {
	for _, c := range changes {
		f := file{Path: c.Path, Delete: c.New == nil}
		if c.New != nil {
			f.Data, f.Mode = c.New.Data, uint32(c.New.Mode.Perm())
		}
		files = append(files, f)
	}
	return files
}

// testRequest is described by Driver.test in the runner.
type testRequest struct {
	Op        string             `json:"op"`
	Select    []string           `json:"select"`
	Skip      []string           `json:"skip,omitempty"`
	First     []string           `json:"first,omitempty"`
	Whole     bool               `json:"whole,omitempty"`
	Failfast  bool               `json:"failfast,omitempty"`
	Learn     bool               `json:"learn,omitempty"`
	Guard     bool               `json:"guard,omitempty"`
	Protected []string           `json:"protected,omitempty"`
	Triggers  []string           `json:"triggers,omitempty"`
	Cases     []bench.Case       `json:"cases,omitempty"`
	Limit     float64            `json:"limit"`
	TestLimit float64            `json:"test_limit,omitempty"`
	Slow      map[string]float64 `json:"slow,omitempty"`
}

// resetRequest ends a candidate's stay in a screening container.
type resetRequest struct {
	Op    string  `json:"op"`
	Limit float64 `json:"limit"`
}

// A test's status.
const (
	passed  = "passed"
	failed  = "failed"
	skipped = "skipped"
)

// event is any line from a container.
type event struct {
	Event, ID, Status, Message, Trace, File, Limit, Output string

	Line, Exit   int
	Count        int
	Names        []string
	Finished, OK bool
	Seconds      float64
	Finding      finding

	// Capabilities and Bytecode answer the program.
	Capabilities []string
	Bytecode     string
	// Log is a page of the probe's log, after which More follow.
	Log  string
	More bool
}

// result is what became of one test, or of a file or class that could not be loaded.
type result struct {
	Failure
	status, limit string
	// aliases are what the framework's console output calls the test, where that is not its ID.
	aliases []string
}

// report is all that came back for one request.
type report struct {
	results []result
	index   map[string]int
	// running is the test that was started last, unless it has a result.
	running string
	// planned is how many tests the driver means to run, or 0, and plannedAt the clock when it said so.
	planned   int
	plannedAt float64
	// stopped is set if the judge stopped reading before the run's end.
	stopped bool
	// seconds is how long each test, from its start to the next, took.
	seconds          map[string]float64
	diagnostics      []Diagnostic
	preload, touched []string
	findings         []finding
	// unbuilt says why the patch could not be compiled, if that is not its own fault.
	unbuilt string
	// finished is set if the driver came to its end, and ok if it saw no failure.
	finished, ok bool
	exit         int
	// limit names the one that was hit: time, memory, processes, disk or output.
	limit   string
	elapsed float64
	output  string
	// answer is the supervisor's last line, which no tested code can forge.
	answer event

	started string
	since   float64
	kept    int
}

// Bounds on what a container sends back. Past them the stage ends with the limit "output".
const (
	maxLine        = 2 << 20
	maxKept        = 48 << 20
	maxName        = 64 << 10
	maxTraces      = 200
	maxDiagnostics = 50
	// eventCost is charged for every event, so that their number is bounded too.
	eventCost = 128
)

var errOverflow = errors.New("the container sent more than a test run can")

// readReport reads up to the supervisor's answer. With an error, the report is partial.
// onStart, if set, is called as each test starts, and can stop the reading there.
func readReport(lines *bufio.Scanner, onStart func(*report) (stop bool)) (*report, error) {
	r := &report{index: map[string]int{}, seconds: map[string]float64{}}
	for lines.Scan() {
		line := lines.Bytes()
		var e event
		if own, ok := bytes.CutPrefix(line, []byte("s")); ok {
			if err := json.Unmarshal(own, &e); err != nil {
				return r, fmt.Errorf("the runner's answer is damaged: %w", err)
			}
			r.end(e)
			return r, nil
		}
		stamp, body, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("w")), []byte(" "))
		clock, _ := strconv.ParseFloat(string(stamp), 64)
		if json.Unmarshal(body, &e) != nil || len(e.ID) > maxName {
			e = event{Event: "touched", Names: []string{"the runner's report"}}
		}
		r.add(e, clock)
		if r.kept > maxKept {
			return r, errOverflow
		}
		if e.Event == "start" && onStart != nil && onStart(r) {
			r.stopped, r.elapsed = true, clock
			return r, nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return r, errOverflow
	}
	return r, errors.Join(io.ErrUnexpectedEOF, lines.Err())
}

// end takes in the supervisor's answer.
func (r *report) end(e event) {
	r.answer = e
	r.finished, r.ok = e.Finished, e.OK
	r.exit, r.limit, r.elapsed = e.Exit, e.Limit, e.Seconds
	r.output = clean.Cut(clean.Text(e.Output), 8<<10)
	r.touched = append(r.touched, e.Names...)
	r.start("", e.Seconds, r.running)
}

func (r *report) killedBy(signal syscall.Signal) bool { return r.exit == -int(signal) }

func (r *report) add(e event, clock float64) {
	r.kept += eventCost + len(e.ID)
	for _, name := range e.Names {
		r.kept += eventCost + len(name)
	}
	switch e.Event {
	case "start":
		r.start(e.ID, clock, e.ID)
	case "planned":
		r.planned, r.plannedAt = e.Count, clock
	case "result":
		r.record(e)
	case "diagnostic":
		if len(r.diagnostics) < maxDiagnostics {
			r.diagnostics = append(r.diagnostics, Diagnostic{clean.Line(e.File, 500), e.Line, clean.Cut(clean.Text(e.Message), 2000)})
		}
	case "unbuilt":
		r.unbuilt = clean.Line(e.Message, 600)
	case "finding":
		f := e.Finding
		r.kept += len(f.Kind) + len(f.Owner) + len(f.Name) + len(f.File) + len(f.Origin)
		r.findings = append(r.findings, f)
	case "preload":
		r.preload = e.Names
	case "touched":
		r.touched = append(r.touched, e.Names...)
	}
}

func (r *report) start(test string, clock float64, running string) {
	if took := clock - r.since; took > r.seconds[r.started] {
		r.seconds[r.started] = took
	}
	r.started, r.since, r.running = test, clock, running
}

// record keeps the worst of a test's results, should it have several.
func (r *report) record(e event) {
	if e.ID == r.running {
		r.running = ""
	}
	if e.Status != passed && e.Status != skipped {
		e.Status = failed
	}
	res := result{Failure{Test: e.ID, Message: clean.Line(e.Message, 300), File: clean.Line(e.File, 4096), Line: e.Line}, e.Status, e.Limit, e.Names}
	if e.Status == failed && r.kept < maxTraces*(16<<10) {
		res.Trace = clean.Cut(clean.Text(e.Trace), 16<<10)
	}
	r.kept += len(res.Message) + len(res.File) + len(res.Trace) + len(res.limit)
	if i, seen := r.index[e.ID]; !seen {
		r.index[e.ID] = len(r.results)
		r.results = append(r.results, res)
	} else if old := r.results[i].status; old == passed || (old == skipped && e.Status == failed) {
		r.results[i] = res
	}
}

// of returns a test's result, or else that of the file or class that kept it from running.
func (r *report) of(test string) (result, bool) {
	if i, ok := r.index[test]; ok {
		return r.results[i], true
	}
	for _, name := range lineage(test) {
		if i, ok := r.index[name]; ok && r.results[i].status != passed {
			return r.results[i], true
		}
	}
	return result{}, false
}

// interruption says why the run did not come to its end, or returns "".
func (r *report) interruption() string {
	switch {
	case r.limit == "time":
		return "ran out of time"
	case r.limit != "":
		return "hit the limit on " + clean.Line(r.limit, 20)
	case r.finished:
		return ""
	case r.exit < 0:
		return fmt.Sprintf("was killed by signal %d", -r.exit)
	}
	return fmt.Sprintf("exited early with status %d", r.exit)
}
