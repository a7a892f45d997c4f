package project

import (
	"context"
	"math"
	"path"
	"regexp"
	"slices"
	"time"

	"drydock/internal/gitcache"
)

// Commit is a commit of a project's history, which may have fixed a bug.
type Commit struct {
	Hash    string
	Time    time.Time
	Subject string
	// Unfit says why it cannot have made a failing test pass. It is empty if it changes source and tests.
	Unfit string
}

var (
	sourceExtensions = []string{".py", ".java", ".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".pxd", ".rs"}
	notProduct       = regexp.MustCompile(`^(docs?|examples?|bench(marks?)?)/|^(setup|noxfile)\.py$`)
)

// History returns the commits that lead to HEAD, from the newest to the first one made at or
// after since. Merges are left out, as their commits are there.
func History(ctx context.Context, repo *gitcache.Repo, since time.Time) ([]Commit, error) {
	head, err := commitTree(ctx, repo, "HEAD")
	if err != nil {
		return nil, err
	}
	name, err := detect(head)
	if err != nil {
		return nil, err
	}
	isTest := languages[name].testFiles(head)
	isSource := func(file string) bool {
		return !isTest(file) && slices.Contains(sourceExtensions, path.Ext(file)) && !notProduct.MatchString(file)
	}
	log, err := repo.Log(ctx, "HEAD", math.MaxInt32)
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for _, entry := range log {
		c := Commit{Hash: entry.Hash, Time: time.Unix(entry.Time, 0).UTC(), Subject: entry.Subject}
		switch {
		case c.Time.Before(since):
			continue
		case !slices.ContainsFunc(entry.Paths, isSource):
			c.Unfit = "it changes no source"
		case !slices.ContainsFunc(entry.Paths, isTest):
			c.Unfit = "it changes no test"
		}
		commits = append(commits, c)
	}
	return commits, nil
}
