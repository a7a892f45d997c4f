package judge

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxWait is how long a container waits for a patch. Then it is removed, so that an idle
// session does not keep one of the Judge's places from those that are at work.
const maxWait = 2 * time.Minute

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
	// queue holds the waiting containers, oldest first. Each has one of the Judge's places.
	queue []*standby
}

// standby is a container that has been started ahead of its patch.
type standby struct {
	// ready gives the container, or nil if its start failed.
	ready  chan *runner
	expiry *time.Timer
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
	p.trim()
	p.fill(false)
}

// pass notes a patch that needed no container.
func (p *pool) pass() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected--
	p.trim()
}

func (p *pool) fill(hurry bool) {
	for len(p.queue) < p.expected && p.ctx.Err() == nil && p.judge.waiting.TryAcquire(1) {
		s := &standby{ready: make(chan *runner, 1)}
		s.expiry = time.AfterFunc(maxWait, func() { p.expire(s) })
		p.queue = append(p.queue, s)
		p.judge.background.Go(func() {
			r, _ := p.start(p.ctx, hurry) // Whoever needs this one will start another, and meet the error then.
			s.ready <- r
		})
	}
}

// trim removes the newest containers for which no patch is expected.
func (p *pool) trim() {
	for len(p.queue) > max(p.expected, 0) {
		p.discard(p.dequeue(len(p.queue) - 1))
	}
}

func (p *pool) expire(s *standby) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.queue, s); i >= 0 {
		p.discard(p.dequeue(i))
	}
}

// dequeue takes a container out of the queue, and frees its place.
func (p *pool) dequeue(i int) *standby {
	s := p.queue[i]
	p.queue = slices.Delete(p.queue, i, i+1)
	s.expiry.Stop()
	p.judge.waiting.Release(1)
	return s
}

// take returns a container that no patch has been in. Busy says that the next patch
// is likely to be waiting already.
func (p *pool) take(ctx context.Context, busy bool) (*runner, error) {
	p.mu.Lock()
	p.expected--
	var s *standby
	if len(p.queue) > 0 {
		s = p.dequeue(0)
	}
	p.fill(busy)
	p.mu.Unlock()

	if s != nil {
		select {
		case <-ctx.Done():
			p.discard(s)
			return nil, ctx.Err()
		case r := <-s.ready:
			if r != nil {
				return r, nil
			}
		}
	}
	return p.start(ctx, true)
}

func (p *pool) discard(s *standby) {
	p.judge.background.Go(func() {
		if r := <-s.ready; r != nil {
			p.judge.retire(r)
		}
	})
}

func (p *pool) close() {
	p.cancel()
	p.expect(0)
}
