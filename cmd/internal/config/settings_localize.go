package config

import (
	"slices"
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
		{"ranker", Localize, harmless, "", "rank by `NAME`: " + strings.Join(localize.Rankers(), ", ") + "; repeatable (default fused)", rankers(&s.Rankers)},
		{"top_k", Localize, harmless, "", "have --model rerank the best `N` files (default 20)", integer(&s.TopK, 1, 1e6)},
		{"keep_tests", Localize, harmless, "", "rank tests, examples and vendored code as other files", toggle(&s.KeepTests)},
	}
}

// rankers is someOf in the order given, which is that of the output.
func rankers(p *[]string) value {
	v := list(p)
	v.set = func(words []string, dir string) error {
		given := strings.FieldsFunc(strings.NewReplacer("-", "_", " ", "").Replace(strings.ToLower(strings.Join(words, ","))), func(r rune) bool { return r == ',' })
		err := someOf(p, localize.Rankers()).set(given, dir)
		slices.SortFunc(*p, func(a, b string) int { return slices.Index(given, a) - slices.Index(given, b) })
		return err
	}
	return v
}
