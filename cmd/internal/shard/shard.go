// Package shard splits work between processes that never talk to each other. Each
// computes the same split from the same input, and takes its own part.
package shard

import (
	"fmt"
	"strconv"
	"strings"
)

// Most is the largest number of shards.
const Most = 10000

// Shard is part Index, from 1, of Count. The zero value is the whole of the work.
// A pointer to one is a command-line flag.
type Shard struct{ Index, Count int }

// Parse reads "I/N".
func Parse(text string) (Shard, error) {
	i, n, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(strings.TrimSpace(i))
	count, errCount := strconv.Atoi(strings.TrimSpace(n))
	switch {
	case errIndex != nil || errCount != nil:
		return Shard{}, fmt.Errorf("%q is not I/N; give 2/8 for the second of eight shards", text)
	case count < 1 || count > Most:
		return Shard{}, fmt.Errorf("there can be 1 to %d shards, not %d", Most, count)
	case index < 1 || index > count:
		return Shard{}, fmt.Errorf("shards are numbered from 1 to %d, so there is no shard %d", count, index)
	}
	return Shard{index, count}, nil
}

// Whole reports whether no shard was asked for.
func (s Shard) Whole() bool { return s.Count == 0 }

func (s Shard) String() string {
	if s.Whole() {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Set is Parse for a flag.
func (s *Shard) Set(text string) (err error) {
	*s, err = Parse(text)
	return err
}

// Type names a flag's value.
func (*Shard) Type() string { return "I/N" }

// Ranges spells rising numbers as "1-3,7", which is also how Slurm takes them.
func Ranges(numbers []int) string {
	var parts []string
	for start, end := 0, 0; start < len(numbers); start = end {
		for end++; end < len(numbers) && numbers[end] == numbers[end-1]+1; {
			end++
		}
		part := strconv.Itoa(numbers[start])
		if end-start > 1 {
			part += "-" + strconv.Itoa(numbers[end-1])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
