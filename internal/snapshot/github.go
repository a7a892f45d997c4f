package snapshot

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"drydock/internal/tree"
	"drydock/internal/web"
)

// fewFiles is the number of files up to which each is asked for by itself. More are
// taken from the commit's archive, which counts as one request against the rate limit.
const fewFiles = 20

// GitHub reads commits through GitHub's REST API. They come without their history.
type GitHub struct {
	address string
	client  web.Client
	// down holds a fault that would meet every further request.
	down atomic.Pointer[error]
}

// NewGitHub returns the API at GITHUB_API_URL, or the public one, asked with GITHUB_TOKEN.
func NewGitHub(note func(string)) *GitHub {
	return &GitHub{
		address: strings.TrimRight(cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/"),
		client:  web.Client{Token: strings.TrimSpace(os.Getenv("GITHUB_TOKEN")), Note: note},
	}
}

func (g *GitHub) get(ctx context.Context, path, accept string, read func(io.Reader) error) error {
	if down := g.down.Load(); down != nil {
		return *down
	}
	err := g.client.Get(ctx, g.address+"/repos/"+path, accept, read)
	switch {
	case errors.Is(err, web.ErrLimited) && g.client.Token == "":
		err = fmt.Errorf("%w; GITHUB_TOKEN raises it", err)
	case errors.Is(err, web.ErrDenied):
		return fmt.Errorf("%w; check GITHUB_TOKEN", err)
	case !errors.Is(err, web.ErrLimited) && !errors.Is(err, web.ErrUnreachable):
		return err
	}
	g.down.CompareAndSwap(nil, &err)
	return err
}

// Snapshot returns a commit of the repository "owner/name".
func (g *GitHub) Snapshot(ctx context.Context, repo, commit string) (*Snapshot, error) {
	files, err := g.list(ctx, repo, url.PathEscape(commit), "")
	if errors.Is(err, web.ErrNotFound) {
		return nil, fmt.Errorf("GitHub shows no commit %s of %s", commit, repo)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return &Snapshot{Files: files, read: func(ctx context.Context, files []File, visit func(int, []byte)) error {
		return g.read(ctx, repo, commit, files, visit)
	}}, nil
}

type listing struct {
	Tree []struct {
		Path, Type, SHA string
	}
	Truncated bool
}

var objectHash = regexp.MustCompile(`^[0-9a-f]{40}$`)

func (g *GitHub) listing(ctx context.Context, repo, tree string) (l listing, err error) {
	err = g.get(ctx, repo+"/git/trees/"+tree, "application/vnd.github+json", func(body io.Reader) error {
		if err := json.NewDecoder(io.LimitReader(body, 64<<20)).Decode(&l); err != nil {
			return fmt.Errorf("the answer is not a tree: %w", err)
		}
		for _, e := range l.Tree {
			if !objectHash.MatchString(e.SHA) {
				return fmt.Errorf("the answer gives %q the hash %q", e.Path, e.SHA)
			}
		}
		return nil
	})
	return l, err
}

// list returns the files of a tree. One that is too large for an answer is listed a level at a time.
func (g *GitHub) list(ctx context.Context, repo, tree, prefix string) (files []File, err error) {
	l, err := g.listing(ctx, repo, tree+"?recursive=1")
	byLevel := err == nil && l.Truncated
	if byLevel {
		if l, err = g.listing(ctx, repo, tree); err == nil && (l.Truncated || strings.Count(prefix, "/") > 100) {
			err = fmt.Errorf("the folder /%s of %s is too large for GitHub's API", prefix, repo)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, e := range l.Tree {
		switch {
		case e.Type == "blob":
			files = append(files, File{Path: prefix + e.Path, Blob: e.SHA})
		case e.Type == "tree" && byLevel:
			inner, err := g.list(ctx, repo, e.SHA, prefix+e.Path+"/")
			if err != nil {
				return nil, err
			}
			files = append(files, inner...)
		}
	}
	return files, nil
}

// read passes on only content that has the listed hash: an archive may leave files
// out or rewrite them, as .gitattributes says.
func (g *GitHub) read(ctx context.Context, repo, commit string, files []File, visit func(int, []byte)) error {
	done := make([]bool, len(files))
	if len(files) > fewFiles {
		wanted := map[string]int{}
		for i, f := range files {
			wanted[f.Path] = i
		}
		err := g.get(ctx, repo+"/tarball/"+url.PathEscape(commit), "application/vnd.github+json", func(body io.Reader) error {
			return eachInArchive(body, wanted, func(i int, data []byte) {
				if !done[i] && tree.BlobHash(data) == files[i].Blob {
					done[i] = true
					visit(i, data)
				}
			})
		})
		if err != nil && !errors.Is(err, web.ErrNotFound) {
			return err
		}
	}
	for i, f := range files {
		if done[i] {
			continue
		}
		var data []byte
		err := g.get(ctx, repo+"/git/blobs/"+f.Blob, "application/vnd.github.raw+json", func(body io.Reader) (err error) {
			data, err = io.ReadAll(io.LimitReader(body, MaxFileBytes))
			return err
		})
		if err != nil && !errors.Is(err, web.ErrNotFound) {
			return err
		}
		// A server that does not know the raw form sends base64 in JSON.
		var wrapped struct{ Content []byte }
		if tree.BlobHash(data) != f.Blob && json.Unmarshal(data, &wrapped) == nil {
			data = wrapped.Content
		}
		if tree.BlobHash(data) == f.Blob {
			visit(i, data)
		}
	}
	return nil
}

func eachInArchive(body io.Reader, wanted map[string]int, visit func(int, []byte)) error {
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return fmt.Errorf("the answer is not an archive: %w", err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the archive is damaged: %w", err)
		}
		_, path, _ := strings.Cut(header.Name, "/")
		if i, ok := wanted[path]; ok && header.Size <= MaxFileBytes {
			data, err := io.ReadAll(archive)
			if err != nil {
				return fmt.Errorf("the archive is damaged: %w", err)
			}
			visit(i, data)
		}
	}
}
