package llmtest

import (
	"hash/fnv"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Embedding is the default embedding model, for Config.Models.
var Embedding = Model{Name: "nomic-embed-text:latest", Family: "nomic-bert", Window: 2048, Capabilities: []string{"embedding"}}

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|\d+`)

// bagOfWords counts a text's words, so that texts are alike if they share some.
func bagOfWords(text string) []float32 {
	v := make([]float32, 512)
	v[0] = 0.01 // A text without words has a direction too.
	for _, w := range word.FindAllString(strings.TrimPrefix(strings.TrimPrefix(text, "search_query: "), "search_document: "), -1) {
		h := fnv.New32a()
		h.Write([]byte(strings.ToLower(w)))
		v[h.Sum32()%uint32(len(v))]++
	}
	return v
}

// Batches returns the texts of each embedding request so far, failed ones included.
func (s *Server) Batches() [][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.batches)
}

func (s *Server) embed(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Model string
		Input []string
	}
	if _, ok := s.find(w, r, &req, &req.Model); !ok {
		return
	}
	s.mu.Lock()
	s.batches = append(s.batches, req.Input)
	s.mu.Unlock()
	var vectors [][]float32
	for _, text := range req.Input {
		if s.config.RefuseText != nil {
			if status := s.config.RefuseText(text); status != 0 {
				fail(w, status, "the text is refused")
				return
			}
		}
		vectors = append(vectors, bagOfWords(text))
	}
	send(w, object{"model": req.Model, "embeddings": vectors})
}
