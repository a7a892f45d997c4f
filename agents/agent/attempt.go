package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"drydock/agents"
	"drydock/agents/internal/tooluse"
	"drydock/agents/llm"
	"drydock/internal/clean"
	"drydock/internal/store"
	"drydock/sandbox/judge"
)

const (
	// patience is how many turns in a row may bring nothing new.
	patience = 4
	// callsPerTurn bounds the calls that are answered of one reply.
	callsPerTurn = 8
	// lastTurns is how many turns before its end the agent is told to finish.
	lastTurns = 3
)

// What the agent is told besides the answers of its tools.
const (
	sayNudge    = "That reply calls no tool, so nothing has happened. Call one. If the bug is mended, call submit."
	sayCutOff   = "That reply was cut off, so nothing has happened. Keep it short: edit a few lines at a time."
	sayRepeated = "\n[You have done this before, with the same result. Try something else.]"
	sayHurry    = "\n[Turns left: %d. Finish your edit, and submit.]"
)

// attempt is one conversation in one workspace.
type attempt struct {
	*repair
	number int
	bench  *agents.Workbench
	talk   tooluse.Conversation
	window window
	turns  int
	// cost is what has been spent since the last candidate.
	cost agents.Candidate
	// last is its latest candidate.
	last agents.Candidate
	// seen has a key for each call and its answer, in each state of the tree.
	seen map[string]bool
	// rewritten holds the files as rewriting last had them.
	rewritten map[string][]byte
	// ending says why the attempt is over, once it is.
	ending string
}

func (r *repair) attempt(ctx context.Context, number int) error {
	if err := r.Spent(); err != nil {
		return err
	}
	bench, err := r.Workbench(fmt.Sprint(stage, "-", number))
	if err != nil {
		return err
	}
	defer bench.Close()
	a := &attempt{repair: r, number: number, bench: bench, seen: map[string]bool{}, rewritten: map[string][]byte{}}
	a.talk = tooluse.Conversation{Patience: patience, MaxCalls: callsPerTurn, MaxSaid: r.answerBytes()}
	stuck, err := a.talk.Run(ctx, a)
	switch {
	case errors.Is(err, agents.ErrBudget):
		a.ending = "the budget is spent"
	case err != nil:
		return err
	case stuck:
		a.ending = fmt.Sprintf("it is stuck: %d turns in a row brought nothing new", patience)
	}
	r.Record(ctx, agents.Step{Stage: stage, Kind: "end", Summary: fmt.Sprintf("attempt %d ends, as %s", number, cmp.Or(a.ending, "its turns are used up"))})
	// Whatever is in hand is judged, unless it has been.
	_, fault := a.submit(ctx)
	r.finals = append(r.finals, a.last)
	return cmp.Or(fault, err)
}

func (a *attempt) GoesOn() bool { return a.ending == "" && a.turns < a.Turns }

func (a *attempt) Ask(ctx context.Context) (agents.Fitted, error) {
	a.turns++
	a.Tell("attempt %d, turn %d: asking the model", a.number, a.turns)
	req := llm.Request{Reserve: a.replyTokens(), Fresh: sinceLastReply(a.talk.Turns)}
	if a.isNative {
		req.Tools = nativeTools()
	}
	replies, err := a.AskAllToFit(ctx, agents.Fitting{
		Question: agents.Question{Step: fmt.Sprint(stage, "-", a.number), Attempt: a.turns, Request: req},
		Versions: a.window.versions(a.opening.Messages, a.talk.Turns),
	})
	if err != nil {
		return agents.Fitted{}, err
	}
	reply := replies[0]
	a.cost.PromptTokens += reply.PromptTokens
	a.cost.ReplyTokens += reply.ReplyTokens
	a.cost.Seconds += reply.Seconds
	return reply, nil
}

