package localize

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drydock/agents/llm"
	"drydock/internal/snapshot"
)

const (
	// embeddedFiles is how many of the best files have a function embedded. Embedding
	// a whole project would take minutes without a GPU, for files that cannot win.
	embeddedFiles = 20
	embeddedBytes = 1000
)

// weighMeaning compares the report with the path and the best function of each of the best files.
func (e *evidence) weighMeaning(ctx context.Context, s *snapshot.Snapshot, report string, embedder *llm.Embedder) error {
	order := byScore(e.scores())
	order = order[:min(len(order), embeddedFiles)]
	files, texts := make([]snapshot.File, len(order)), make([]string, len(order))
	for n, i := range order {
		files[n], texts[n] = s.Files[i], e.paths[i]
	}
	err := s.Read(ctx, files, func(n int, data []byte) {
		text := string(data)
		if best := e.functions(order[n]); len(best) > 0 {
			text = strings.Join(strings.Split(text, "\n")[best[0].Line-1:best[0].End], "\n")
		}
		text = strings.Join(strings.Fields(text), " ")
		texts[n] += "\n" + text[:min(len(text), embeddedBytes)]
	})
	if err != nil || len(order) == 0 {
		return err
	}
	wanted, err := embedder.Embed(ctx, llm.Query, []string{report})
	if err != nil {
		return fmt.Errorf("embed the report: %w", err)
	}
	vectors, err := embedder.Embed(ctx, llm.Document, texts)
	if err != nil {
		return fmt.Errorf("embed the code: %w", err)
	}
	cosines := make([]float64, len(order))
	for n, v := range vectors {
		cosines[n] = llm.Cosine(wanted[0], v)
	}
	// Models differ in the range of their cosines, so only the spread counts.
	values, least := make([]float64, len(e.paths)), slices.Min(cosines)
	for n, i := range order {
		values[i] = cosines[n] - least
	}
	e.set(meaning, values)
	return nil
}
