// Package mcpserver gives a Model Context Protocol client workspaces for a campaign's bugs.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drydock/agents"
	"drydock/bench"
	"drydock/cmd/internal/campaign"
	"drydock/internal/clean"
	"drydock/sandbox/judge"
)

// DefaultWorkspaces is how many may be open at once unless the user says otherwise.
const DefaultWorkspaces = 4

// Options say what a client may open.
type Options struct {
	Bugs       []*bench.Bug
	Desk       *campaign.Desk
	Workspaces int
	Version    string
}

const instructions = "Drydock gives you a workspace for a bug: a container with the project and its tests, without a network. " +
	"Call bugs, then open. Look around with run and read, mend the source with edit and write, and call submit to have it judged. " +
	"Only submit keeps anything."

// Serve answers one client until it leaves or ctx ends, and then closes its workspaces.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	work, stop := context.WithCancel(ctx)
	s := &server{Options: opts, work: work}
	protocol := mcp.NewServer(&mcp.Implementation{Name: "drydock", Version: opts.Version}, &mcp.ServerOptions{Instructions: instructions})
	s.addTools(protocol)
	// A command or a build that is under way must not keep the server once the client has left.
	err := protocol.Run(ctx, &mcp.IOTransport{Reader: leaving{in, stop}, Writer: unclosed{out}})
	if work.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	return errors.Join(err, s.seats.closeAll())
}

// leaving calls left when its input ends.
type leaving struct {
	io.Reader
	left func()
}

func (l leaving) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if err != nil {
		l.left()
	}
	return n, err
}

func (leaving) Close() error { return nil }

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

type server struct {
	Options
	// work ends when the client leaves.
	work  context.Context
	seats seats
}

// arguments are those of any tool. Each tool's schema says which it takes.
type arguments struct {
	judge.Action
	Bug       string `json:"bug"`
	Match     string `json:"match"`
	Workspace string `json:"workspace"`
}

type handler func(ctx context.Context, a arguments) (text string, err error)

func (s *server) addTools(protocol *mcp.Server) {
	add := func(t agents.Tool, handle handler) {
		isLook := t.Name == "bugs" || t.Name == judge.ToolRead || t.Name == judge.ToolDiff
		described := &mcp.Tool{Name: t.Name, Description: t.About, InputSchema: t.Schema(), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: isLook, OpenWorldHint: new(false)}}
		mcp.AddTool(protocol, described, func(ctx context.Context, _ *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, any, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(s.work, cancel)()
			a.Tool = t.Name
			text, err := handle(ctx, a)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	add(agents.Tool{Name: "bugs", About: "List the bugs that can be opened.", Parameters: []agents.Parameter{
		{Name: "match", Type: "string", About: "List only those with this text in their line", Optional: true},
	}}, s.bugs)
	add(agents.Tool{Name: "open", About: "Open a new workspace for a bug, and describe the bug. The first time, its image may take minutes to build.", Parameters: []agents.Parameter{
		{Name: "bug", Type: "string", About: "Its ID, as bugs lists it"},
	}}, s.open)
	workspace := agents.Parameter{Name: "workspace", Type: "string", About: "Its name, as open gave it; by default the one opened last", Optional: true}
	for _, t := range agents.WorkbenchTools() {
		t.Parameters = append(t.Parameters, workspace)
		add(t, s.act)
	}
	add(agents.Tool{Name: "close", About: "Remove a workspace, with all that was not submitted.", Parameters: []agents.Parameter{workspace}},
		func(_ context.Context, a arguments) (string, error) {
			return "The workspace is closed.", s.seats.close(a.Workspace)
		})
}

const maxListed = 200

func (s *server) bugs(_ context.Context, a arguments) (string, error) {
	var lines []string
	for _, bug := range s.Bugs {
		title, _, _ := strings.Cut(strings.TrimLeft(bug.Report, "# \r\n"), "\n")
		if line := fmt.Sprintf("%s\t%s\t%s", bug.ID, bug.Language, clean.Line(title, 100)); strings.Contains(strings.ToLower(line), strings.ToLower(a.Match)) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return "No bug matches.", nil
	}
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more; give match to see them", len(lines)-maxListed))
	}
	return strings.Join(lines, "\n"), nil
}

// find takes an ID, with or without its dataset.
func (s *server) find(id string) (*bench.Bug, error) {
	var found []*bench.Bug
	for _, bug := range s.Bugs {
		if bug.ID == id {
			return bug, nil
		}
		if _, short, _ := strings.Cut(bug.ID, ":"); short == id {
			found = append(found, bug)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("this server has no bug %q; call bugs for those that it has", clean.Line(id, 100))
	}
	return found[0], nil
}

func (s *server) open(ctx context.Context, a arguments) (string, error) {
	bug, err := s.find(a.Bug)
	if err != nil {
		return "", err
	}
	opened, err := s.seats.open(s.Workspaces, func() (*campaign.Seat, error) {
		// A build goes on when the client stops waiting for it, so that its next try is quick.
		seat, err := s.Desk.Open(s.work, bug)
		if err == nil && ctx.Err() != nil {
			return nil, errors.Join(ctx.Err(), seat.Close())
		}
		return seat, err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("The workspace %s is open for %s.\n%s", opened.name, bug.ID, describe(opened.Task)), nil
}

const reportBytes, failureBytes = 30000, 3000

func describe(t agents.Task) string {
	text := "The project is in /work, and the command `drydock-test TEST...` runs tests as the judge does. "
	if t.Blind {
		text += "No test there shows the bug. Hidden ones will grade the first patch that you submit which breaks no other, so check your work first."
	} else {
		text += "Without names it runs the failing ones, and with --all the whole suite."
	}
	if t.Report != "" {
		text += "\n\n# Bug report\n\n" + clean.Cut(clean.Text(strings.TrimSpace(t.Report)), reportBytes)
	}
	for _, f := range t.Distinct(t.Failures) {
		text += "\n\n# Failing test: " + f.Test + "\n\n" + clean.Cut(strings.TrimSpace(f.Message+"\n"+f.Trace), failureBytes)
	}
	return text
}

func (s *server) act(ctx context.Context, a arguments) (string, error) {
	seat, done, err := s.seats.take(a.Workspace)
	if err != nil {
		return "", err
	}
	defer done()
	if a.Tool == agents.ToolSubmit {
		submitted, err := seat.Submit(ctx)
		if err == nil && submitted.Outcome == "" {
			err = errors.New(submitted.Text)
		}
		return submitted.Text, err
	}
	o, err := seat.Do(ctx, a.Action)
	switch {
	case err != nil:
		return "", err
	case o.Refused:
		return "", errors.New(o.Text)
	case o.String() == "" && a.Tool == judge.ToolDiff:
		return "Nothing has changed.", nil
	}
	return o.String(), nil
}
