package localize

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// role says what a term of a query is matched against.
type role uint8

const (
	plainWord role = iota
	symbolWord
	exactName
	wordPair
)

// query is a report as terms. Its lists run side by side, in the order of the terms.
type query struct {
	terms   []term
	roles   []role
	weights []float64
	// words are how the report spells them.
	words []string
}

const (
	// longestReport bounds the work that a pasted log can cause.
	longestReport = 256 << 10
	// titleFactor scales the words of the first line.
	titleFactor = 2
	// proseFactor scales a word, as the name of a definition, where it reads as plain English.
	proseFactor = 0.3
)

var (
	// boilerplate matches what a form or a tool wrote: comments in an issue template,
	// and lists of versions.
	boilerplate = regexp.MustCompile(`(?s:<!--.*?-->)|(?m:^[ \t*-]*[\w.-]+(?:[ \t]*[:=]+[ \t]*|[ \t]+)(?:None|v?\d+\.\d\S*)[ \t\r]*$)`)
	label       = regexp.MustCompile(`^\s*(?:Summary|Title): `)

	stopWords = func() map[string]bool {
		m := map[string]bool{}
		for w := range strings.FieldsSeq(`about above actual actually after again also am an and any are as at be because been before behavior
			behaviour being below between both bug but by can cannot com could currently describe description did do does doesn doing don
			during each etc even example expect expected few fine following for from further github had has have having he hello here hi his
			how however http https if in instead into is isn issue it its just know like ll look looks may maybe me might more most much my
			need no nor not now of on once one only or other our out over please probably problem re really reproduce same see seem seems
			she should since so some something steps still such sure than thank thanks that the their them then there these they think this
			those through to too tried try trying under until us use used using ve very want was way we were what when where whether which
			while who why will with work works would www you your`) {
			m[w] = true
		}
		return m
	}()
)

func newQuery(report string) *query {
	type entry struct {
		role   role
		word   string
		count  float64
		inHead bool
		asCode bool
	}
	text := strings.TrimSpace(label.ReplaceAllString(boilerplate.ReplaceAllString(report, " "), ""))
	titleEnd := strings.IndexByte(text+"\n", '\n')
	entries := map[term]*entry{}
	var (
		terms      []term
		before     term
		beforeWord string
	)
	for start, end := nextWord(text, 0); start < end; start, end = nextWord(text, end) {
		word := text[start:end]
		add := func(t term, r role, spelling string) *entry {
			if entries[t] == nil {
				entries[t] = &entry{role: r, word: spelling}
			}
			e := entries[t]
			e.count++
			e.inHead = e.inHead || start < titleEnd
			return e
		}
		if terms = appendTerms(terms[:0], word); len(terms) == 0 {
			continue
		}
		if beforeWord != "" && (!stopWords[strings.ToLower(word)] || !stopWords[strings.ToLower(beforeWord)]) {
			add(before.then(terms[len(terms)-1]), wordPair, `"`+beforeWord+" "+word+`"`)
		}
		before, beforeWord = terms[len(terms)-1], word
		code := len(terms) > 1 || looksLikeCode(text, start, end)
		if stopWords[strings.ToLower(word)] && !code {
			continue
		}
		for _, t := range terms {
			add(t, plainWord, word)
			add(t.as(asSymbol), symbolWord, word)
		}
		e := add(hash(word).as(asName), exactName, word)
		e.asCode = e.asCode || code
	}
	q := &query{terms: slices.Sorted(maps.Keys(entries))}
	for _, t := range q.terms {
		e := entries[t]
		weight := 1 + math.Log(e.count)
		if e.inHead {
			weight *= titleFactor
		}
		if e.role == exactName && !e.asCode {
			weight *= proseFactor
		}
		q.roles, q.weights, q.words = append(q.roles, e.role), append(q.weights, weight), append(q.words, e.word)
	}
	return q
}

// looksLikeCode tells a name from an English word by what stands around it.
func looksLikeCode(text string, start, end int) bool {
	before, after := " "+text[max(start-2, 0):start], text[end:min(end+2, len(text))]+"  "
	switch last := before[len(before)-1]; {
	case text[start] == '_', last == '`', last == '.', last == '@', after[0] == '(', after[0] == '`':
		return true
	case after[0] == '.':
		return isLower(after[1]) || isUpper(after[1]) || after[1] == '_'
	case isUpper(text[start]):
		// A capital within a sentence.
		return last == ' ' && len(before) == 3 && isLower(before[1])
	}
	return false
}

// find returns the index of a term, or -1.
func (q *query) find(t term) int {
	if i, ok := slices.BinarySearch(q.terms, t); ok {
		return i
	}
	return -1
}
