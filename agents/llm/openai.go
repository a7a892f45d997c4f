package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"drydock/internal/clean"
)

// compatible is one model on a server with OpenAI's API for chat completions.
type compatible struct {
	Target
	address *url.URL
	key     Secret
	opts    Options
	queue   chan struct{}
	info    Info
	// silent is set if the server may cut a long prompt rather than refuse it.
	silent bool

	mu sync.Mutex
	// refused lists the parameters that the model does not take. It grows as the server says so.
	refused []string
}

// reasoning matches OpenAI's models that take neither a temperature nor max_tokens.
var reasoning = regexp.MustCompile(`^(gpt-([5-9]|\d\d)|o\d)([-.]|$)`)

// listed is an entry of a server's list of models. Each kind of server has its own name
// for the window.
type listed struct {
	ID         string   `json:"id"`
	OwnedBy    string   `json:"owned_by"`
	Context    int      `json:"context_length"`
	MaxLen     int      `json:"max_model_len"`
	Parameters []string `json:"supported_parameters"`
}

func openCompatible(ctx context.Context, name string, t Target, opts Options) (Model, error) {
	address, err := t.base()
	if err != nil {
		return nil, err
	}
	m := &compatible{Target: t, address: address, key: opts.Keys[t.KeyVariable], opts: opts, queue: queueFor(address.String(), max(t.Parallel, 1))}
	m.info = Info{Name: name, Model: t.Model, Server: address.String(), Window: opts.NumCtx, Think: opts.Think}
	switch {
	case t.KeyVariable != "" && !m.key.IsSet():
		return nil, fmt.Errorf("%w: the server %s needs a key; set %s in the environment, or in a .env outside the bug's tree", ErrRefused, t.Server, t.KeyVariable)
	case strings.ContainsFunc(m.key.reveal(), func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII-1 }):
		return nil, fmt.Errorf("%w: %s holds a blank or a character that no key has; copy the key again", ErrRefused, t.KeyVariable)
	case m.key.IsSet() && address.Scheme == "http" && !isLoopback(address.Hostname()):
		m.note("the key goes to %s unencrypted; prefer an https address", address.Host)
	}
	entry, err := m.find(ctx)
	if err != nil {
		return nil, err
	}
	m.settle(entry)
	return m, nil
}

func (m *compatible) Info() Info { return m.info.clone() }

func (m *compatible) note(format string, args ...any) {
	m.info.Notes = append(m.info.Notes, fmt.Sprintf(format, args...))
}

// find checks the key, and looks the model up. It spends no tokens.
func (m *compatible) find(ctx context.Context) (listed, error) {
	get := func(path string, v any) error {
		return retry(ctx, m.opts.Backoff, busy, func() error {
			ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
			defer cancel()
			return m.call(ctx, path, nil, v)
		})
	}
	if m.API == OpenRouterAPI { // Its list of models is open to anyone.
		if err := get("key", &struct{}{}); err != nil && status(err) != http.StatusNotFound {
			return listed{}, m.explainLookup(ctx, err)
		}
	}
	var list struct{ Data []listed }
	// A key may be allowed to chat and not to list.
	switch err := get("models", &list); {
	case status(err) == http.StatusNotFound || status(err) == http.StatusMethodNotAllowed || status(err) == http.StatusForbidden:
		m.note("%s/models gives %s, so neither the address, the key nor the model's name could be checked", m.address, describe(err))
		return listed{}, nil
	case err != nil:
		return listed{}, m.explainLookup(ctx, err)
	}
	wanted := []string{m.Model, tagged(m.Model)}
	if stem, _, varied := strings.Cut(m.Model, ":"); varied && m.API == OpenRouterAPI {
		wanted = append(wanted, stem) // A variant such as ":nitro" is not listed.
	}
	var names []string
	for _, id := range wanted {
		if i := slices.IndexFunc(list.Data, func(l listed) bool { return strings.EqualFold(l.ID, id) }); i >= 0 {
			return list.Data[i], nil
		}
	}
	for _, l := range list.Data {
		names = append(names, clean.Line(l.ID, 200))
	}
	if len(list.Data) == 1 && list.Data[0].OwnedBy == "llamacpp" {
		m.note("the server has one model, %s, and answers with it whatever the name", names[0])
		m.info.Model = names[0]
		return list.Data[0], nil
	}
	if len(names) > 5 {
		names = near(m.Model, names)
	}
	hint := "see " + m.address.JoinPath("models").String()
	if len(names) > 0 {
		hint = "it has " + strings.Join(names, ", ")
	}
	return listed{}, fmt.Errorf("%w: %s (%s) lists no %q; %s", ErrNoModel, m.Server, m.address, m.Model, hint)
}

