package localize

import (
	"cmp"
	"context"
	"math"
	"slices"

	"drydock/internal/clean"
	"drydock/internal/snapshot"
)

// signal is one kind of evidence. Each gives every file a value from 0 to 1.
type signal int

const (
	content signal = iota
	function
	symbols
	phrases
	defines
	pathWords
	named
	traced
	similarCommits
	churn
	neighbours
	meaning
	signals
)

// weights are whole numbers on purpose: finer ones fit the development set better
// and other bugs no better.
var weights = [signals]float64{
	function: 3,
	content:  2, named: 2, traced: 2, meaning: 2,
	symbols: 1, phrases: 1, defines: 1, pathWords: 1, similarCommits: 1, churn: 1, neighbours: 1,
}

const (
	// asideFactor scales the score of a test, an example or vendored code.
	asideFactor = 0.3
	// leaders is how many of the best files speak for the files that they import.
	leaders = 10
)

// evidence is all that Fused found for one report.
type evidence struct {
	*matcher
	*layout
	past
	aside         []bool
	values        [signals][]float64
	named, traced map[int]mention
	// importer is the file that speaks most for each of its neighbours.
	importer     map[int]int
	bestFunction float64
	missing      []string
	noHistory    error
}

func (x *Index) fused(ctx context.Context, s *snapshot.Snapshot, report string, o Options) (Ranking, error) {
	e, err := x.gather(ctx, s, report, o)
	if err != nil {
		return Ranking{}, err
	}
	scores := e.scores()
	r := Ranking{Matches: make([]Match, len(scores)), Missing: e.missing, NoHistory: e.noHistory}
	for rank, i := range byScore(scores) {
		m := Match{Path: e.paths[i], Score: scores[i]}
		if rank < o.Explain {
			m.Functions = e.functions(i)
			m.Reasons = e.reasons(i, m.Functions)
		}
		r.Matches[rank] = m
	}
	return r, nil
}

func (x *Index) gather(ctx context.Context, s *snapshot.Snapshot, report string, o Options) (*evidence, error) {
	report = clean.Cut(report, longestReport)
	commits, noHistory := x.history(ctx, s)
	entries, missing, err := x.entries(ctx, s, "terms", func() deriver { return new(recorder).record })
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	records := make([]record, len(entries))
	for i, entry := range entries {
		records[i] = entry
	}
	q, paths := newQuery(report), s.Paths()
	e := &evidence{layout: newLayout(paths), past: newPast(commits, s, q), aside: asideFiles(paths), missing: missing, noHistory: noHistory}
	if o.KeepTests {
		clear(e.aside)
	}
	e.matcher = newMatcher(q, records)
	for i := range e.values {
		e.values[i] = make([]float64, len(paths))
	}
	e.weighText()
	e.named, e.traced = e.mentions(report, e.aside)
	for i, m := range e.named {
		e.values[named][i] = m.strength
	}
	for i, m := range e.traced {
		e.values[traced][i] = m.strength
	}
	e.set(similarCommits, e.similar)
	e.set(churn, e.churn)
	e.weighNeighbours()
	if o.Embedder != nil {
		err = e.weighMeaning(ctx, s, report, o.Embedder)
	}
	return e, err
}

// set scales a signal so that the best of the product's own files gets 1, and returns the scale.
func (e *evidence) set(s signal, values []float64) (top float64) {
	for i, v := range values {
		if !e.aside[i] {
			top = max(top, v)
		}
	}
	if top == 0 && len(values) > 0 {
		top = slices.Max(values)
	}
	for i, v := range values {
		if v > 0 {
			e.values[s][i] = min(v/top, 1)
		}
	}
	return top
}

// signalOf says which signal the terms in each role add up to.
var signalOf = [...]signal{plainWord: content, symbolWord: symbols, exactName: defines, wordPair: phrases}

func (e *evidence) weighText() {
	paths := make([][]term, len(e.paths))
	var chunks []float64
	for i, module := range e.modules {
		e.eachTerm(i, func(t int, gain float64) { e.values[signalOf[e.roles[t]]][i] += gain })
		chunks = e.chunkScores(i, chunks)
		e.values[function][i] = slices.Max(chunks)
		paths[i] = termsOf(module)
	}
	for _, s := range signalOf {
		e.set(s, e.values[s])
	}
	e.bestFunction = e.set(function, e.values[function])
	e.set(pathWords, e.textScores(paths))
}

// weighNeighbours lets the files that match best, tests too, speak for what they import.
func (e *evidence) weighNeighbours() {
	own := make([]float64, len(e.paths))
	for i := range own {
		own[i] = e.sum(i)
	}
	e.importer = map[int]int{}
	votes := make([]float64, len(own))
	order := byScore(own)
	for _, from := range order[:min(len(order), leaders)] {
		var targets []int
		for _, name := range e.records[from].imports() {
			targets = append(targets, e.imported(from, name)...)
		}
		slices.Sort(targets)
		targets = slices.DeleteFunc(slices.Compact(targets), func(i int) bool { return i == from })
		for _, i := range targets {
			if votes[i] == 0 {
				e.importer[i] = from
			}
			votes[i] += own[from] * own[from] / math.Sqrt(float64(len(targets)))
		}
	}
	e.set(neighbours, votes)
}

func (e *evidence) sum(file int) (score float64) {
	for s, weight := range weights {
		score += weight * e.values[s][file]
	}
	return score
}

func (e *evidence) scores() []float64 {
	scores := make([]float64, len(e.paths))
	for i := range scores {
		if scores[i] = e.sum(i); e.aside[i] {
			scores[i] *= asideFactor
		}
	}
	return scores
}
