package localize

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"drydock/internal/scan"
	"drydock/internal/snapshot"
)

// The published representations that read content. With PathOnly, they are baselines
// whose figures others have reported, so their quirks are kept to the letter.
const (
	skeleton           = "skeleton"
	symbolsWithImports = "symbols_with_imports"
	symbolsNoImports   = "symbols_no_imports"
)

// pathTokens splits paths and names, though never a run of capitals.
func pathTokens(text string) []string {
	spaced := make([]byte, 0, len(text)+8)
	for i := range len(text) {
		c := text[i]
		if strings.IndexByte("/_.-", c) >= 0 {
			c = ' '
		} else if i > 0 && isUpper(c) && (isLower(text[i-1]) || '0' <= text[i-1] && text[i-1] <= '9') {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, c)
	}
	return strings.Fields(strings.ToLower(string(spaced)))
}

var queryToken = regexp.MustCompile(`[a-z0-9_]+`)

// queryTokens splits reports and docstrings, and leaves names whole.
func queryTokens(text string) []string { return queryToken.FindAllString(strings.ToLower(text), -1) }

// skeletonEntry has a line each for the tokens of the names, the docstring and the imports.
func skeletonEntry(path, text string) []byte {
	k := scan.SkeletonOf(path, text)
	names, imports := pathTokens(strings.Join(k.Names, " ")), pathTokens(strings.Join(k.Imports, " "))
	return []byte(strings.Join(names, " ") + "\n" + strings.Join(queryTokens(k.Doc), " ") + "\n" + strings.Join(imports, " "))
}

// representations says which lines of a skeleton entry each ranker adds to the path.
var representations = map[string][]int{skeleton: {0, 1}, symbolsWithImports: {0, 2}, symbolsNoImports: {0}}

func (x *Index) published(ctx context.Context, s *snapshot.Snapshot, report string, o Options) (r Ranking, err error) {
	documents := make([][]string, len(s.Files))
	for i, f := range s.Files {
		documents[i] = pathTokens(f.Path)
	}
	if wanted := representations[o.Ranker]; wanted != nil {
		var entries [][]byte
		if entries, r.Missing, err = x.entries(ctx, s, "skeletons", func() deriver { return skeletonEntry }); err != nil {
			return r, err
		}
		for i, entry := range entries {
			lines := strings.Split(string(entry), "\n")
			for _, line := range wanted {
				documents[i] = slices.AppendSeq(documents[i], strings.FieldsSeq(lines[line]))
			}
		}
	}
	query := queryTokens(report)
	scores, idf := okapi(documents, query)
	for rank, i := range byScore(scores) {
		m := Match{Path: s.Files[i].Path, Score: scores[i]}
		if rank < o.Explain {
			m.Reasons = sharedTokens(documents[i], query, idf)
		}
		r.Matches = append(r.Matches, m)
	}
	return r, nil
}

// okapi is BM25Okapi of the Python package rank_bm25 0.2.2. It keeps that order of
// operations, as rounding decides between scores that are nearly tied.
func okapi(documents [][]string, query []string) (scores []float64, idfOf func(token string) float64) {
	const k1, b, epsilon = 1.5, 0.75, 0.25
	type count struct{ document, n int }
	var (
		ids      = map[string]int{}
		postings [][]count
		total    int
	)
	for d, tokens := range documents {
		total += len(tokens)
		for _, token := range tokens {
			id, known := ids[token]
			if !known {
				id, postings = len(postings), append(postings, nil)
				ids[token] = id
			}
			if list := postings[id]; len(list) > 0 && list[len(list)-1].document == d {
				list[len(list)-1].n++
			} else {
				postings[id] = append(list, count{d, 1})
			}
		}
	}
	n, idf, sum := float64(len(documents)), make([]float64, len(postings)), 0.0
	for id, list := range postings {
		idf[id] = math.Log(n-float64(len(list))+0.5) - math.Log(float64(len(list))+0.5)
		sum += idf[id]
	}
	for id := range idf {
		if idf[id] < 0 {
			idf[id] = epsilon * (sum / float64(len(idf)))
		}
	}
	scores = make([]float64, len(documents))
	for _, token := range query {
		id, known := ids[token]
		if !known {
			continue
		}
		for _, c := range postings[id] {
			tf, length := float64(c.n), float64(len(documents[c.document]))
			// The conversions forbid fused multiply-adds, which round otherwise.
			scores[c.document] += float64(idf[id] * (tf * (k1 + 1) / (tf + float64(k1*(1-b+b*length/(float64(total)/n))))))
		}
	}
	return scores, func(token string) float64 { return idf[ids[token]] }
}

func sharedTokens(document, query []string, idf func(string) float64) []string {
	var shared []string
	var weights []float64
	for _, token := range slices.Compact(slices.Sorted(slices.Values(document))) {
		if slices.Contains(query, token) {
			shared, weights = append(shared, token), append(weights, idf(token))
		}
	}
	if len(shared) == 0 {
		return nil
	}
	return []string{"shares " + strongest(shared, weights)}
}

// strongest lists the few words with the greatest weights.
func strongest(words []string, weights []float64) string {
	var chosen []string
	for _, i := range byScore(weights) {
		if len(chosen) < 3 && weights[i] > 0 && !slices.Contains(chosen, words[i]) {
			chosen = append(chosen, words[i])
		}
	}
	return strings.Join(chosen, ", ")
}