func (a *attempt) Read(ctx context.Context, reply agents.Fitted) (calls []tooluse.Call, ends bool) {
	if reply.TooLong != "" {
		a.ending = reply.Candidate().Detail
		return nil, true
	}
	if calls = callsIn(reply.Reply); len(calls) == 0 && !a.isNative {
		calls = a.rewriting(reply.Exchange)
	}
	if len(calls) > 0 {
		return calls, false
	}
	if a.talk.Nudge = sayNudge; reply.CutOff != "" {
		a.talk.Nudge = sayCutOff
	}
	summary := "the reply calls no tool: " + cmp.Or(reply.CutOff, clean.Line(reply.Text, 120), "it is empty")
	a.Record(ctx, agents.Step{Stage: stage, Kind: "no_call", Summary: summary, Exchange: reply.Key})
	return nil, false
}

func (a *attempt) Answer(ctx context.Context, reply agents.Fitted, c tooluse.Call) (answer tooluse.Answer, err error) {
	if a.ending != "" {
		return tooluse.Answer{Title: c.Tool, Text: "The attempt is over."}, nil
	}
	state := a.bench.State()
	step, answer, err := a.use(ctx, c)
	if err != nil {
		return answer, err
	}
	step.Exchange = reply.Key
	a.Record(ctx, step)
	key := store.Key(state, c.Tool, c.Arguments, agents.Scrub(answer.Text))
	answer.Title, answer.Text = clean.Line(c.Tool, 40), clean.Cut(cmp.Or(answer.Text, "(nothing)"), a.answerBytes())
	if a.seen[key] {
		answer.Fruitful, answer.Text = false, answer.Text+sayRepeated
	}
	a.seen[key] = true
	if left := a.Turns - a.turns; left <= lastTurns {
		answer.Text += fmt.Sprintf(sayHurry, left)
	}
	return answer, nil
}

// use carries out a call, and returns it as a step of the bug's story too.
func (a *attempt) use(ctx context.Context, c tooluse.Call) (agents.Step, tooluse.Answer, error) {
	name, _ := toolNamed(c.Tool)
	use := agents.ToolUse{Tool: cmp.Or(name, clean.Line(c.Tool, 40))}
	if _, isLookup := tooluse.IndexToolNamed(name); isLookup {
		index, err := a.Index(ctx)
		if err != nil {
			return agents.Step{}, tooluse.Answer{}, err
		}
		found, isSound := tooluse.LookUp(index, name, c.Text())
		use.Arguments, use.Answer = map[string]any{"name": c.Text()}, found.Text
		return use.Step(stage, c.Text()), tooluse.Answer{Text: found.Text, Fruitful: isSound}, nil
	}
	action, mistake := actionOf(c)
	switch {
	case mistake != "":
		use.Arguments, use.Answer = c.Object(), mistake
		return use.Step(stage, ""), tooluse.Answer{Text: mistake}, nil
	case name == agents.ToolSubmit:
		s, err := a.submit(ctx)
		if use.Answer = s.Text; s.Plausible() {
			a.ending = "its patch passes the tests"
		} else if s.Again {
			a.ending = "it has submitted the same patch again"
		}
		return use.Step(stage, ""), tooluse.Answer{Text: s.Text, Fruitful: s.IsNew()}, err
	}
	if left := a.Left().Time; left >= 0 && name == judge.ToolRun {
		action.Seconds = min(cmp.Or(action.Seconds, judge.DefaultCommandSeconds), max(left.Seconds(), 1))
	}
	a.Tell("attempt %d, turn %d: %s", a.number, a.turns, name)
	o, err := a.bench.Do(ctx, action)
	return agents.StepOf(stage, action, o), tooluse.Answer{Text: o.String(), Fruitful: !o.Refused}, err
}

func (a *attempt) submit(ctx context.Context) (agents.Submitted, error) {
	c := a.cost
	c.Stage, c.Attempt, c.Omitted = stage, len(a.result.Candidates)+1, a.opening.Omitted
	c.Notes = []string{fmt.Sprintf("attempt %d, turn %d", a.number, a.turns)}
	a.Tell("attempt %d, turn %d: testing", a.number, a.turns)
	s, err := a.bench.Submit(ctx, c)
	if s.IsNew() {
		a.result.Add(s.Candidate)
		a.last, a.cost = s.Candidate, agents.Candidate{}
	}
	return s, err
}
