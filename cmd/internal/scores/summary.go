package scores

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Summary is how one ranker did over the bugs that have a result.
type Summary struct {
	Ranker string `json:"ranker"`
	N      int    `json:"n"`
	// Errors counts the bugs that could not be ranked, which are not among N.
	Errors   int             `json:"errors"`
	HitAt    map[int]float64 `json:"hit_at"`
	RecallAt map[int]float64 `json:"recall_at"`
	MRR      float64         `json:"mrr"`
	MAP      float64         `json:"map"`
	// Counts are sums, and their ratios are taken from the sums; Accuracy is a mean.
	Counts
	// Intervals holds the 95% interval of "hit_at_1", "recall_at_1", "mrr", "f1" and so on.
	Intervals  map[string]Interval `json:"ci95"`
	Difficulty map[string]int      `json:"difficulty_distribution"`
	Seconds    float64             `json:"mean_latency_s"`
	Model      *ModelUse           `json:"model,omitempty"`
}

// Interval is a low and a high bound.
type Interval [2]float64

// Summaries returns one summary for each ranker, in order.
func (e *Evaluation) Summaries() []Summary {
	var all []Summary
	for _, name := range e.Rankers {
		var rankings []Ranking
		for _, bug := range e.Bugs {
			if r, ok := bug.Rankings[name]; ok {
				rankings = append(rankings, r)
			}
		}
		s := summarize(rankings)
		s.Ranker, s.Errors = name, len(e.Bugs)-s.N
		all = append(all, s)
	}
	return all
}

func summarize(rankings []Ranking) Summary {
	n := len(rankings)
	s := Summary{
		N: n, HitAt: map[int]float64{}, RecallAt: map[int]float64{},
		Intervals: map[string]Interval{}, Difficulty: map[string]int{},
	}
	column := func(of func(r *Ranking) float64) []float64 {
		values := make([]float64, n)
		for i := range rankings {
			values[i] = of(&rankings[i])
		}
		return values
	}
	ones := slices.Repeat([]float64{1}, n)
	mean := func(name string, of func(r *Ranking) float64) float64 {
		values := column(of)
		s.Intervals[name] = bootstrap(values, ones)
		return sum(values) / float64(max(n, 1))
	}
	for _, k := range Cutoffs {
		hits := sum(column(func(r *Ranking) float64 { return r.HitAt[k] }))
		s.HitAt[k], s.Intervals[fmt.Sprint("hit_at_", k)] = ratio(int(hits), n), Wilson(hits, float64(n))
		s.RecallAt[k] = mean(fmt.Sprint("recall_at_", k), func(r *Ranking) float64 { return r.RecallAt[k] })
	}
	s.MRR = mean("mrr", func(r *Ranking) float64 { return r.ReciprocalRank })
	s.MAP = mean("map", func(r *Ranking) float64 { return r.AveragePrecision })

	for _, name := range Bands {
		s.Difficulty[name] = 0
	}
	for _, r := range rankings {
		s.TP, s.FP, s.FN = s.TP+r.TP, s.FP+r.FP, s.FN+r.FN
		s.Difficulty[r.Difficulty]++
		s.Seconds += r.Seconds / float64(n)
		s.Model = s.Model.Plus(r.Model)
	}
	s.Counts = counts(s.TP, s.FP, s.FN)
	s.Accuracy, s.Intervals["accuracy"] = s.HitAt[1], s.Intervals["hit_at_1"]
	s.Intervals["precision"] = Wilson(float64(s.TP), float64(s.TP+s.FP))
	tp := column(func(r *Ranking) float64 { return float64(r.TP) })
	s.Intervals["recall"] = bootstrap(tp, column(func(r *Ranking) float64 { return float64(r.TP + r.FN) }))
	s.Intervals["f1"] = bootstrap(tp, column(func(r *Ranking) float64 { return float64(2*r.TP+r.FP+r.FN) / 2 }))
	return s
}

// Plus returns the sum of two uses, either of which may be nil.
func (m *ModelUse) Plus(other *ModelUse) *ModelUse {
	switch {
	case other == nil:
		return m
	case m == nil:
		return other
	}
	return &ModelUse{m.Invented + other.Invented, m.Unusable + other.Unusable, m.PromptTokens + other.PromptTokens, m.ReplyTokens + other.ReplyTokens}
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// Wilson is the score interval of a proportion, which stays sound at 0 and at 1.
func Wilson(hits, n float64) Interval {
	if n == 0 {
		return Interval{0, 1}
	}
	const z = 1.959964
	centre := (hits + z*z/2) / (n + z*z)
	half := z * math.Sqrt(hits*(n-hits)/n+z*z/4) / (n + z*z)
	return Interval{max(centre-half, 0), min(centre+half, 1)}
}

const resamples = 2000

// bootstrap is the percentile interval of sum(above)/sum(below), resampling bugs.
// The generator is fixed, so the same results always give the same interval.
func bootstrap(above, below []float64) Interval {
	if len(above) < 2 {
		return Interval{0, 1}
	}
	random := rand.New(rand.NewPCG(1, 2))
	ratios := make([]float64, resamples)
	for i := range ratios {
		var a, b float64
		for range above {
			j := random.IntN(len(above))
			a, b = a+above[j], b+below[j]
		}
		if b > 0 {
			ratios[i] = a / b
		}
	}
	slices.Sort(ratios)
	return Interval{ratios[resamples/40], ratios[resamples-1-resamples/40]}
}
