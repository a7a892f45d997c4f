//go:build tuning

package localize

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"drydock/bench/reports"
	"drydock/internal/gitcache"
	"drydock/internal/snapshot"
)

var (
	tuningData  = flag.String("data", "", "SWE-bench rows, each with one true file")
	tuningRepos = flag.String("repos", "", "the folder of their mirrors")
	tuningIndex = flag.String("index", "", "the index's folder (default: none)")
)

var signalNames = [signals]string{
	content: "content", function: "function", symbols: "symbols", phrases: "phrases", defines: "definitions", pathWords: "path",
	named: "named", traced: "trace", similarCommits: "similar commits", churn: "churn", neighbours: "neighbours", meaning: "meaning",
}

type vector = [signals]float64

// example has the signals of one bug's files: the true one, and then the others from the best down.
type example struct {
	repo  string
	files []vector
}

func examples(t *testing.T) (all []example) {
	d, err := reports.Load(t.Context(), reports.Source{Selector: "swebench", Data: map[string]string{"": *tuningData}})
	check(t, err)
	x := NewIndex(*tuningIndex)
	for _, in := range d.Instances {
		repo, err := gitcache.New(*tuningRepos, nil).Find(t.Context(), in.URL(), in.Commit)
		check(t, err)
		s, err := snapshot.OfCommit(t.Context(), repo, in.Commit, "")
		check(t, err)
		e, err := x.gather(t.Context(), s.Only(in.Suffixes), in.Report, Options{})
		check(t, err)
		truth, one := slices.Index(e.paths, in.Labels[0].Path), example{repo: in.Repo}
		for _, i := range slices.Insert(slices.DeleteFunc(byScore(e.scores()), func(i int) bool { return i == truth }), 0, truth) {
			var v vector
			for s := range v {
				if v[s] = e.values[s][i]; e.aside[i] {
					v[s] *= asideFactor
				}
			}
			one.files = append(one.files, v)
		}
		all = append(all, one)
	}
	return all
}

func dot(a, b *vector) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// fit finds the weights, none negative, under which a softmax over each bug's best
// files gives the true one the most likelihood. They all start at 1.
func fit(all []example) (w vector) {
	const steps, rate, decay, rivals = 150, 2, 0.004, 80
	for s := range w {
		w[s] = 1
	}
	for range steps {
		var slope vector
		for _, e := range all {
			var mean vector
			total := 0.0
			for _, f := range e.files[:min(len(e.files), rivals)] {
				p := math.Exp(dot(&w, &f))
				total += p
				for s := range mean {
					mean[s] += p * f[s]
				}
			}
			for s := range slope {
				slope[s] += (e.files[0][s] - mean[s]/total) / float64(len(all))
			}
		}
		for s := range w {
			w[s] = max(w[s]+rate*(slope[s]-decay*w[s]), 0)
		}
	}
	return w
}

func ranksUnder(w vector, all []example) (ranks []int) {
	for _, e := range all {
		rank, own := 1, dot(&w, &e.files[0])
		for _, f := range e.files[1:] {
			if dot(&w, &f) > own {
				rank++
			}
		}
		ranks = append(ranks, rank)
	}
	return ranks
}

func figures(ranks []int) (mrr float64, text string) {
	var first, five float64
	n := float64(len(ranks))
	for _, r := range ranks {
		if mrr += 1 / float64(r) / n; r == 1 {
			first++
		}
		if r <= 5 {
			five++
		}
	}
	return mrr, fmt.Sprintf("n %d, hit@1 %.1f%%, hit@5 %.1f%%, MRR %.3f", len(ranks), 100*first/n, 100*five/n, mrr)
}

// TestWeights prints the figures of results/localization.md on how much the weights
// matter, and fails if weights fitted on other repositories do clearly better.
func TestWeights(t *testing.T) {
	all := examples(t)
	show := func(title string, ranks []int) float64 {
		mrr, text := figures(ranks)
		t.Logf("%-28s %s", title, text)
		return mrr
	}
	shipped := show("as shipped", ranksUnder(weights, all))
	var equal vector
	for s := range equal {
		equal[s] = 1
		without := weights
		without[s] = 0
		show("without "+signalNames[s], ranksUnder(without, all))
	}
	show("all weights 1", ranksUnder(equal, all))
	t.Logf("fitted on all: %.1f", fit(all))

	var repos []string
	var heldOut []int
	for _, e := range all {
		if slices.Contains(repos, e.repo) {
			continue
		}
		repos = append(repos, e.repo)
		own := slices.DeleteFunc(slices.Clone(all), func(o example) bool { return o.repo != e.repo })
		ranks := ranksUnder(fit(slices.DeleteFunc(slices.Clone(all), func(o example) bool { return o.repo == e.repo })), own)
		show("held out: "+e.repo, ranks)
		heldOut = append(heldOut, ranks...)
	}
	if show("leave one repository out", heldOut) > shipped+0.02 {
		t.Error("the shipped weights are not good ones")
	}
}
