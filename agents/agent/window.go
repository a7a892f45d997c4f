package agent

import (
	"cmp"
	"iter"
	"slices"

	"drydock/agents/llm"
	"drydock/agents/prompt"
	"drydock/internal/clean"
)

// bytesPerToken is low, as it is for code.
const bytesPerToken = 3

func (r *repair) windowTokens() int { return cmp.Or(r.Info.Window, llm.DefaultNumCtx) }

// replyTokens is the room that a reply gets.
func (r *repair) replyTokens() int { return min(r.windowTokens()/8, 2048) }

// answerBytes bounds one tool's answer.
func (r *repair) answerBytes() int { return min(r.windowTokens()*bytesPerToken/5, 16<<10) }

const sayHidden = "[This old output is hidden. Call the tool again if you need it.]"

// maxHidden is how many old messages may be shown without their outputs, before they too are taken to be in the way.
const maxHidden = 40

// window says how much of a conversation is no longer shown. It moves only when the conversation does
// not fit, and then far, so that a server can reuse its work on the prompt for many turns.
type window struct {
	// The outputs among the first hidden messages are replaced, and the first dropped are left out.
	hidden, dropped int
}

// versions yields the conversation as it was last shown, and then ever shorter. The window stays as
// the last version that is taken has it.
func (w *window) versions(opening, turns []llm.Message) iter.Seq2[prompt.Version, error] {
	latest := max(len(turns)-sinceLastReply(turns)-1, 0)
	return func(yield func(prompt.Version, error) bool) {
		for yield(w.show(opening, turns), nil) {
			switch {
			case w.hidden-w.dropped > maxHidden:
				w.dropped = halfway(turns, w.dropped, w.hidden)
				w.hidden = halfway(turns, w.hidden, latest)
			case w.hidden < latest:
				w.hidden = halfway(turns, w.hidden, latest)
			case w.dropped < latest:
				w.dropped = halfway(turns, w.dropped, latest)
			default:
				short := w.show(opening, turns)
				for i := len(opening); i < len(short.Messages); i++ {
					short.Messages[i].Content = clean.Cut(short.Messages[i].Content, 500)
				}
				yield(short, nil)
				return
			}
		}
	}
}

func (w *window) show(opening, turns []llm.Message) prompt.Version {
	messages := slices.Clone(opening)
	for i := w.dropped; i < len(turns); i++ {
		m := turns[i]
		if i < w.hidden && m.Role != llm.Assistant && len(m.Content) > 2*len(sayHidden) {
			m.Content = sayHidden
		}
		messages = append(messages, m)
	}
	return prompt.Version{Messages: messages}
}

// halfway returns the place of a reply that is at least halfway from one reply to a later one.
func halfway(turns []llm.Message, from, to int) int {
	at := (from + to + 1) / 2
	for turns[at].Role != llm.Assistant {
		at++
	}
	return at
}

// sinceLastReply counts the messages that answer the model's last reply.
func sinceLastReply(turns []llm.Message) (n int) {
	for _, m := range slices.Backward(turns) {
		if m.Role == llm.Assistant {
			break
		}
		n++
	}
	return n
}
