package agents

import (
	"context"
	"path/filepath"

	"drydock/internal/code"
)

// Index returns the index of the buggy tree, which is made when it is first asked for.
func (s Setup) Index(ctx context.Context) (*code.Index, error) {
	return Once(s, "index", func() (*code.Index, error) {
		dir := ""
		if s.CacheDir != "" {
			dir = filepath.Join(s.CacheDir, "index")
		}
		x, err := code.NewIndex(ctx, s.Task.Tree, dir)
		if err == nil {
			stats := x.Stats()
			s.log().Debug("index", "bug", s.Task.Bug, "files", stats.Files, "lines", stats.Lines, "parsed", stats.Parsed, "skipped", stats.Skipped)
		}
		return x, err
	})
}
