package localize

import (
	"bytes"
	"unicode"

	"drydock/internal/scan"
)

// term is the hash of a word's stem. Two words that share one merely match each other.
type term uint32

// A word that names a definition, and the exact name, are terms apart from the plain word.
const (
	asSymbol = 0x9e3779b9
	asName   = 0x7f4a7c15
)

func hash[T string | []byte](text T) term {
	h := term(2166136261) // FNV-1a
	for i := range len(text) {
		h = (h ^ term(text[i])) * 16777619
	}
	return h
}

func (t term) as(role term) term { return (t ^ role) * 0x85ebca6b }

// then is the term of two words in a row.
func (t term) then(next term) term { return (t<<13|t>>19)*0xc2b2ae35 ^ next }

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// nextWord returns the bounds of the first word at or after from. At the end they are equal.
func nextWord(text string, from int) (start, end int) {
	for start = from; start < len(text) && !scan.InWord[text[start]]; {
		start++
	}
	// Text in other scripts often runs into a name without a space.
	for end = start; end < len(text) && scan.InWord[text[end]] && text[end] < 0x80 == (text[start] < 0x80); {
		end++
	}
	return start, end
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

// longestWord keeps encoded data out of the index.
const longestWord = 80

// appendTerms adds the terms of a word: each part of get_url or getURL, and then the
// whole, which is the same for both. Single letters have none.
func appendTerms(terms []term, word string) []term {
	if len(word) < 2 || len(word) > longestWord {
		return terms
	}
	var buffer [longestWord]byte
	lower, start, parts := buffer[:0], 0, 0
	for i := 0; i <= len(word); i++ {
		ends := i == len(word) || word[i] == '_' || i > 0 && isUpper(word[i]) &&
			(!isUpper(word[i-1]) || i+2 < len(word) && isLower(word[i+1]) && isLower(word[i+2]))
		if ends && len(lower) > start {
			if parts++; len(lower)-start > 1 {
				terms = append(terms, hash(stem(lower[start:])))
			}
			start = len(lower)
		}
		switch {
		case i == len(word) || word[i] == '_':
		case isUpper(word[i]):
			lower = append(lower, word[i]|0x20)
		default:
			lower = append(lower, word[i])
		}
	}
	if parts > 1 {
		terms = append(terms, hash(stem(lower)))
	}
	return terms
}

// termsOf returns the terms of every word of text.
func termsOf(text string) (terms []term) {
	for start, end := nextWord(text, 0); start < end; start, end = nextWord(text, end) {
		terms = appendTerms(terms, text[start:end])
	}
	return terms
}

// stem cuts off the English endings that most often part a report's word from the
// code's: parse, parses, parsed, parser and parsing all give "pars".
func stem(w []byte) []byte {
	cut := func(suffix string, least int) bool {
		n := len(w) - len(suffix)
		if n < least || string(w[n:]) != suffix {
			return false
		}
		w = w[:n]
		return true
	}
	if n := len(w); n > 3 && w[n-1] == 's' && w[n-2] != 's' && w[n-2] != 'u' {
		w = w[:n-1]
	}
	if cut("ing", 4) || cut("ed", 3) || cut("er", 4) || cut("ion", 5) || cut("e", 3) {
		if n := len(w); n > 3 && w[n-1] == w[n-2] && bytes.IndexByte([]byte("lsz"), w[n-1]) < 0 {
			w = w[:n-1]
		}
		cut("i", 3)
		return w
	}
	cut("y", 3)
	return w
}
