package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/ollama/ollama/api"
)

// authorized answers a request that lacks Config.Key as OpenAI does: by quoting what it was sent.
func (s *Server) authorized(w http.ResponseWriter, r *http.Request) bool {
	got := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if s.config.Key != "" && got != s.config.Key {
		w.WriteHeader(http.StatusUnauthorized)
		send(w, object{"error": object{"message": "Incorrect API key provided: " + got}})
		return false
	}
	return true
}

func (s *Server) listModels(w http.ResponseWriter, r *http.Request) {
	if !s.authorized(w, r) {
		return
	}
	models := []object{}
	for _, m := range s.config.Models {
		models = append(models, object{"id": m.Name, "owned_by": m.Owner, "context_length": m.Window, "supported_parameters": m.Parameters})
	}
	send(w, object{"data": models})
}

func (s *Server) completions(w http.ResponseWriter, r *http.Request) {
	if !s.authorized(w, r) {
		return
	}
	var body struct {
		Model    string
		Seed     float64
		Messages []struct{ Role, Content string }
	}
	var req Request
	data, _ := io.ReadAll(r.Body) // A body that is cut short does not parse.
	if err := cmp.Or(json.Unmarshal(data, &body), json.Unmarshal(data, &req.Body)); err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	req.Model, req.Options = body.Model, object{"seed": body.Seed}
	for _, m := range body.Messages {
		req.Messages = append(req.Messages, api.Message{Role: m.Role, Content: m.Content})
	}
	reply, ok := s.answer(w, r, req)
	switch {
	case !ok:
	case reply.Drop:
		panic(http.ErrAbortHandler)
	case reply.Body != "":
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Body)
	case reply.Status != 0 || reply.Error != "":
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		send(w, object{"error": object{"message": reply.Error}})
	default:
		send(w, completion(req, reply))
	}
}

func completion(req Request, reply Reply) object {
	var calls []object
	for i, c := range reply.ToolCalls {
		calls = append(calls, object{"id": fmt.Sprint("call_", i), "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
	}
	choice := object{"message": object{"role": "assistant", "content": reply.Text, "reasoning": reply.Thinking, "tool_calls": calls}}
	if !reply.Unfinished {
		choice["finish_reason"] = cmp.Or(reply.DoneReason, "stop")
	}
	return object{"model": req.Model, "choices": []object{choice}, "usage": object{
		"prompt_tokens":     cmp.Or(reply.PromptTokens, len(req.Prompt())/4+1),
		"completion_tokens": cmp.Or(reply.ReplyTokens, len(strings.SplitAfter(reply.Text, " "))),
	}}
}
