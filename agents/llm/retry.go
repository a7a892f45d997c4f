package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	// tries, at the default back-off, rides out a server's restart: about a minute.
	tries    = 7
	maxPause = time.Minute
)

// statusError is an HTTP error from the server or from a proxy in front of it.
type statusError struct {
	code       int
	message    string
	retryAfter time.Duration
}

func newStatusError(resp *http.Response, body []byte) *statusError {
	e := &statusError{code: resp.StatusCode, message: string(body)}
	var parsed struct{ Error string }
	if json.Unmarshal(body, &parsed) == nil && parsed.Error != "" {
		e.message = parsed.Error
	}
	if n, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16); err == nil {
		e.retryAfter = time.Duration(n) * time.Second
	}
	return e
}

func (e *statusError) Error() string {
	if e.message == "" {
		return fmt.Sprintf("HTTP %d: %s", e.code, http.StatusText(e.code))
	}
	return fmt.Sprintf("HTTP %d: %s", e.code, e.message)
}

// status returns the HTTP status behind err, or 0.
func status(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.code
	}
	return 0
}

func busy(err error) bool {
	return status(err) == http.StatusServiceUnavailable || status(err) == http.StatusTooManyRequests
}

// transient reports whether the same request may yet succeed: after a lost
// connection, a full queue or a crashed runner.
func transient(err error) bool {
	if errors.Is(err, ErrTimeout) || errors.Is(err, ErrPromptTooLong) {
		return false
	}
	code := status(err)
	return code == 0 || code >= http.StatusInternalServerError || code == http.StatusRequestTimeout || busy(err)
}

// retry runs do until it succeeds, fails for good or has had all its tries.
func retry(ctx context.Context, backoff time.Duration, again func(error) bool, do func() error) error {
	for try := 1; ; try++ {
		err := do()
		if err == nil || !again(err) || try == tries {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause(backoff, try, err)):
		}
	}
}

// pause doubles with each try, with jitter so that clients do not return together.
func pause(backoff time.Duration, try int, err error) time.Duration {
	d := backoff << (try - 1)
	d += rand.N(d/4 + 1)
	if e, ok := errors.AsType[*statusError](err); ok {
		d = max(d, e.retryAfter)
	}
	return min(d, maxPause)
}
