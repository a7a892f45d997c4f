package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/bench"
	"drydock/images/lock"
	"drydock/internal/tree"
)

// storedRecipe is a recipe without the parts that are blobs of their own.
type storedRecipe struct {
	bench.Recipe
	Notes []string
}

// Bug returns the entry as a dataset's loader would.
func (e *Entry) Bug() *bench.Bug {
	bug := &bench.Bug{ID: e.ID, Language: e.Language, Problem: e.Problem, Report: e.Report, Facts: e.Facts, Revision: e.Revision}
	if e.Size != nil {
		bug.Size = func() (bench.Size, error) { return *e.Size, nil }
	}
	if e.Problem == "" {
		bug.Recipe = func(ctx context.Context, _ bench.Workshop) (*bench.Recipe, error) { return e.Recipe(ctx) }
	}
	return bug
}

// part returns a blob of the record, or nil if it has none of that type.
func (e *Entry) part(ctx context.Context, mediaType string, limit int64) ([]byte, error) {
	i := slices.IndexFunc(e.record.Layers, func(d oci.Descriptor) bool { return d.MediaType == mediaType })
	if i < 0 {
		return nil, nil
	}
	return e.bundle.read(ctx, e.record.Layers[i], limit)
}

// Lock returns a lock of this bug alone, and the bug in it.
func (e *Entry) Lock(ctx context.Context) (*lock.File, lock.Bug, error) {
	data, err := e.part(ctx, typeLock, maxDocument)
	if err != nil {
		return nil, lock.Bug{}, err
	}
	f, err := lock.Parse(data)
	if err != nil {
		return nil, lock.Bug{}, e.bundle.damaged("%s: %w", e.ID, err)
	}
	bug, ok := f.Bug(e.ID)
	if !ok || len(f.Bugs()) != 1 || bug.Image != e.ImageID || bug.Platform != e.Platform {
		return nil, lock.Bug{}, e.bundle.damaged("%s has the lock of another bug or image", e.ID)
	}
	return f, bug, nil
}

// Recipe returns the bug's whole recipe.
func (e *Entry) Recipe(ctx context.Context) (*bench.Recipe, error) {
	text, err1 := e.part(ctx, typeRecipe, maxDocument)
	packed, err2 := e.part(ctx, typeTree, maxTree)
	fix, err3 := e.part(ctx, typeFix, maxDocument)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	var stored storedRecipe
	err := json.Unmarshal(text, &stored)
	r := &stored.Recipe
	r.Notes, r.Fix = stored.Notes, fix
	if err == nil {
		err = unpack(packed, func(archive io.Reader) (err error) {
			r.Tree, err = tree.ReadTar(archive, maxTree)
			return err
		})
	}
	if err == nil && (r.Language != e.Language || r.Language == bench.Python && r.Python == nil) {
		err = errors.New("it is not for the bug's language")
	}
	if err != nil {
		return nil, e.bundle.damaged("the recipe of %s: %w", e.ID, err)
	}
	if slices.ContainsFunc(e.record.Layers, func(d oci.Descriptor) bool { return d.MediaType == typeCases }) {
		r.Tests.Cases = func() ([]bench.Case, error) { return e.cases(context.WithoutCancel(ctx)) }
	}
	return r, nil
}

func (e *Entry) cases(ctx context.Context) (cases []bench.Case, err error) {
	packed, err := e.part(ctx, typeCases, maxTree)
	if err != nil {
		return nil, err
	}
	if err := unpack(packed, func(text io.Reader) error { return json.NewDecoder(text).Decode(&cases) }); err != nil {
		return nil, e.bundle.damaged("the cases of %s: %w", e.ID, err)
	}
	return cases, nil
}

func unpack(packed []byte, read func(io.Reader) error) error {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return read(io.LimitReader(r, 2*maxTree))
}

// Check reads all of the record, and returns an error unless it agrees with its own lock.
func (e *Entry) Check(ctx context.Context) error {
	f, bug, err := e.Lock(ctx)
	if err != nil {
		return err
	}
	for _, d := range e.record.Layers {
		if _, err := e.bundle.read(ctx, d, maxTree); err != nil {
			return err
		}
	}
	if e.Problem != "" {
		return nil
	}
	r, err := e.Recipe(ctx)
	if err != nil {
		return err
	}
	differences, err := f.Differences(bug, r)
	if err == nil && len(differences) > 0 {
		err = e.bundle.damaged("%s is not as its own lock says: %s", e.ID, lock.Some(differences))
	}
	return err
}
