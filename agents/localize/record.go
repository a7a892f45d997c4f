package localize

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"drydock/internal/scan"
)

// record is what Fused knows of one file's content, laid out to be searched as it
// is. The file is cut into chunks: its head, and then one from each definition to
// the next. All numbers but the postings' take four bytes:
//
//	terms, chunks, words, words in names
//	the words in each chunk
//	each term, rising
//	where each term's postings start, and where the last end
//	the postings: a chunk, less the one before, and a count, as varints
//	text: a line of imports, and a line for each definition
type record []byte

const recordHeader = 4

func (r record) number(i int) int { return int(binary.LittleEndian.Uint32(r[4*i:])) }

func (r record) terms() int            { return r.number(0) }
func (r record) chunks() int           { return r.number(1) }
func (r record) words() int            { return r.number(2) }
func (r record) wordsInNames() int     { return r.number(3) }
func (r record) wordsIn(chunk int) int { return r.number(recordHeader + chunk) }

// posting says how often a chunk has the term at some index of a query.
type posting struct{ term, chunk, count int32 }

// appendPostings adds those of wanted, which must rise, in the order of terms and then of chunks.
func (r record) appendPostings(found []posting, wanted []term) []posting {
	n, table := r.terms(), recordHeader+r.chunks()
	body, low := r[4*(table+2*n+1):], 0
	for w, t := range wanted {
		for high := n; low < high; {
			if mid := int(uint(low+high) / 2); term(r.number(table+mid)) < t {
				low = mid + 1
			} else {
				high = mid
			}
		}
		if low == n || term(r.number(table+low)) != t {
			continue
		}
		for list, chunk := body[r.number(table+n+low):r.number(table+n+low+1)], int32(0); len(list) > 0; {
			step, a := binary.Uvarint(list)
			count, b := binary.Uvarint(list[a:])
			list, chunk = list[a+b:], chunk+int32(step)
			found = append(found, posting{int32(w), chunk, int32(count)})
		}
	}
	return found
}

func (r record) text() string {
	last := recordHeader + r.chunks() + 2*r.terms()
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
		_, _ = fmt.Sscan(lines[i], &all[i].Name, &all[i].Line, &all[i].End) // newRecord wrote it.
	}
	return all
}

// recorder makes records. It keeps its buffers from one to the next.
type recorder struct {
	// keys has a term in the high half and a chunk in the low one for each occurrence.
	keys, spare []uint64
	terms       []term
}

func (b *recorder) add(t term, chunk int) { b.keys = append(b.keys, uint64(t)<<32|uint64(chunk)) }

func (b *recorder) record(file, text string) []byte {
	var outline scan.Outline
	if language := scan.LanguageOf(file); language != nil {
		outline = language.Outline(text)
	}
	b.keys = b.keys[:0]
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
	terms, starts, postings := b.invert()
	numbers[0], numbers[1] = uint32(len(terms)), uint32(len(defs))
	out := make([]byte, 0, 4*(len(numbers)+len(terms)+len(starts))+len(postings)+len(tail)+checksumBytes)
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
			b.add(before.then(b.terms[n-1]), 0)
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
	b.sortByTerm()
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
func (b *recorder) sortByTerm() {
	b.spare = slices.Grow(b.spare[:0], len(b.keys))[:len(b.keys)]
	for shift := 32; shift < 64; shift += 8 {
		var place [256]int
		for _, key := range b.keys {
			place[byte(key>>shift)]++
		}
		total := 0
		for digit, count := range place {
			place[digit], total = total, total+count
		}
		for _, key := range b.keys {
			digit := byte(key >> shift)
			b.spare[place[digit]] = key
			place[digit]++
		}
		b.keys, b.spare = b.spare, b.keys
	}
}
