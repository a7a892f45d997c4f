package retrieve

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// The ways of choosing the other files that snippets come from.
const (
	// ByWords takes the files with the function that shares most words with the faulty
	// code, rare words counting more. Nearby files win among equals.
	ByWords = "words"
	// ByName takes the files of the same folder whose names are most like the faulty file's.
	ByName = "name"
)

// nearness is the weight of a file's place and name beside that of its words.
const nearness = 0.1

// SimilarFiles returns up to n other files that hold snippets, the most similar first.
// It needs no model, so that only those files have to be embedded.
func (s Site) SimilarFiles(method string, n int) []string {
	paths := slices.DeleteFunc(s.otherPaths(), func(p string) bool {
		return method == ByName && s.near(p) < 1 || len(s.Bodies([]string{p})) == 0
	})
	scores := map[string]float64{}
	if method == ByWords {
		scores = s.sharedWords(paths)
	}
	for _, p := range paths {
		scores[p] += float64(nearness * s.near(p) / 2)
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(scores[b], scores[a]) })
	return paths[:min(n, len(paths))]
}

// near scores a file by the faulty file that it is closest to: less than 1 for the
// likeness of their names, and 1 more if they share a folder.
func (s Site) near(file string) float64 {
	most := 0.0
	for _, u := range s.Units {
		a, b := path.Base(file), path.Base(u.Path)
		score := 1 - float64(levenshtein.ComputeDistance(a, b)+1)/float64(max(len(a), len(b))+1)
		if path.Dir(file) == path.Dir(u.Path) {
			score++
		}
		most = max(most, score)
	}
	return most
}

// sharedWords gives each file the highest cosine between the words of one of its
// functions and those of a unit, each word weighted by its rarity.
func (s Site) sharedWords(paths []string) map[string]float64 {
	functions := s.Bodies(paths)
	words, counts := make([][]string, len(functions)), map[string]int{}
	for i, f := range functions {
		words[i] = wordsOf(f.Text())
		for _, w := range words[i] {
			counts[w]++
		}
	}
	weigh := func(words []string, keep func(string) bool) (sum float64) {
		for _, w := range words {
			if keep == nil || keep(w) {
				rarity := math.Log(1 + float64(len(functions))/float64(1+counts[w]))
				sum += float64(rarity * rarity)
			}
		}
		return sum
	}
	scores := map[string]float64{}
	for _, u := range s.Units {
		own := wordsOf(u.Text)
		size := weigh(own, nil)
		for i, f := range functions {
			if shared := weigh(words[i], func(w string) bool { _, ok := slices.BinarySearch(own, w); return ok }); shared > 0 {
				scores[f.Path] = max(scores[f.Path], math.Round(1e6*shared/math.Sqrt(size*weigh(words[i], nil)))/1e6)
			}
		}
	}
	return scores
}

// wordsOf returns the distinct words of a text in order and in lower case, with names
// split into theirs.
func wordsOf(text string) []string {
	words := map[string]bool{}
	start, previous := 0, ' '
	for i, r := range text + " " {
		if unicode.IsLetter(previous) && (!unicode.IsLetter(r) || unicode.IsUpper(r) && !unicode.IsUpper(previous)) {
			words[strings.ToLower(text[start:i])] = true
			start = i
		} else if !unicode.IsLetter(previous) {
			start = i
		}
		previous = r
	}
	return slices.Sorted(maps.Keys(words))
}
