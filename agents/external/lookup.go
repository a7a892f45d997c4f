package external

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"drydock/internal/code"
)

const defaultLimit = 100

// read gives a file in UTF-8, as the workspace has it if there is one. rewrite turns that text back into the same bytes.
func (v *service) read(_ context.Context, r request) (object, error) {
	var q struct {
		envelope
		Path string `json:"path"`
	}
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	f, ok := v.Task.Tree[q.Path]
	if v.bench != nil {
		f.Data, ok = v.bench.File(q.Path)
	}
	switch {
	case !ok:
		return nil, bad(`the tree has no file %q; the first line lists them in "files"`, q.Path)
	case f.IsLink():
		return nil, bad("%s is a link to %s", q.Path, f.Data)
	}
	text, encoding, _ := code.Decode(q.Path, f.Data)
	return object{"text": text, "encoding": encoding}, nil
}

// symbol is a definition as a program sees it.
type symbol struct {
	*code.Symbol
	Text string `json:"text,omitempty"`
}

func rows[T any](items []T) []any {
	all := make([]any, len(items))
	for i, item := range items {
		all[i] = item
	}
	return all
}

// queries are the look-ups that start from a symbol, which may be a whole file.
var queries = map[string]func(*code.Index, *code.Symbol) []any{
	"find":       func(_ *code.Index, s *code.Symbol) []any { return []any{s} },
	"members":    func(_ *code.Index, s *code.Symbol) []any { return rows(s.Members()) },
	"outline":    func(_ *code.Index, s *code.Symbol) []any { return []any{s.Outline()} },
	"symbols":    func(x *code.Index, s *code.Symbol) []any { return rows(x.InFile(s.Path)) },
	"imports":    func(x *code.Index, s *code.Symbol) []any { return rows(x.Imports(s.Path)) },
	"ancestors":  func(x *code.Index, s *code.Symbol) []any { return rows(x.Ancestors(s)) },
	"subclasses": func(x *code.Index, s *code.Symbol) []any { return rows(x.Subclasses(s)) },
	"callers":    func(x *code.Index, s *code.Symbol) []any { return rows(x.Callers(s)) },
	"callees":    func(x *code.Index, s *code.Symbol) []any { return rows(x.Callees(s)) },
	"variables":  func(x *code.Index, s *code.Symbol) []any { return rows(x.Variables(s)) },
}

func (v *service) index(ctx context.Context, r request) (object, error) {
	var q struct {
		envelope
		Query  string `json:"query"`
		Name   string `json:"name"`
		Path   string `json:"path"`
		Line   int    `json:"line"`
		Text   string `json:"text"`
		Limit  int    `json:"limit"`
		Source bool   `json:"source"`
	}
	if err := r.decode(&q); err != nil {
		return nil, err
	}
	query, known := queries[q.Query]
	switch {
	case !known && q.Query != "search":
		return nil, bad("there is no query %q; choose one of search, %s", q.Query, strings.Join(slices.Sorted(maps.Keys(queries)), ", "))
	case !known && q.Text == "":
		return nil, bad(`a search needs a "text"`)
	case known && q.Name == "" && q.Path == "":
		return nil, bad(`the query needs a "name", or a "path" with or without a "line"`)
	case q.Limit < 0:
		return nil, bad(`"limit" cannot be negative`)
	}
	x, err := v.Index(ctx)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(q.Limit, defaultLimit)
	var from []*code.Symbol
	switch {
	case !known:
		matches, total := x.Search(q.Text, limit)
		return object{"results": list(matches), "total": total}, nil
	case q.Path != "" && x.Module(q.Path) == nil:
		return nil, bad("%q is no Python or Java file of the tree", q.Path)
	case q.Name != "":
		from = slices.DeleteFunc(slices.Clone(x.Find(q.Name)), func(s *code.Symbol) bool { return q.Path != "" && s.Path != q.Path })
	default:
		from = append(from, x.At(q.Path, q.Line))
	}
	results := []any{}
	for _, s := range from {
		results = append(results, query(x, s)...)
	}
	total := len(results)
	results = results[:min(total, limit)]
	for i, result := range results {
		if s, ok := result.(*code.Symbol); ok && q.Source {
			results[i] = symbol{s, s.Text()}
		}
	}
	return object{"results": results, "total": total}, nil
}
