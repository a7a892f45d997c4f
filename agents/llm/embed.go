package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"drydock/internal/store"
)

// Kind says what a text is embedded as. Many models want the two marked differently.
type Kind int

// The kinds of text.
const (
	Query Kind = iota
	Document
)

const (
	embedBatch = 32
	// embedWindow is the most that Ollama gives an embedding model, whatever it advertises.
	embedWindow = 2048
	// bytesPerToken is generous, so that the server does the exact cutting where it can.
	bytesPerToken = 4
	// leastBytes is the length below which a text's failure is not put down to its length.
	leastBytes = 64
)

const searchInstruction = "Represent this sentence for searching relevant passages: "

// prefixes are what the models' cards ask for and the server does not add, by Kind.
// The first row whose mark is in the model's name or family applies.
var prefixes = []struct {
	mark   string
	prefix [2]string
}{
	{"nomic-embed-text", [2]string{"search_query: ", "search_document: "}},
	{"mxbai-embed", [2]string{searchInstruction, ""}},
	{"arctic-embed2", [2]string{"query: ", ""}},
	{"arctic-embed", [2]string{searchInstruction, ""}},
	{"embeddinggemma", [2]string{"task: search result | query: ", "title: none | text: "}},
	{"nomic-bert", [2]string{"search_query: ", "search_document: "}},
}

// EmbedInfo describes an embedding model, for a run's record.
type EmbedInfo struct {
	Name           string `json:"name"`
	Digest         string `json:"digest"`
	Server         string `json:"server"`
	ServerVersion  string `json:"server_version"`
	QueryPrefix    string `json:"query_prefix"`
	DocumentPrefix string `json:"document_prefix"`
	// Window is how many tokens of a text are read.
	Window int `json:"window"`
}

// Embedder is an embedding model on an Ollama server. It is safe for concurrent use.
type Embedder struct {
	server *server
	opts   Options
	info   EmbedInfo
	cache  vectorCache
	// turn lets one batch at a time be embedded, so that bugs which share texts share the work.
	turn chan struct{}
	sent atomic.Int64
}

// OpenEmbedder checks that the Ollama server has an embedding model of that name.
// Vectors are kept under cacheDir, unless that is empty. Of the options, only those
// about the server apply. The error may be ErrNoServer or ErrNoModel.
func OpenEmbedder(ctx context.Context, name, cacheDir string, opts Options) (*Embedder, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	target, err := opts.Resolve(name)
	if err != nil {
		return nil, err
	}
	if target.API != OllamaAPI {
		return nil, fmt.Errorf("embedding model %q: embeddings come from Ollama, so give a name that `ollama list` shows", name)
	}
	name, opts = target.Model, opts.forOllama(target)
	s, show, err := findModel(ctx, name, opts)
	if err != nil {
		return nil, fmt.Errorf("embedding model %s: %w", name, err)
	}
	if len(show.Capabilities) > 0 && !slices.Contains(show.Capabilities, model.CapabilityEmbedding) {
		return nil, fmt.Errorf("model %q gives no embeddings: choose an embedding model, such as %s", name, DefaultEmbedModel)
	}
	family, trained := architecture(show)
	e := &Embedder{server: s, opts: opts, turn: make(chan struct{}, 1), info: EmbedInfo{
		Name: name, Digest: s.digests[strings.ToLower(tagged(name))], Server: s.Address, ServerVersion: s.Version,
		Window: min(cmp.Or(trained, embedWindow), embedWindow),
	}}
	for _, row := range prefixes {
		if strings.Contains(strings.ToLower(name+" "+family), row.mark) {
			e.info.QueryPrefix, e.info.DocumentPrefix = row.prefix[Query], row.prefix[Document]
			break
		}
	}
	if cacheDir != "" && e.info.Digest != "" {
		e.cache = vectorCache(filepath.Join(cacheDir, "embeddings", store.Key(e.info.Digest, e.info.Window)[:32]))
	}
	return e, nil
}

// Info describes the model.
func (e *Embedder) Info() EmbedInfo { return e.info }

// Sent counts the texts that the server has embedded, as opposed to the cache.
func (e *Embedder) Sent() int { return int(e.sent.Load()) }

