package external

import (
	"context"

	"drydock/agents"
	"drydock/sandbox/judge"
)

// workbench returns the program's one workspace, which opens when it is first needed.
func (v *service) workbench() (_ *agents.Workbench, err error) {
	if v.repaired() {
		return nil, errRepaired
	}
	if v.bench == nil {
		v.bench, err = v.Workbench(defaultStage)
	}
	return v.bench, err
}

func (v *service) closeWorkspace() {
	if v.bench != nil {
		_ = v.bench.Close() // What it leaves goes with the harness.
	}
}

// act carries out a request whose type is one of the workspace's tools.
func (v *service) act(ctx context.Context, r request) (object, error) {
	var q struct {
		staged
		judge.Action
		// New hides the action's, to tell a missing text from an empty one.
		New *string `json:"new"`
	}
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	stage, err := q.stage()
	if err != nil {
		return nil, err
	}
	if q.Tool = r.Type; q.New != nil {
		q.Action.New = *q.New
	} else if q.Tool == judge.ToolEdit {
		return nil, bad(`an edit needs "new"; give "" to delete the old text`)
	}
	// The commands of a reply that used up the tokens are still run.
	if left := v.Left(); left.Time == 0 || left.Patches == 0 {
		return nil, v.Spent()
	}
	bench, err := v.workbench()
	if err != nil {
		return nil, err
	}
	v.Tell("%s: %s", stage, q.Tool)
	o, err := bench.Do(ctx, q.Action)
	if err != nil {
		return nil, err
	}
	v.Record(ctx, agents.StepOf(stage, q.Action, o))
	return object{"text": o.Text, "exit": o.Exit, "refused": o.Refused}, nil
}

func (v *service) submit(ctx context.Context, r request) (object, error) {
	var q staged
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	stage, err := q.stage()
	if err != nil {
		return nil, err
	}
	bench, err := v.workbench()
	if err != nil {
		return nil, err
	}
	v.Tell("%s attempt %d: testing", stage, v.tried[stage]+1)
	s, err := bench.Submit(ctx, agents.Candidate{Stage: stage, Attempt: v.tried[stage] + 1})
	if err != nil {
		return nil, err
	}
	if s.IsNew() {
		v.tried[stage]++
		v.result.Add(s.Candidate)
	}
	v.Record(ctx, agents.ToolUse{Tool: agents.ToolSubmit, Answer: s.Text}.Step(stage, ""))
	answer := answerOf(s.Candidate)
	answer["text"] = s.Text
	return answer, nil
}
