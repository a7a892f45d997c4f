package report

import (
	"cmp"
	"math"
	"slices"

	"drydock/cmd/internal/scores"
)

// rate returns part/whole and its 95% interval, or nils if there is nothing to divide by.
func rate(part float64, whole int) (*float64, *scores.Interval) {
	if whole == 0 {
		return nil, nil
	}
	return new(part / float64(whole)), new(scores.Wilson(part, float64(whole)))
}

// passAt is the chance that k of n samples, drawn without replacement, hold one of the
// c that pass. With fewer than k, all are drawn.
func passAt(k, n, c int) float64 {
	miss := 1.0
	for i := range min(k, n) {
		miss *= float64(max(n-c-i, 0)) / float64(n-i)
	}
	return 1 - miss
}

// mcNemar is the exact two-sided p of a split of the disagreements into a and b, if
// each is as likely to go either way.
func mcNemar(a, b int) float64 {
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	n, tail := a+b, 0.0
	for i := range min(a, b) + 1 {
		tail += math.Exp(logFactorial(n) - logFactorial(i) - logFactorial(n-i) - float64(n)*math.Ln2)
	}
	return min(2*tail, 1)
}

// holm adjusts p-values for being tested together.
func holm(ps []float64) []float64 {
	order := make([]int, len(ps))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ps[a], ps[b]) })
	adjusted, floor := make([]float64, len(ps)), 0.0
	for rank, i := range order {
		floor = max(floor, min(float64(len(ps)-rank)*ps[i], 1))
		adjusted[i] = floor
	}
	return adjusted
}

// pairedInterval is Agresti and Min's 95% interval for (a-b)/n, where a and b of n pairs
// disagree in either direction: Wald's, with half a pair added to each of the four cells.
func pairedInterval(a, b, n int) scores.Interval {
	total := float64(n + 2)
	difference := float64(a-b) / total
	half := 1.959964 * math.Sqrt((float64(a+b+1)/total-difference*difference)/total)
	return scores.Interval{max(difference-half, -1), min(difference+half, 1)}
}

// spread returns the mean and the sample standard deviation of two or more values.
func spread(values []int) (mean, deviation float64) {
	n := float64(len(values))
	for _, v := range values {
		mean += float64(v)
	}
	mean /= n
	for _, v := range values {
		deviation += (float64(v) - mean) * (float64(v) - mean)
	}
	return mean, math.Sqrt(deviation / (n - 1))
}