// Embed returns a vector of length 1 for each text, so that Cosine is their product.
// A long text counts by its start. A blank one gets no vector, and is like nothing.
// Equal texts share a vector, which must not be changed.
func (e *Embedder) Embed(ctx context.Context, kind Kind, texts []string) ([][]float32, error) {
	prefix := e.info.DocumentPrefix
	if kind == Query {
		prefix = e.info.QueryPrefix
	}
	inputs := make([]string, len(texts))
	known := map[string][]float32{"": nil}
	var missing []string
	for i, text := range texts {
		if strings.TrimSpace(text) != "" {
			inputs[i] = startOf(prefix+strings.ToValidUTF8(text, "\uFFFD"), e.info.Window*bytesPerToken)
		}
		if _, seen := known[inputs[i]]; seen {
			continue
		}
		if known[inputs[i]] = e.cache.load(inputs[i]); known[inputs[i]] == nil {
			missing = append(missing, inputs[i])
		}
	}
	for batch := range slices.Chunk(missing, embedBatch) {
		if err := e.fill(ctx, known, batch); err != nil {
			return nil, err
		}
	}
	vectors := make([][]float32, len(texts))
	for i, input := range inputs {
		vectors[i] = known[input]
	}
	return vectors, nil
}

// fill embeds those of a batch that nobody else has embedded in the meantime.
func (e *Embedder) fill(ctx context.Context, known map[string][]float32, batch []string) error {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	batch = slices.DeleteFunc(batch, func(input string) bool {
		known[input] = e.cache.load(input)
		return known[input] != nil
	})
	if len(batch) == 0 {
		return nil
	}
	vectors, err := e.split(ctx, batch)
	if err != nil {
		return e.server.explain(ctx, e.info.Name, e.opts.Timeout, err)
	}
	e.sent.Add(int64(len(batch)))
	for i, input := range batch {
		known[input] = vectors[i]
		if err := e.cache.save(input, vectors[i]); err != nil {
			return store.Explain(fmt.Errorf("keep an embedding: %w", err))
		}
	}
	return nil
}

// split embeds a batch. One bad text fails all of it, so a failed batch is halved,
// and so is a text that fails alone: some releases refuse a long one rather than cut it.
func (e *Embedder) split(ctx context.Context, batch []string) ([][]float32, error) {
	divisible := len(batch) > 1 || len(batch[0]) > leastBytes
	var vectors [][]float32
	err := withRetries(ctx, e.opts.Backoff, func(err error) bool { return transient(err) && (!divisible || !ofInput(err)) }, func() (err error) {
		vectors, err = e.send(ctx, batch)
		return err
	})
	switch {
	case err == nil || !divisible || ctx.Err() != nil:
		return vectors, err
	case len(batch) > 1 && (ofInput(err) || errors.Is(err, ErrTimeout)):
		first, err := e.split(ctx, batch[:len(batch)/2])
		if err != nil {
			return nil, err
		}
		rest, err := e.split(ctx, batch[len(batch)/2:])
		return append(first, rest...), err
	case ofInput(err):
		// A passing fault of the server must not put a shortened text's vector in the cache.
		if vectors, err = e.send(ctx, batch); !ofInput(err) {
			return vectors, err
		}
		e.opts.Log.Warn("a text is embedded by its first half", "model", e.info.Name, "bytes", len(batch[0]), "error", describe(err))
		return e.split(ctx, []string{startOf(batch[0], len(batch[0])/2)})
	}
	return nil, err
}

// ofInput reports whether a text of the batch may be what the server failed on.
func ofInput(err error) bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusInternalServerError}, status(err))
}

func (e *Embedder) send(ctx context.Context, batch []string) ([][]float32, error) {
	ctx, cancel := limit(ctx, e.opts.Timeout, 0)
	defer cancel()
	resp, err := e.server.client.Embed(ctx, &api.EmbedRequest{
		Model: e.info.Name, Input: batch, Truncate: new(true), KeepAlive: &api.Duration{Duration: keepAlive},
		Options: map[string]any{"num_ctx": e.info.Window},
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case len(resp.Embeddings) != len(batch):
		return nil, fmt.Errorf("%d vectors came for %d texts", len(resp.Embeddings), len(batch))
	}
	for _, v := range resp.Embeddings {
		length := math.Sqrt(Cosine(v, v))
		if len(v) != len(resp.Embeddings[0]) || length == 0 || math.IsInf(length, 0) {
			return nil, errors.New("a vector is empty or differs from the others in size")
		}
		for i := range v {
			v[i] = float32(float64(v[i]) / length)
		}
	}
	return resp.Embeddings, nil
}

// Cosine compares two vectors from Embed. It is 0 if either is missing.
func Cosine(a, b []float32) float64 {
	if len(a) != len(b) {
		return 0
	}
	sum := 0.0
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

// startOf returns at most n bytes of text, in whole characters.
func startOf(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}
