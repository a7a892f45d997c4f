package judge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"drydock/internal/clean"
	"drydock/internal/code"
	"drydock/internal/patch"
)

// The tools of a Workspace.
const (
	ToolRun   = "run"
	ToolRead  = "read"
	ToolEdit  = "edit"
	ToolWrite = "write"
	ToolDiff  = "diff"
	ToolReset = "reset"
)

// A command gets DefaultCommandSeconds unless it asks for another time, up to MaxCommandSeconds.
const DefaultCommandSeconds, MaxCommandSeconds = 120, 1800

// Action is one use of a workspace's tool.
type Action struct {
	Tool    string `json:"tool"`
	Command string `json:"command,omitempty"`
	// Seconds limits the command.
	Seconds float64 `json:"seconds,omitempty"`
	// Path is relative to the tree, or absolute in the container.
	Path string `json:"path,omitempty"`
	// Start and End are the lines to read, from 1 and inclusive. Without them it is the start of the file.
	Start int `json:"start,omitempty"`
	End   int `json:"end,omitempty"`
	// Old must be in the file exactly once, and New takes its place.
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
	Content string `json:"content,omitempty"`
}

// Observation is what came of an Action. Its text is bounded and free of terminal escapes, but for a diff's.
type Observation struct {
	Text string `json:"text"`
	// Refused is set if the action could not be carried out. Text then says what to do.
	Refused bool `json:"refused,omitempty"`
	// Exit is set for a command that came to its end.
	Exit    *int    `json:"exit,omitempty"`
	Seconds float64 `json:"seconds"`
	// Delta is what the action did to the tree, as Workspace.Redo takes it.
	Delta []byte `json:"delta,omitempty"`
}

// String is the whole of it, as a model is told.
func (o Observation) String() string {
	if o.Exit == nil || *o.Exit == 0 && o.Text != "" {
		return o.Text
	}
	return strings.TrimLeft(fmt.Sprintf("%s\n[exit status %d]", strings.TrimRight(o.Text, "\n"), *o.Exit), "\n")
}

// Workspace is a container in which an agent works on a bug's tree. It is held in as a candidate's
// is, and judges nothing. The changes to the tree are also kept on the host, so a container that
// is lost is replaced. It is safe for concurrent use, and does one action at a time.
type Workspace struct {
	session *Session
	policy  *policy

	mu    sync.Mutex
	edits *edits
	// box is nil until an action needs it.
	box *box
}

// WorkspaceOptions are for one call of Workspace.
type WorkspaceOptions struct {
	// HiddenTests puts them in the tree, if the bug has any.
	HiddenTests bool
}

// Workspace returns a new one, which takes none of the judge's slots. The caller closes it.
func (s *Session) Workspace(opts WorkspaceOptions) *Workspace {
	p := s.policy
	if s.subject.hidden != nil && !opts.HiddenTests {
		p, s = s.Visible().policy, s.withoutHiddenTests()
	}
	return &Workspace{session: s, policy: p, edits: newEdits(p)}
}

// mistake is an answer to an action that the agent can act on.
type mistake string

func (m mistake) Error() string { return string(m) }

func mistakef(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

var workspaceTools = map[string]func(*Workspace, context.Context, Action) (Observation, error){
	ToolRun: (*Workspace).run, ToolRead: (*Workspace).read, ToolEdit: (*Workspace).edit,
	ToolWrite: (*Workspace).write, ToolDiff: (*Workspace).diff, ToolReset: (*Workspace).reset,
}

// Do carries out an action. An error means that the runtime has failed, or that ctx has ended.
func (w *Workspace) Do(ctx context.Context, a Action) (o Observation, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	began := time.Now()
	err = mistakef("There is no tool %q.", a.Tool)
	if tool := workspaceTools[a.Tool]; tool != nil {
		o, err = tool(w, ctx, a)
	}
	if m, ok := errors.AsType[mistake](err); ok {
		o, err = Observation{Text: clean.Text(string(m)), Refused: true}, nil
	}
	o.Seconds, o.Delta = time.Since(began).Seconds(), w.edits.takeDelta()
	return o, err
}

// Redo changes the tree as an earlier Observation says that its action did, and starts no container.
func (w *Workspace) Redo(delta []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.discardBox()
	return w.edits.redo(delta)
}

// File returns a file of the tree as the last action has left it.
func (w *Workspace) File(path string) (data []byte, exists bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f := w.edits.file(path)
	if f == nil {
		return nil, false
	}
	return f.Data, true
}

// Patch returns the changes that the last action has left, less litter and all that a patch may
// not touch. The notes name what was dropped. It is empty if nothing is left.
func (w *Workspace) Patch() (diff []byte, notes []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, _ := w.policy.apply(w.edits.diff(), sourceOnly) // A refusal leaves no files.
	return patch.Format(c.files), c.notes
}

// Close removes the container. It may be called more than once.
func (w *Workspace) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.discardBox()
	return nil
}

