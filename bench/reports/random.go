package reports

import (
	"math"
	"math/bits"
	"slices"
)

// twister is Python's random.Random: the Mersenne Twister with its way of seeding,
// sampling and shuffling. A seed therefore picks the bugs that it picks in the Python
// tools whose manifests and figures are published.
type twister struct {
	state [624]uint32
	next  int
}

func newTwister(seed uint64) *twister {
	t := new(twister)
	s, n := &t.state, len(t.state)
	s[0] = 19650218
	for i := 1; i < n; i++ {
		s[i] = 1812433253*(s[i-1]^s[i-1]>>30) + uint32(i)
	}
	key := []uint32{uint32(seed)}
	if seed>>32 != 0 {
		key = append(key, uint32(seed>>32))
	}
	for step, i := 0, 1; step < 2*n-1; step++ {
		if before := s[i-1] ^ s[i-1]>>30; step < n {
			s[i] = (s[i] ^ before*1664525) + key[step%len(key)] + uint32(step%len(key))
		} else {
			s[i] = (s[i] ^ before*1566083941) - uint32(i)
		}
		if i++; i == n {
			s[0], i = s[n-1], 1
		}
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) uint32() uint32 {
	s, i, n := &t.state, t.next, len(t.state)
	y := s[i]&(1<<31) | s[(i+1)%n]&(1<<31-1)
	s[i] = s[(i+397)%n] ^ y>>1 ^ y&1*0x9908b0df
	y, t.next = s[i], (i+1)%n
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below returns a number from 0 to n-1.
func (t *twister) below(n int) int {
	for {
		if r := int(t.uint32() >> (32 - bits.Len(uint(n)))); r < n {
			return r
		}
	}
}

func shuffled[T any](items []T, seed uint64) []T {
	t, items := newTwister(seed), slices.Clone(items)
	for i := len(items) - 1; i > 0; i-- {
		j := t.below(i + 1)
		items[i], items[j] = items[j], items[i]
	}
	return items
}

// Sample draws k of the items. If there are no more than that, it returns them as they are.
func Sample[T any](items []T, k int, seed uint64) (drawn []T) {
	n := len(items)
	if k >= n {
		return items
	}
	t, small := newTwister(seed), 21.0
	if k > 5 {
		small += math.Pow(4, math.Ceil(math.Log(float64(3*k))/math.Log(4)))
	}
	// Python draws from a small population by removal, and from a large one by rejection.
	if float64(n) <= small {
		pool := slices.Clone(items)
		for i := range k {
			j := t.below(n - i)
			drawn, pool[j] = append(drawn, pool[j]), pool[n-i-1]
		}
		return drawn
	}
	for taken := map[int]bool{}; len(drawn) < k; {
		if j := t.below(n); !taken[j] {
			drawn, taken[j] = append(drawn, items[j]), true
		}
	}
	return drawn
}
