package agents

import (
	"encoding/json"
	"fmt"

	"drydock/internal/store"
	"drydock/sandbox/judge"
)

const recordVersion = 1

// record is a stored answer with the question that it answers.
type record[Q, A any] struct {
	Version  int `json:"version"`
	Question Q   `json:"request"`
	Answer   A   `json:"response"`
}

// slot is the place in Memory for the answer to one question.
type slot[Q, A any] struct {
	record[Q, A]
	memory Memory
	key    string
	found  bool
	// displaced is set if the usual key holds the answer to another question. That
	// answer is kept, and this one goes beside it.
	displaced bool
	// approximate is set if a replay took that other answer, for want of a better.
	approximate bool
}

func recall[A, Q any](setup Setup, key string, question Q) (*slot[Q, A], error) {
	m := setup.Memory
	s := &slot[Q, A]{record: record[Q, A]{Version: recordVersion, Question: question}, memory: m, key: key}
	if m == nil {
		return s, nil
	}
	wanted, err := digest(question)
	if err != nil {
		return nil, fmt.Errorf("look up %s: %w", key, err)
	}
	var other A
	for _, s.key = range []string{key, key + "-" + wanted[:16]} {
		var stored record[Q, A]
		found, err := m.Load(s.key, &stored)
		held, _ := digest(stored.Question) // What was read from JSON can be written as JSON.
		switch {
		case err != nil:
			return nil, fmt.Errorf("read stored %s: %w", s.key, err)
		case !found && s.displaced && setup.Replay:
			s.key, s.Answer, s.found, s.approximate = key, other, true, true
			return s, nil
		case !found:
			return s, nil
		case stored.Version != recordVersion:
			return nil, fmt.Errorf("stored %s has format %d, not %d: resume with the Drydock that wrote it, or start a new run",
				s.key, stored.Version, recordVersion)
		case held == wanted:
			s.Answer, s.found = stored.Answer, true
			return s, nil
		}
		other, s.displaced = stored.Answer, true
	}
	return s, nil
}

func (s *slot[Q, A]) save(answer A) (err error) {
	if s.Answer, err = readBack[A](answer); err != nil {
		return fmt.Errorf("store %s: %w", s.key, err)
	}
	if s.memory == nil {
		return nil
	}
	if err := s.memory.Save(s.key, s.record); err != nil {
		return fmt.Errorf("store %s: %w", s.key, err)
	}
	return nil
}

// verdictSlot holds the verdict on a diff. The diff is known by its digest, since
// it need not be UTF-8 and JSON would change it.
type verdictSlot = slot[string, judge.Verdict]

// recallVerdict never takes another diff's verdict, not even in a replay.
func (s Setup) recallVerdict(c Candidate) (*verdictSlot, error) {
	s.Replay = false
	return recall[judge.Verdict](s, s.key("verdict", c.Stage, c.Attempt), store.Key([]byte(c.Diff)))
}

func (s Setup) key(kind, step string, attempt int) string {
	return fmt.Sprintf("%s-%s-%04d", kind, s.scoped(step), attempt)
}

func (s Setup) scoped(step string) string {
	if s.Scope == "" {
		return step
	}
	return s.Scope + "-" + step
}

// Remember returns the answer that Memory holds to the question under key, or else has
// it worked out and keeps it. Whatever a prompt or a choice depends on, and might come
// out otherwise a second time, goes through here: a resumed or replayed run then takes
// the same path. The answer is returned as it is read back from JSON. The key must be
// safe in a file name, and is not scoped.
func Remember[A any](s Setup, key string, question any, work func() (A, error)) (A, error) {
	var none A
	slot, err := recall[A](s, key, question)
	if err != nil {
		return none, err
	}
	if slot.found {
		return slot.Answer, nil
	}
	answer, err := work()
	if err == nil {
		err = slot.save(answer)
	}
	if err != nil {
		return none, err
	}
	return slot.Answer, nil
}

// readBack returns v as it would be read from Memory. JSON changes text that is not UTF-8.
func readBack[T any](v any) (back T, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	return back, err
}

// digest is the same for a question and for what is read back from its stored form.
func digest(question any) (string, error) {
	plain, err := readBack[any](question)
	return store.Key(plain), err
}
