package report

import (
	"math/bits"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"drydock/cmd/internal/scores"
)

var nearly = cmpopts.EquateApprox(0, 5e-5)

func TestPassAtIsTheShareOfDrawsThatHit(t *testing.T) {
	const n = 8
	for c := range n + 1 {
		for k := 1; k <= n+2; k++ {
			draws, hits := 0.0, 0.0
			for draw := range uint(1 << n) {
				if bits.OnesCount(draw) == min(k, n) {
					if draws++; draw&(1<<c-1) != 0 {
						hits++
					}
				}
			}
			if got := passAt(k, n, c); !cmp.Equal(got, hits/draws, nearly) {
				t.Errorf("pass@%d with %d of %d is %v, want %v", k, c, n, got, hits/draws)
			}
		}
	}
}

func TestStatistics(t *testing.T) {
	mean, deviation := spread([]int{2, 4, 4, 4, 5, 5, 7, 9})
	_, wilson := rate(81, 263)
	for name, c := range map[string]struct{ got, want any }{
		"no disagreement":   {mcNemar(0, 0), 1.0},
		"an even split":     {mcNemar(4, 4), 1.0},
		"six to none":       {mcNemar(6, 0), 2.0 / 64},
		"two to five":       {mcNemar(2, 5), 2 * (1.0 + 7 + 21) / 128},
		"too many to count": {mcNemar(3000, 2000), 0.0},
		"Holm":              {holm([]float64{0.04, 0.01, 0.03, 0.6}), []float64{0.09, 0.04, 0.09, 0.6}},
		"spread":            {[]float64{mean, deviation}, []float64{5, 2.13809}},
		"Wilson":            {*wilson, scores.Interval{0.25529, 0.36621}},
		"paired":            {pairedInterval(7, 1, 18), scores.Interval{0.3 - 0.26296, 0.3 + 0.26296}},
	} {
		if diff := cmp.Diff(c.want, c.got, nearly); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
