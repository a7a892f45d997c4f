package localize

import (
	"math"
	"path"
	"slices"
	"strings"
)

// saturation is BM25's factor for a term that a text of some length has count times.
func saturation(count, length, meanLength float64) float64 {
	const k1, b = 1.5, 0.75
	return count * (k1 + 1) / (count + k1*(1-b+b*length/max(meanLength, 1)))
}

// rarity is the inverse frequency of a term that some of all texts have. It is never negative.
func rarity(some, all int) float64 {
	return math.Log(1 + (float64(all-some)+0.5)/(float64(some)+0.5))
}

// matcher scores the content of a snapshot's files against a query.
type matcher struct {
	*query
	records []record
	// postings has those of each file, by term and then by chunk.
	postings [][]posting
	// inFiles and inChunks are each term's weight times its rarity among those.
	inFiles, inChunks                     []float64
	meanWords, meanInNames, meanChunkSize float64
}

func newMatcher(q *query, records []record) *matcher {
	m := &matcher{query: q, records: records, postings: make([][]posting, len(records))}
	files, chunks := make([]int, len(q.terms)), make([]int, len(q.terms))
	n := len(records)
	var words, inNames, allChunks int
	var found []posting
	for i, r := range records {
		found = r.appendPostings(found[:0], q)
		m.postings[i] = slices.Clone(found)
		words, inNames, allChunks = words+r.words(), inNames+r.wordsInNames(), allChunks+r.chunks()
		for j, p := range found {
			if chunks[p.term]++; j == 0 || found[j-1].term != p.term {
				files[p.term]++
			}
		}
	}
	for t, weight := range q.weights {
		m.inFiles = append(m.inFiles, weight*rarity(files[t], n))
		m.inChunks = append(m.inChunks, weight*rarity(chunks[t], allChunks))
		if q.roles[t] == exactName && files[t] > 0 {
			m.inFiles[t] = weight / float64(files[t])
		}
	}
	m.meanWords, m.meanInNames = float64(words)/float64(n), float64(inNames)/float64(n)
	m.meanChunkSize = float64(words) / float64(allChunks)
	return m
}

// eachTerm passes visit what each term that a file has adds to its score in the term's role.
func (m *matcher) eachTerm(file int, visit func(t int, gain float64)) {
	r, list := m.records[file], m.postings[file]
	for i := 0; i < len(list); {
		t, count := list[i].term, 0.0
		for ; i < len(list) && list[i].term == t; i++ {
			count += float64(list[i].count)
		}
		gain := m.inFiles[t]
		switch m.roles[t] {
		case plainWord, wordPair:
			gain *= saturation(count, float64(r.words()), m.meanWords)
		case symbolWord:
			gain *= saturation(count, float64(r.wordsInNames()), m.meanInNames)
		}
		visit(int(t), gain)
	}
}

// chunkScores returns BM25 for each chunk of a file, in scores' memory. A word of
// the definition's name counts half as much again.
func (m *matcher) chunkScores(file int, scores []float64) []float64 {
	r := m.records[file]
	scores = append(scores[:0], make([]float64, r.chunks())...)
	for _, p := range m.postings[file] {
		switch m.roles[p.term] {
		case plainWord:
			scores[p.chunk] += m.inChunks[p.term] * saturation(float64(p.count), float64(r.wordsIn(int(p.chunk))), m.meanChunkSize)
		case symbolWord:
			scores[p.chunk] += m.inChunks[p.term] / 2
		}
	}
	return scores
}

// wordsOf lists the report's words that do most for a file in a role.
func (m *matcher) wordsOf(file int, r role) string {
	var words []string
	var gains []float64
	m.eachTerm(file, func(t int, gain float64) {
		if m.roles[t] == r {
			words, gains = append(words, m.words[t]), append(gains, gain)
		}
	})
	return strongest(words, gains)
}

// textScores is BM25 over short texts that are given as terms.
func (q *query) textScores(texts [][]term) []float64 {
	having, total := make([]int, len(q.terms)), 0
	shared := make([][]int, len(texts))
	for i, terms := range texts {
		total += len(terms)
		for _, t := range terms {
			if at := q.find(t); at >= 0 && !slices.Contains(shared[i], at) {
				shared[i] = append(shared[i], at)
				having[at]++
			}
		}
	}
	scores := make([]float64, len(texts))
	for i := range texts {
		for _, at := range shared[i] {
			scores[i] += q.weights[at] * rarity(having[at], len(texts)) * saturation(1, float64(len(texts[i])), float64(total)/float64(len(texts)))
		}
	}
	return scores
}

func withoutSuffix(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }
