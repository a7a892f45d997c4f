package localize

import (
	"fmt"

	"drydock/internal/clean"
)

// functions returns the definitions of a file that match best.
func (e *evidence) functions(file int) (best []Function) {
	scores := e.chunkScores(file, nil)
	var all []Function
	for _, chunk := range byScore(scores) {
		if chunk == 0 || scores[chunk] == 0 || len(best) == 5 {
			continue
		}
		if all == nil {
			all = e.records[file].definitions()
		}
		all[chunk].Score = min(scores[chunk]/e.bestFunction, 1)
		best = append(best, all[chunk])
	}
	return best
}

// reasons puts the signals that did most for a file into words.
func (e *evidence) reasons(file int, functions []Function) (reasons []string) {
	gains := make([]float64, signals)
	for s, weight := range weights {
		gains[s] = weight * e.values[s][file]
	}
	// A reader is told first what is certain, however little it weighs.
	gains[named], gains[traced] = 100*gains[named], 100*gains[traced]
	for _, s := range byScore(gains) {
		if reason := e.reason(signal(s), file, functions); gains[s] > 0 && len(reasons) < 4 && reason != "" {
			reasons = append(reasons, reason)
		}
	}
	if e.aside[file] {
		reasons = append(reasons, "ranked lower as a test, an example or vendored code")
	}
	return reasons
}

func (e *evidence) reason(s signal, file int, functions []Function) string {
	switch s {
	case content:
		return "mentions " + e.wordsOf(file, plainWord)
	case function:
		if len(functions) > 0 {
			return fmt.Sprintf("best match at %s, line %d", functions[0].Name, functions[0].Line)
		}
	case symbols:
		return "has names like " + e.wordsOf(file, symbolWord)
	case phrases:
		return "has the phrases " + e.wordsOf(file, wordPair)
	case defines:
		return "defines " + e.wordsOf(file, exactName)
	case pathWords:
		return "its path matches"
	case named:
		return e.named[file].reason
	case traced:
		return e.traced[file].reason
	case similarCommits:
		return fmt.Sprintf("changed by %q", clean.Line(e.subject[file], 60))
	case churn:
		return "changed of late"
	case neighbours:
		return "imported by " + e.paths[e.importer[file]]
	case meaning:
		return "close in meaning"
	}
	return ""
}
