package localize

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drydock/internal/scan"
)

// record is what Fused knows of one file's content, laid out to be searched as it
// is. The file is cut into chunks: its head, and then one from each definition to
// the next. All numbers but the postings' take four bytes:
//
//	terms, chunks, words, words in names, pairs
//	the words in each chunk
//	each pair of words in a row, rising
//	each term, rising
//	where each term's postings start, and where the last end
//	the postings: a chunk, less the one before, and a count, as varints
//	text: a line of imports, and a line for each definition
type record []byte

const recordHeader = 5

func (r record) number(i int) int { return int(binary.LittleEndian.Uint32(r[4*i:])) }

func (r record) terms() int            { return r.number(0) }
func (r record) chunks() int           { return r.number(1) }
func (r record) words() int            { return r.number(2) }
func (r record) wordsInNames() int     { return r.number(3) }
func (r record) pairs() int            { return r.number(4) }
func (r record) wordsIn(chunk int) int { return r.number(recordHeader + chunk) }

// posting says how often a chunk has the term at some index of a query.
type posting struct{ term, chunk, count int32 }

// seek returns the first place from low on, and before high, whose number is not below t.
func (r record) seek(t term, low, high int) (place int, found bool) {
	for end := high; low < end; {
		if mid := int(uint(low+end) / 2); term(r.number(mid)) < t {
			low = mid + 1
		} else {
			end = mid
		}
	}
	return low, low < high && term(r.number(low)) == t
}

// appendPostings adds those of a query, in the order of its terms and then of chunks.
// A pair is only there or not, and counts as once in the head.
func (r record) appendPostings(found []posting, q *query) []posting {
	n, pair := r.terms(), recordHeader+r.chunks()
	table := pair + r.pairs()
	body, place := r[4*(table+2*n+1):], table
	for w, t := range q.terms {
		var there bool
		if q.roles[w] == wordPair {
			if pair, there = r.seek(t, pair, table); there {
				found = append(found, posting{int32(w), 0, 1})
			}
			continue
		}
		if place, there = r.seek(t, place, table+n); !there {
			continue
		}
		for list, chunk := body[r.number(place+n):r.number(place+n+1)], int32(0); len(list) > 0; {
			step, a := binary.Uvarint(list)
			count, b := binary.Uvarint(list[a:])
			list, chunk = list[a+b:], chunk+int32(step)
			found = append(found, posting{int32(w), chunk, int32(count)})
		}
	}
	return found
}

func (r record) text() string {
	last := recordHeader + r.chunks() + r.pairs() + 2*r.terms()
	return string(r[4*(last+1)+r.number(last):])
}

func (r record) imports() []string {
	line, _, _ := strings.Cut(r.text(), "\n")
	return strings.Fields(line)
}

// definitions returns the one that starts each chunk. The head has an empty one.
func (r record) definitions() []Function {
	lines := strings.Split(r.text(), "\n")
	all := make([]Function, r.chunks())
	for i := 1; i < len(all); i++ {
		fields := strings.Split(lines[i], " ")
		line, _ := strconv.Atoi(fields[1]) // The record has passed its checksum.
		end, _ := strconv.Atoi(fields[2])
		all[i] = Function{Name: fields[0], Line: line, End: end}
	}
	return all
}

// recorder makes records. It keeps its buffers from one to the next.
type recorder struct {
	// keys has a term in the high half and a chunk in the low one for each occurrence.
	keys, pairs, spare []uint64
	terms              []term
}

func (b *recorder) add(t term, chunk int) { b.keys = append(b.keys, uint64(t)<<32|uint64(chunk)) }

func (b *recorder) record(file, text string) []byte {
	var outline scan.Outline
	if language := scan.LanguageOf(file); language != nil {
		outline = language.Outline(text)
	}
	b.keys, b.pairs = b.keys[:0], b.pairs[:0]
	defs := append([]scan.Definition{{}}, outline.Definitions...)
	numbers := make([]uint32, recordHeader, recordHeader+len(defs))
	tail := []byte(strings.ReplaceAll(strings.Join(outline.Imports, " "), "\n", " "))
	for chunk, d := range defs {
		end := len(text)
		if chunk+1 < len(defs) {
			end = defs[chunk+1].Start
		}
		words := b.addWords(text[d.Start:end], chunk)
		numbers = append(numbers, uint32(words))
		numbers[2] += uint32(words)
		if chunk > 0 {
			numbers[3] += uint32(b.addName(d.Name, chunk))
			tail = fmt.Appendf(tail, "\n%s %d %d", d.Name, d.Line, d.End)
		}
	}
	b.sortByTerm(b.pairs)
	for _, pair := range slices.Compact(b.pairs) {
		numbers = append(numbers, uint32(pair>>32))
		numbers[4]++
	}
	terms, starts, postings := b.invert()
	numbers[0], numbers[1] = uint32(len(terms)), uint32(len(defs))
	out := make([]byte, 0, 4*(len(numbers)+len(terms)+len(starts))+len(postings)+len(tail))
	for _, list := range [][]uint32{numbers, terms, starts} {
		for _, n := range list {
			out = binary.LittleEndian.AppendUint32(out, n)
		}
	}
	return append(append(out, postings...), tail...)
}

func (b *recorder) addWords(text string, chunk int) (words int) {
	var before term
	for start, end := nextWord(text, 0); start < end; start, end = nextWord(text, end) {
		b.terms = appendTerms(b.terms[:0], text[start:end])
		for _, t := range b.terms {
			b.add(t, chunk)
		}
		if n := len(b.terms); n > 0 {
			b.pairs = append(b.pairs, uint64(before.then(b.terms[n-1]))<<32)
			before = b.terms[n-1]
		}
		words += len(b.terms)
	}
	return words
}

func (b *recorder) addName(name string, chunk int) (words int) {
	b.add(hash(name).as(asName), chunk)
	b.terms = appendTerms(b.terms[:0], name)
	for _, t := range b.terms {
		b.add(t.as(asSymbol), chunk)
	}
	return len(b.terms)
}

func (b *recorder) invert() (terms, starts []uint32, postings []byte) {
	b.sortByTerm(b.keys)
	var last uint32
	for i := 0; i < len(b.keys); {
		key, count := b.keys[i], 0
		for ; i < len(b.keys) && b.keys[i] == key; i++ {
			count++
		}
		if t := uint32(key >> 32); len(terms) == 0 || terms[len(terms)-1] != t {
			terms, starts, last = append(terms, t), append(starts, uint32(len(postings))), 0
		}
		postings = binary.AppendUvarint(binary.AppendUvarint(postings, uint64(uint32(key)-last)), uint64(count))
		last = uint32(key)
	}
	return terms, append(starts, uint32(len(postings))), postings
}

// sortByTerm is a radix sort, which is several times faster here than a comparison
// sort. It is stable, so each term's chunks stay in order.
func (b *recorder) sortByTerm(keys []uint64) {
	b.spare = slices.Grow(b.spare[:0], len(keys))
	// An even number of passes leaves the result where it began.
	for shift, to := 32, b.spare[:len(keys)]; shift < 64; shift, keys, to = shift+8, to, keys {
		var place [256]int
		for _, key := range keys {
			place[byte(key>>shift)]++
		}
		total := 0
		for digit, count := range place {
			place[digit], total = total, total+count
		}
		for _, key := range keys {
			digit := byte(key >> shift)
			to[place[digit]] = key
			place[digit]++
		}
	}
}
