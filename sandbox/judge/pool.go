package judge

import (
	"context"
	"sync"
	"time"
)

// shelfLife is how long a waiting container is used for; the supervisor leaves after 30 minutes.
const shelfLife = 25 * time.Minute

// pool keeps started containers for the patches that a session expects.
type pool struct {
	judge *Judge
	// start is told to hurry if no core will be free for a rehearsal.
	start func(ctx context.Context, hurry bool) (*runner, error)

	// ctx ends with the session, and with it the starts that are under way.
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	expected int
	// queue holds a channel for each container, oldest first. It gives nil if the start failed.
	queue []chan *runner
}

func newPool(j *Judge, start func(context.Context, bool) (*runner, error)) *pool {
	p := &pool{judge: j, start: start}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// expect sets how many more patches are coming, and starts containers for the first of them.
func (p *pool) expect(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected = n
	p.fill(false)
}

// pass notes a patch that needed no container.
func (p *pool) pass() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected--
}

func (p *pool) fill(hurry bool) {
	for len(p.queue) < p.expected && p.ctx.Err() == nil && p.judge.waiting.TryAcquire(1) {
		ready := make(chan *runner, 1)
		p.queue = append(p.queue, ready)
		p.judge.background.Go(func() {
			r, _ := p.start(p.ctx, hurry) // Whoever needs this one will start another, and meet the error then.
			ready <- r
		})
	}
}

// take returns a container that no patch has been in. Busy says that the next patch
// is likely to be waiting already.
func (p *pool) take(ctx context.Context, busy bool) (*runner, error) {
	p.mu.Lock()
	p.expected--
	var ready chan *runner
	if len(p.queue) > 0 {
		ready, p.queue = p.queue[0], p.queue[1:]
		p.judge.waiting.Release(1)
	}
	p.fill(busy)
	p.mu.Unlock()

	if ready != nil {
		select {
		case <-ctx.Done():
			p.discard(ready)
			return nil, ctx.Err()
		case r := <-ready:
			if r != nil && time.Since(r.started) < shelfLife {
				return r, nil
			} else if r != nil {
				p.judge.retire(r)
			}
		}
	}
	return p.start(ctx, true)
}

func (p *pool) discard(ready chan *runner) {
	p.judge.background.Go(func() {
		if r := <-ready; r != nil {
			p.judge.retire(r)
		}
	})
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancel()
	for _, ready := range p.queue {
		p.judge.waiting.Release(1)
		p.discard(ready)
	}
	p.queue = nil
}
