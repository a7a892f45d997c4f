package gitcache

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Entry is a file of a commit, with the hash of its content.
type Entry struct{ Path, Blob string }

// Entries lists the files of a commit in git's order, without reading them.
func (r *Repo) Entries(ctx context.Context, rev string) ([]Entry, error) {
	blobs, err := r.list(ctx, rev, nil)
	if err != nil {
		return nil, fmt.Errorf("list %s of %s: %w", rev, r.dir, err)
	}
	entries := make([]Entry, len(blobs))
	for i, b := range blobs {
		entries[i] = Entry{b.path, b.hash}
	}
	return entries, nil
}

// Blobs passes visit the content of each entry, with its index. It leaves out those
// that the repository lacks, as a partial clone may, and those over limit bytes.
func (r *Repo) Blobs(ctx context.Context, entries []Entry, limit int, visit func(i int, data []byte)) error {
	for done := 0; done < len(entries); {
		read, err := r.blobs(ctx, entries[done:], limit, func(i int, data []byte) { visit(done+i, data) })
		// In a partial clone, git ends at an object that it may not fetch.
		if err != nil && !strings.Contains(err.Error(), "promisor remote") {
			return fmt.Errorf("read %s from %s: %w", entries[min(done+read, len(entries)-1)].Path, r.dir, err)
		}
		done += read + 1
	}
	return nil
}

// blobs returns how many entries git answered for.
func (r *Repo) blobs(ctx context.Context, entries []Entry, limit int, visit func(int, []byte)) (int, error) {
	var query strings.Builder
	for _, e := range entries {
		query.WriteString(e.Blob + "\n")
	}
	cmd, stderr := command(ctx, offline, "--git-dir="+r.dir, "cat-file", "--batch=%(objectsize)")
	cmd.Stdin = strings.NewReader(query.String())
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, explain(ctx, err, stderr)
	}
	in, read := bufio.NewReaderSize(pipe, 64<<10), 0
	for ; read < len(entries); read++ {
		var header string
		if header, err = in.ReadString('\n'); err != nil {
			break
		}
		size, absent := strconv.Atoi(strings.TrimSpace(header))
		switch {
		case absent != nil:
		case size > limit:
			_, err = in.Discard(size + 1) // A newline follows each object.
		default:
			data := make([]byte, size+1)
			if _, err = io.ReadFull(in, data); err == nil {
				visit(read, data[:size])
			}
		}
		if err != nil {
			break
		}
	}
	if exit := cmd.Wait(); exit != nil {
		err = exit
	}
	return read, explain(ctx, err, stderr)
}
