package campaign

import (
	"slices"
	"sync"
	"testing"
)

func TestAQuotaIsFilledByTheFirstThatAreKept(t *testing.T) {
	q := newQuota(3)
	var mu sync.Mutex
	var taken []int
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for i, ok := q.take(); ok; i, ok = q.take() {
				mu.Lock()
				taken = append(taken, i)
				mu.Unlock()
				q.done(i%3 == 1)
			}
		})
	}
	workers.Wait()
	if slices.Sort(taken); !slices.Equal(taken, []int{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("took %v", taken)
	}
}
