package llm

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"drydock/internal/llmtest"
)

func embedder(t *testing.T, cacheDir string, c llmtest.Config) (*Embedder, *llmtest.Server) {
	t.Helper()
	if c.Models == nil {
		c.Models = []llmtest.Model{llmtest.Embedding}
	}
	s := llmtest.Start(t, c)
	e, err := OpenEmbedder(t.Context(), c.Models[0].Name, cacheDir, Options{Host: s.URL, Backoff: time.Microsecond})
	if err != nil {
		t.Fatal(err)
	}
	return e, s
}

func embed(t *testing.T, e *Embedder, kind Kind, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := e.Embed(t.Context(), kind, texts)
	if err != nil {
		t.Fatal(err)
	}
	return vectors
}

func TestEmbeddingsArePrefixedBoundedAndOfUnitLength(t *testing.T) {
	e, s := embedder(t, "", llmtest.Config{})
	v := embed(t, e, Document, "add tax", " \n", "sort names", "add tax", strings.Repeat("é", 1e5))
	q := embed(t, e, Query, "tax")[0]
	sent := s.Batches()
	equal(t, [][]string{sent[0][:2], sent[1]}, [][]string{{"search_document: add tax", "search_document: sort names"}, {"search_query: tax"}})
	if long := sent[0][2]; len(sent[0]) != 3 || len(long) > embedWindow*bytesPerToken || !utf8.ValidString(long) {
		t.Errorf("%d texts were sent, the long one with %d bytes", len(sent[0]), len(long))
	}
	if math.Abs(Cosine(v[0], v[3])-1) > 1e-6 || Cosine(q, v[1]) != 0 || Cosine(q, v[0]) <= Cosine(q, v[2]) {
		t.Errorf("cosines %v, %v, %v, %v", Cosine(v[0], v[3]), Cosine(q, v[1]), Cosine(q, v[0]), Cosine(q, v[2]))
	}
}

func TestASecondRunEmbedsNothingAgain(t *testing.T) {
	var texts []string
	for i := range 70 {
		texts = append(texts, fmt.Sprint("text ", i))
	}
	cache := t.TempDir()
	e, s := embedder(t, cache, llmtest.Config{})
	first := embed(t, e, Document, texts...)
	equal(t, []int{len(s.Batches()), len(s.Batches()[0]), e.Sent()}, []int{3, embedBatch, 70})

	e, s = embedder(t, cache, llmtest.Config{})
	equal(t, slices.EqualFunc(embed(t, e, Document, texts...), first, slices.Equal), true)
	equal(t, len(s.Batches()), 0)

	if err := os.Truncate(e.cache.path("search_document: text 5"), 100); err != nil {
		t.Fatal(err)
	}
	equal(t, slices.EqualFunc(embed(t, e, Document, texts...), first, slices.Equal), true)
	equal(t, s.Batches(), [][]string{{"search_document: text 5"}})

	other := llmtest.Embedding
	other.Name = "nomic-embed-text:v2"
	e, _ = embedder(t, cache, llmtest.Config{Models: []llmtest.Model{other}})
	embed(t, e, Document, texts...)
	equal(t, e.Sent(), 70)
}

func TestAFailedBatchIsSplitAndALongTextShortened(t *testing.T) {
	for _, status := range []int{400, 500} {
		e, s := embedder(t, "", llmtest.Config{RefuseText: func(text string) int {
			if len(text) > 300 || strings.Contains(text, "poison") {
				return status
			}
			return 0
		}})
		v := embed(t, e, Document, "one", "two", strings.Repeat("long ", 200), "three")
		for i, text := range []string{"one", "two", "long", "three"} {
			if cosine := Cosine(v[i], embed(t, e, Document, text)[0]); cosine < 0.99 {
				t.Errorf("vector %d is not that of %q: %v, after %d batches", i, text, cosine, len(s.Batches()))
			}
		}
		_, err := e.Embed(t.Context(), Document, []string{"one", "poison"})
		wantError(t, err, nil, "the text is refused")
	}
}

func TestTheEmbeddingModelIsCheckedAtTheStart(t *testing.T) {
	opts := Options{Host: llmtest.Start(t, llmtest.Config{}).URL}
	_, err := OpenEmbedder(t.Context(), DefaultEmbedModel, "", opts)
	wantError(t, err, ErrNoModel, "ollama pull nomic-embed-text")
	_, err = OpenEmbedder(t.Context(), llmtest.ModelName, "", opts)
	wantError(t, err, nil, "gives no embeddings")
	_, err = OpenEmbedder(t.Context(), "small@openai", "", opts)
	wantError(t, err, nil, "come from Ollama")
}
