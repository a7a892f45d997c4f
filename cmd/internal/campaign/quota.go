package campaign

import "sync"

// quota hands out numbers from 0 for as long as the work under way might not fill it.
type quota struct {
	changed                     *sync.Cond
	wanted, next, running, kept int
	closed                      bool
}

func newQuota(wanted int) *quota {
	return &quota{changed: sync.NewCond(new(sync.Mutex)), wanted: wanted}
}

// take waits for the next number. It returns false once the quota is filled or closed.
func (q *quota) take() (int, bool) {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	for q.wanted > 0 && q.kept+q.running >= q.wanted && q.running > 0 && !q.closed {
		q.changed.Wait()
	}
	if q.closed || q.wanted > 0 && q.kept >= q.wanted {
		return 0, false
	}
	q.next++
	q.running++
	return q.next - 1, true
}

func (q *quota) done(kept bool) {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	q.running--
	if kept {
		q.kept++
	}
	q.changed.Broadcast()
}

// close lets no more numbers be taken.
func (q *quota) close() {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	q.closed = true
	q.changed.Broadcast()
}
