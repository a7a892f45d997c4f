// Package retry repeats work that failed for a reason that may pass.
package retry

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Policy says which failures are tried again, and when.
type Policy struct {
	// Pauses holds the wait before each further try.
	Pauses []time.Duration
	// Transient reports whether the same work may yet succeed.
	Transient func(error) bool
	// AtLeast, if set, returns the wait that the server asked for with an error.
	AtLeast func(error) time.Duration
	// Notify, if set, is called before each wait.
	Notify func(err error, pause time.Duration)
}

// Do calls try until it succeeds, fails for good or has used up the pauses, and returns
// its last error. If ctx ends first, Do returns the error of ctx.
func (p Policy) Do(ctx context.Context, try func() error) error {
	for _, pause := range p.Pauses {
		err := try()
		if err == nil || !p.Transient(err) {
			return err
		}
		if p.AtLeast != nil {
			pause = max(pause, p.AtLeast(err))
		}
		if p.Notify != nil && ctx.Err() == nil {
			p.Notify(err, pause)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return try()
}

// Doubling returns n pauses that double from first up to a minute. Each is up to a
// quarter longer by chance, so that clients do not all return together.
func Doubling(first time.Duration, n int) []time.Duration {
	pauses := make([]time.Duration, n)
	for i := range pauses {
		pause := first << i
		pauses[i] = min(pause+rand.N(pause/4+1), time.Minute)
	}
	return pauses
}

// After returns the wait that a Retry-After header asks for, in seconds or as a date.
func After(header http.Header) (wait time.Duration, ok bool) {
	const longest = 1e9 // Seconds. Many more would overflow a Duration.
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longest) * float64(time.Second)), true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0), true
	}
	return 0, false
}
