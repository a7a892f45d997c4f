package localize

import (
	"bytes"
	"context"
	"encoding/gob"
	"math"
	"strings"

	"drydock/internal/gitcache"
	"drydock/internal/snapshot"
)

const (
	historyCommits = 1000
	// sweepingCommit is the number of files past which a change says nothing of any.
	sweepingCommit = 20
	// halfLife is the number of later commits after which a change counts half.
	halfLife           = 500
	similarCommitsUsed = 20
)

// history returns the commits up to the snapshot's own, or none if it has no repository.
func (x *Index) history(ctx context.Context, s *snapshot.Snapshot) (commits []gitcache.Commit, err error) {
	if s.Repo == nil {
		return nil, nil
	}
	k := key{kind: "history", hash: s.Commit}
	if gob.NewDecoder(bytes.NewReader(x.get(k))).Decode(&commits) == nil {
		return commits, nil
	}
	all, err := s.Repo.Log(ctx, s.Commit, historyCommits)
	for _, c := range all {
		if len(c.Paths) <= sweepingCommit {
			commits = append(commits, c)
		}
	}
	var entry bytes.Buffer
	// A shallow clone may be deepened.
	if err == nil && !s.Repo.Shallow() && gob.NewEncoder(&entry).Encode(commits) == nil {
		x.put(k, entry.Bytes())
	}
	return commits, err
}

// past is what the commits before a snapshot say of its files.
type past struct {
	// churn counts a file's changes, the older ones for less. similar adds up how
	// well their subjects match the report, and subject is the best of those.
	churn, similar []float64
	subject        []string
}

func newPast(commits []gitcache.Commit, s *snapshot.Snapshot, q *query) past {
	n := len(s.Files)
	p := past{make([]float64, n), make([]float64, n), make([]string, n)}
	index := make(map[string]int, n)
	for i, f := range s.Files {
		index[f.Path] = i
	}
	subjects := make([][]term, len(commits))
	for i, c := range commits {
		subjects[i] = termsOf(c.Subject)
	}
	scores := q.textScores(subjects)
	for rank, at := range byScore(scores) {
		c := commits[at]
		for _, name := range c.Paths {
			rest, inside := strings.CutPrefix(name, s.Prefix)
			i, exists := index[rest]
			if !inside || !exists {
				continue
			}
			p.churn[i] += math.Exp2(-float64(at) / halfLife)
			if rank < similarCommitsUsed && scores[at] > 0 {
				if p.similar[i] += scores[at] / math.Sqrt(float64(len(c.Paths))); p.subject[i] == "" {
					p.subject[i] = c.Subject
				}
			}
		}
	}
	for i, changes := range p.churn {
		p.churn[i] = math.Log1p(changes)
	}
	return p
}