// limitAdvice says what a limit that a command has hit means for the agent.
var limitAdvice = map[string]string{
	"time":      "The command did not end within %g s, so all processes were killed. Run less, or ask for more seconds.",
	"output":    "The command printed too much, so all processes were killed. Send its output through head, tail or grep.",
	"processes": "The command started too many processes, so all were killed.",
	"memory":    "The command ran out of memory, and a process was killed.",
	"starved":   "The host ran out of memory, and a process was killed. Try again.",
	"disk":      "The workspace is full. Delete large files in /work or /tmp before you write more.",
}

func (w *Workspace) run(ctx context.Context, a Action) (Observation, error) {
	if strings.TrimSpace(a.Command) == "" {
		return Observation{}, mistake("run needs a command.")
	}
	seconds := min(a.Seconds, MaxCommandSeconds)
	if seconds <= 0 {
		seconds = DefaultCommandSeconds
	}
	answer, err := w.call(ctx, boxRequest{Op: "run", Command: a.Command, Limit: seconds})
	if err != nil {
		return Observation{}, err
	}
	o := Observation{Text: clean.Text(answer.Output), Exit: answer.Exit}
	advice := limitAdvice[answer.Limit]
	if answer.Limit == "time" {
		advice = fmt.Sprintf(advice, seconds)
	}
	if advice != "" {
		o.Text = strings.TrimLeft(strings.TrimRight(o.Text, "\n")+"\n["+advice+"]", "\n")
	}
	return o, nil
}

// One read shows at most readLines lines, and about readBytes bytes.
const readLines, readBytes = 400, 32 << 10

func (w *Workspace) read(ctx context.Context, a Action) (Observation, error) {
	text, _, err := w.text(ctx, a.Path)
	if err != nil {
		return Observation{}, err
	}
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	first, last := max(a.Start, 1), len(lines)
	if a.End > 0 {
		last = min(last, a.End)
	}
	if first > last {
		return Observation{}, mistakef("%s has lines 1 to %d; give a start and an end among them.", a.Path, len(lines))
	}
	var shown strings.Builder
	for n := first; n <= last; n++ {
		if n-first == readLines || shown.Len() > readBytes {
			fmt.Fprintf(&shown, "[The file has %d lines. Read on with start %d.]\n", len(lines), n)
			break
		}
		fmt.Fprintf(&shown, "%d\t%s\n", n, clean.Cut(strings.TrimRight(lines[n-1], "\r\n"), 2000))
	}
	return Observation{Text: clean.Text(shown.String())}, nil
}

// text returns a file's text, and what turns a text into that file's encoding.
func (w *Workspace) text(ctx context.Context, path string) (string, func(string) []byte, error) {
	if path == "" {
		return "", nil, mistake("The tool needs a path.")
	}
	answer, err := w.call(ctx, boxRequest{Op: "read", Path: path})
	if err != nil {
		return "", nil, err
	}
	text, _, encode := code.Decode(path, answer.Data)
	return text, encode, nil
}

func (w *Workspace) edit(ctx context.Context, a Action) (Observation, error) {
	text, encode, err := w.text(ctx, a.Path)
	if err != nil {
		return Observation{}, err
	}
	edited, line, err := replaceOnce(text, a.Old, a.New)
	if err != nil {
		return Observation{}, err
	}
	_, err = w.call(ctx, boxRequest{Op: "write", Path: a.Path, Data: encode(edited)})
	return Observation{Text: fmt.Sprintf("Edited %s at line %d.", clean.Text(a.Path), line)}, err
}

func (w *Workspace) write(ctx context.Context, a Action) (Observation, error) {
	if a.Path == "" {
		return Observation{}, mistake("write needs a path.")
	}
	_, err := w.call(ctx, boxRequest{Op: "write", Path: a.Path, Data: []byte(a.Content)})
	return Observation{Text: fmt.Sprintf("Wrote %s.", clean.Text(a.Path))}, err
}

func (w *Workspace) diff(ctx context.Context, _ Action) (Observation, error) {
	// What runs in the background may have changed something since.
	_, err := w.call(ctx, boxRequest{Op: "look"})
	return Observation{Text: clean.Cut(string(w.edits.diff()), 1<<20)}, err
}

func (w *Workspace) reset(context.Context, Action) (Observation, error) {
	w.discardBox()
	w.edits.undoAll()
	return Observation{Text: "The workspace is as it was at the start."}, nil
}
