package config

import (
	"strings"

	"drydock/agents/localize"
)

// LocalizeSettings steer the ranking of files.
type LocalizeSettings struct {
	// Rankers is empty where each command's own default applies.
	Rankers   []string `json:"ranker"`
	TopK      int      `json:"top_k"`
	KeepTests bool     `json:"keep_tests"`
}

func localizeDefaults() LocalizeSettings { return LocalizeSettings{TopK: 20} }

func (s *Settings) localizeOptions() []option {
	return []option{
		{"ranker", Localize, harmless, "", "rank by `NAME`: " + strings.Join(localize.Rankers(), ", ") + "; repeatable (default fused)", someOf(&s.Rankers, localize.Rankers())},
		{"top_k", Localize, harmless, "", "have --model rerank the best `N` files (default 20)", integer(&s.TopK, 1, 1e6)},
		{"keep_tests", Localize, harmless, "", "rank tests, examples and vendored code as other files", toggle(&s.KeepTests)},
	}
}
