package retrieve

import (
	"context"
	"slices"

	"drydock/internal/code"
)

// Bodies returns the functions of some files that can serve as snippets, in the order of
// the text. Those that share a name with a faulty function cannot, and a constructor can
// only for another.
func (s Site) Bodies(paths []string) []*code.Symbol {
	var names []string
	constructing := false
	for _, u := range s.Units {
		if f := s.Symbol(u); f.Kind == code.Function {
			names, constructing = append(names, f.Name), constructing || f.Constructor
		}
	}
	var found []*code.Symbol
	for _, path := range paths {
		found = append(found, slices.DeleteFunc(s.Index.InFile(path), func(f *code.Symbol) bool {
			return f.Kind != code.Function || f.Abstract || f.Constructor && !constructing || slices.Contains(names, f.Name) || s.shows(f)
		})...)
	}
	return found
}

// OwnBodies is Bodies of the files that hold the faulty code.
func (s Site) OwnBodies() []*code.Symbol { return s.Bodies(s.paths()) }

// Weighting says how the likeness of code is weighed against that of comments.
type Weighting struct {
	// Start is the weight of code before it is tuned.
	Start float64
	// Passes is how often the tuning goes over the candidates. Each moves the weight
	// by Rate, times how far its score is below Target, times its code's cosine.
	Passes       int
	Rate, Target float64
}

// tune returns the weight of code for candidates with these cosines.
func (w Weighting) tune(ofCode, ofComments []float64) float64 {
	weight := w.Start
	for range w.Passes {
		for i, c := range ofCode {
			// The conversion keeps processors with a fused multiply-add to the same result.
			weight = min(max(weight+float64(w.Rate*(w.Target-blend(weight, c, ofComments[i]))*c), 0), 1)
		}
	}
	return weight
}

func blend(weight, ofCode, ofComments float64) float64 {
	return float64(weight*ofCode) + float64((1-weight)*ofComments)
}

// Snippets returns the n candidates that are most like the faulty code, and the weight
// that code had in that. Code is compared with code, and comments with comments. Where
// either side has no comments, the cosine of the code stands in for theirs. With several
// units, a candidate counts by the one that it is most like.
func (s Site) Snippets(ctx context.Context, similar Similar, candidates []*code.Symbol, w Weighting, n int) ([]Hit, float64, error) {
	var asked, held parts
	for _, u := range s.Units {
		if f := s.Symbol(u); f.Kind == code.Function {
			asked.add(f.Apart())
		} else {
			asked.add(u.Apart())
		}
	}
	for _, f := range candidates {
		held.add(f.Apart())
	}
	byCode, err := similar(ctx, asked.code, held.code)
	if err != nil {
		return nil, 0, err
	}
	var byComments [][]float64
	if asked.commented && held.commented {
		if byComments, err = similar(ctx, asked.comments, held.comments); err != nil {
			return nil, 0, err
		}
	}
	ofCode, ofComments := make([]float64, len(candidates)), make([]float64, len(candidates))
	for i := range candidates {
		for unit := range s.Units {
			c, m := byCode[unit][i], byCode[unit][i]
			if asked.comments[unit] != "" && held.comments[i] != "" {
				m = byComments[unit][i]
			}
			if unit == 0 || c+m > ofCode[i]+ofComments[i] {
				ofCode[i], ofComments[i] = c, m
			}
		}
	}
	weight := w.tune(ofCode, ofComments)
	scores := make([]float64, len(candidates))
	for i := range scores {
		scores[i] = blend(weight, ofCode[i], ofComments[i])
	}
	return best(candidates, scores, n), weight, nil
}

// parts holds the code and the comments of several functions.
type parts struct {
	code, comments []string
	commented      bool
}

func (p *parts) add(code, comments string) {
	p.code, p.comments, p.commented = append(p.code, code), append(p.comments, comments), p.commented || comments != ""
}
