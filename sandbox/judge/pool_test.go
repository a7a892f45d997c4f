package judge

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestContainersHurryOnlyWhilePatchesComeBackToBack(t *testing.T) {
	for gap, want := range map[time.Duration][]bool{
		0:           {false, false, true, true},
		time.Second: {false, false, false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var hurried []bool
			j := New(nil, Options{})
			p := newPool(j, func(_ context.Context, hurry bool) (*runner, error) {
				mu.Lock()
				defer mu.Unlock()
				hurried = append(hurried, hurry)
				return &runner{}, nil
			})
			p.expect(len(want))
			for range want {
				synctest.Wait()
				time.Sleep(gap)
				busy, release, err := j.turn(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				if _, err := p.take(t.Context(), busy); err != nil {
					t.Fatal(err)
				}
				release()
			}
			p.close()
			if !slices.Equal(hurried, want) {
				t.Errorf("with %v between patches: got %v, want %v", gap, hurried, want)
			}
		})
	}
}
