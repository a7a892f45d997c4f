package retry

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestDo(t *testing.T) {
	busy, limited, fatal := errors.New("busy"), errors.New("limited"), errors.New("fatal")
	policy := Policy{
		Pauses:    []time.Duration{time.Second, 2 * time.Second},
		Transient: func(err error) bool { return !errors.Is(err, fatal) },
		AtLeast:   func(err error) time.Duration { return map[error]time.Duration{limited: 40 * time.Second}[err] },
	}
	for name, c := range map[string]struct {
		results []error
		want    error
		waited  time.Duration
	}{
		"passes":          {[]error{busy, nil}, nil, time.Second},
		"fails for good":  {[]error{busy, fatal}, fatal, time.Second},
		"runs out":        {[]error{busy, busy, limited}, limited, 3 * time.Second},
		"is told to wait": {[]error{limited, nil}, nil, 40 * time.Second},
		"is interrupted":  {[]error{limited, limited}, context.DeadlineExceeded, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			start, tries := time.Now(), 0
			err := policy.Do(ctx, func() error {
				tries++
				return c.results[tries-1]
			})
			if !errors.Is(err, c.want) || tries != len(c.results) || time.Since(start) != c.waited {
				t.Errorf("%s: got %v after %d tries and %v", name, err, tries, time.Since(start))
			}
		})
	}
}

func TestDoubling(t *testing.T) {
	pauses := Doubling(time.Second, 8)
	for i, least := range map[int]time.Duration{0: time.Second, 1: 2 * time.Second, 4: 16 * time.Second, 7: time.Minute} {
		if pauses[i] < least || pauses[i] > least*5/4 {
			t.Errorf("pause %d is %v, want %v and some jitter", i, pauses[i], least)
		}
	}
}

func TestAfter(t *testing.T) {
	const none = -1
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"7": 7 * time.Second, "0.5": time.Second / 2, "0": 0, "1e30": 1e9 * time.Second,
			date(time.Hour): time.Hour, date(-time.Hour): 0, "": none, "-1": none, "NaN": none, "soon": none,
		} {
			if got, ok := After(http.Header{"Retry-After": {value}}); got != max(want, 0) || ok != (want != none) {
				t.Errorf("%q gives %v, %t; want %v", value, got, ok, want)
			}
		}
	})
}
