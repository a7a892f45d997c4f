package config

import (
	"slices"
	"strings"

	"drydock/agents/localize"
	"drydock/internal/setting"
)

// LocalizeSettings steer the ranking of files.
type LocalizeSettings struct {
	// Rankers is empty where each command's own default applies.
	Rankers   []string `json:"ranker"`
	TopK      int      `json:"top_k"`
	KeepTests bool     `json:"keep_tests"`
}

func (s *Settings) localizeOptions() []option {
	return []option{
		{"ranker", Localize, harmless, "", "rank by `NAME`: " + strings.Join(localize.Rankers(), ", ") + "; repeatable (default fused)", rankers(&s.Rankers)},
		{"top_k", Localize, harmless, "", "have --model rerank the best `N` files (default 20)", setting.Integer(&s.TopK, 1, 1e6)},
		{"keep_tests", Localize, harmless, "", "rank tests, examples and vendored code as other files", setting.Toggle(&s.KeepTests)},
	}
}

// rankers is someOf in the order given, which is that of the output.
func rankers(p *[]string) setting.Value {
	v := setting.List(p)
	v.Set = func(words []string, dir string) error {
		given := strings.FieldsFunc(strings.NewReplacer("-", "_", " ", "").Replace(strings.ToLower(strings.Join(words, ","))), func(r rune) bool { return r == ',' })
		err := setting.SomeOf(p, localize.Rankers()).Set(given, dir)
		slices.SortFunc(*p, func(a, b string) int { return slices.Index(given, a) - slices.Index(given, b) })
		return err
	}
	return v
}
