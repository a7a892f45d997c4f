package judge

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"drydock/internal/store"
)

// verdicts remembers verdicts by the change that they are about: all of them for one
// session, and on disk those that will hold in a later run.
type verdicts struct {
	judge *Judge
	// scope identifies all else that a verdict depends on.
	scope string

	mu      sync.Mutex
	pending map[string]chan struct{}
	// spool is a nameless file with this session's verdicts, which keeps memory flat.
	spool *os.File
	spans map[string][2]int64
	end   int64
}

type storedVerdict struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
}

// once returns the known verdict on a change, or has it judged. Callers with the same
// change take turns, so that only the first is.
func (c *verdicts) once(ctx context.Context, diff []byte, judge func() (Verdict, error)) (Verdict, error) {
	key := store.Key(c.scope, diff)
	release, err := c.claim(ctx, key)
	if err != nil {
		return Verdict{}, err
	}
	defer release()
	if v, ok := c.load(key); ok {
		v.Cached, v.Seconds, v.Timing = true, 0, nil
		return v, nil
	}
	v, err := judge()
	if err == nil {
		c.save(key, v)
	}
	return v, err
}

func (c *verdicts) claim(ctx context.Context, key string) (release func(), err error) {
	for {
		c.mu.Lock()
		done, busy := c.pending[key]
		if !busy {
			done = make(chan struct{})
			c.pending[key] = done
		}
		c.mu.Unlock()
		if !busy {
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.pending, key)
				close(done)
			}, nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// path is where a verdict is kept between runs, or "" if it is not.
func (c *verdicts) path(key string) string {
	if c.judge.opts.NoCache || c.judge.opts.CacheDir == "" {
		return ""
	}
	return filepath.Join(c.judge.opts.CacheDir, "verdicts", key[:2], key+".json")
}

// load treats a damaged entry as a missing one.
func (c *verdicts) load(key string) (Verdict, bool) {
	c.mu.Lock()
	span, spooled := c.spans[key]
	spool := c.spool
	c.mu.Unlock()
	var data []byte
	if spooled {
		data = make([]byte, span[1])
		_, _ = spool.ReadAt(data, span[0])
	} else if path := c.path(key); path != "" {
		data, _ = os.ReadFile(path)
	}
	var stored storedVerdict
	ok := json.Unmarshal(data, &stored) == nil && stored.Version == version && stored.Verdict.Outcome != ""
	return stored.Verdict, ok
}

// save only logs a failure, since the verdict stands all the same.
func (c *verdicts) save(key string, v Verdict) {
	data, err := json.Marshal(storedVerdict{version, v})
	if path := c.path(key); err == nil && path != "" && v.Outcome != Timeout {
		err = store.Write(path, data)
	} else if err == nil {
		err = c.append(key, data)
	}
	if err != nil {
		c.judge.opts.Log.Warn("a verdict was not cached", "error", err)
	}
}

func (c *verdicts) append(key string, data []byte) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spool == nil {
		if c.spool, err = os.CreateTemp("", "drydock-verdicts-*"); err != nil {
			return err
		}
		_ = os.Remove(c.spool.Name())
	}
	if _, err := c.spool.WriteAt(data, c.end); err != nil {
		return err
	}
	c.spans[key] = [2]int64{c.end, int64(len(data))}
	c.end += int64(len(data))
	return nil
}

func (c *verdicts) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spool == nil {
		return nil
	}
	spool := c.spool
	c.spool, c.spans = nil, map[string][2]int64{}
	return spool.Close()
}