// settle fits the options to what the server says of the model.
func (m *compatible) settle(entry listed) {
	if window := cmp.Or(entry.Context, entry.MaxLen); window > 0 && window < m.info.Window {
		m.note("the window is %d tokens, the model's own length, and not %d", window, m.info.Window)
		m.info.Window = window
	}
	m.info.MaxTokens = min(m.opts.MaxTokens, m.info.Window)
	// Ollama gives the namespace of a model as its owner.
	if m.silent = entry.OwnedBy == "library" || m.address.Port() == "11434"; m.silent {
		m.note("Ollama's /v1 cannot set the window, and cuts longer prompts without notice; prefer its own API, by the model's bare name")
	}
	// Ollama ignores max_completion_tokens, and OpenAI's newer models refuse max_tokens.
	m.refused = []string{"max_completion_tokens"}
	if reasoning.MatchString(path.Base(m.Model)) && !strings.Contains(m.Model, "-chat") {
		m.refused = append(m.refused, "temperature", "top_p")
		if m.API != OpenRouterAPI {
			m.refused[0] = "max_tokens"
		}
	}
	if len(entry.Parameters) > 0 {
		for _, name := range optional {
			if !slices.Contains(entry.Parameters, name) && !strings.HasPrefix(name, "max_") {
				m.refused = append(m.refused, name)
			}
		}
	}
	m.info.Tools = slices.Contains(entry.Parameters, "tools")
	if m.Tools != nil {
		m.info.Tools = *m.Tools
	}
	if m.info.FixedTemperature = slices.Contains(m.refused, "temperature"); m.info.FixedTemperature {
		m.note("the model takes no temperature, so none is applied")
	}
	if m.API == OpenRouterAPI && len(m.Providers) == 0 {
		m.note("OpenRouter chooses the provider, which each reply records; pin one with providers in [servers.%s]", m.Server)
	}
	if m.opts.Think && !slices.Contains(entry.Parameters, "reasoning") {
		m.note("whether the model thinks is up to the server")
	}
	m.info.Options = map[string]any{
		"temperature": m.opts.Temperature, "top_p": topP, "max_tokens": m.info.MaxTokens, "max_completion_tokens": m.info.MaxTokens,
	}
	if m.API == OpenRouterAPI {
		routing := map[string]any{"allow_fallbacks": false, "require_parameters": true}
		if len(m.Providers) > 0 {
			routing["order"] = m.Providers
		}
		m.info.Options["provider"] = routing
		if m.opts.Think && slices.Contains(entry.Parameters, "reasoning") {
			m.info.Options["reasoning"] = map[string]any{"enabled": true}
		}
	}
	for _, name := range m.refused {
		delete(m.info.Options, name)
	}
}

// client follows no redirect, as that would take the key somewhere that the user did not name.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// call gets path, or posts body to it, and decodes the answer into v. The key is taken
// out of all that comes back before anything else sees it.
func (m *compatible) call(ctx context.Context, path string, body, v any) error {
	method, sent := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if sent, err = json.Marshal(body); err != nil {
			return fmt.Errorf("%w: %w", ErrBadRequest, err)
		}
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, m.address.JoinPath(path).String(), bytes.NewReader(sent))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if m.key.IsSet() {
		req.Header.Set("Authorization", "Bearer "+m.key.reveal())
	}
	resp, err := client.Do(req)
	if err != nil {
		if m.key.Hide(err.Error()) != err.Error() {
			return errors.New(m.key.Hide(err.Error()))
		}
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxBodyBytes))
	data = m.withoutKey(data)
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		return newStatusError(resp, data)
	case resp.StatusCode >= http.StatusMultipleChoices:
		return &statusError{code: resp.StatusCode, message: "a redirect to " + m.key.Hide(resp.Header.Get("Location")) + ", which is not followed"}
	case err != nil:
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("the answer is not this API's: %q", clean.Line(string(data), 80))
	}
	return nil
}

// withoutKey also finds a key that JSON's escapes disguise, by writing the JSON anew.
func (m *compatible) withoutKey(data []byte) []byte {
	var plain any
	if m.key.IsSet() && bytes.Contains(data, []byte(`\`)) && json.Unmarshal(data, &plain) == nil {
		var b bytes.Buffer
		e := json.NewEncoder(&b)
		e.SetEscapeHTML(false)
		if e.Encode(plain) == nil {
			data = b.Bytes()
		}
	}
	return []byte(m.key.Hide(string(data)))
}

func (m *compatible) explainLookup(ctx context.Context, err error) error {
	if ctx.Err() == nil && status(err) != http.StatusUnauthorized && status(err) != http.StatusPaymentRequired {
		return m.absent(err)
	}
	return m.explain(ctx, err)
}

func (m *compatible) absent(cause error) error {
	return noServer{fmt.Errorf("the server %s does not answer at %s (%s): start it, or correct url in [servers.%[1]s]", m.Server, m.address, describe(cause))}
}

// noServer is an ErrNoServer in words of its own.
type noServer struct{ error }

func (noServer) Is(target error) bool { return target == ErrNoServer }

// explain adds the next step to the error of the last try.
func (m *compatible) explain(ctx context.Context, err error) error {
	op, _ := errors.AsType[*net.OpError](err)
	switch code := status(err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrPromptTooLong) || errors.Is(err, ErrBadRequest):
		return err
	case errors.Is(err, ErrTimeout):
		return timedOut(m.info.Name, m.opts.Timeout)
	case op != nil && op.Op == "dial":
		return m.absent(err)
	case code == http.StatusUnauthorized && m.KeyVariable == "":
		return fmt.Errorf("%w: %s wants a key (HTTP 401); name its variable as key_variable in [servers.%[2]s]", ErrRefused, m.Server)
	case code == http.StatusUnauthorized: // Its message is left out, as some servers quote a part of the key.
		return fmt.Errorf("%w: %s does not accept the key in %s (HTTP 401); check that it is whole and still valid", ErrRefused, m.Server, m.KeyVariable)
	case outOfCredit(err):
		return fmt.Errorf("%w: the account at %s has no credit left (%s); add some", ErrRefused, m.Server, describe(err))
	case code == http.StatusNotFound:
		return fmt.Errorf("%w: %s (%s) has no %s that takes this request (%s); check the name and [servers.%[2]s]", ErrNoModel, m.Server, m.address, m.Model, describe(err))
	case transient(err):
		return fmt.Errorf("model %s failed %d times (%s): try again later", m.info.Name, tries, describe(err))
	}
	return fmt.Errorf("model %s refused the request (%s)", m.info.Name, describe(err))
}
