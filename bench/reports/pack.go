package reports

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drydock/bench/internal/rows"
)

// Parts returns the files from which d's instances can be loaded again, by the paths
// that they must have in a copy of the dataset. s is where d was loaded from.
func (d *Dataset) Parts(ctx context.Context, s Source) (map[string]string, error) {
	_, from, err := Locate(ctx, s)
	if err != nil {
		return nil, err
	}
	parts := map[string]string{}
	if k := kindOf(d.Name); k.schema != nil {
		split := cmp.Or(s.Split, k.split)
		files, err := rows.Files(from, split, s.Split != "")
		for i, file := range files {
			extension := filepath.Ext(file)
			if strings.EqualFold(extension, ".gz") {
				extension = filepath.Ext(strings.TrimSuffix(file, extension)) + extension
			}
			parts[fmt.Sprintf("%s-%05d%s", split, i, extension)] = file
		}
		return parts, err
	}
	for _, p := range findProjects(from) {
		switch {
		case !slices.ContainsFunc(d.Instances, func(in Instance) bool { return in.Repo == p.name }):
		case p.archive:
			parts[filepath.Base(p.path)] = p.path
		case strings.HasSuffix(p.path, ".xml"):
			parts[filepath.Base(p.path)] = p.path
			err = addFiles(parts, ".", filepath.Dir(p.path), func(name string) bool { return path.Ext(name) == ".java" })
		default:
			err = addFiles(parts, p.name, p.path, needed.MatchString)
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func addFiles(parts map[string]string, under, dir string, wanted func(name string) bool) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && wanted(name) {
			parts[path.Join(under, name)] = filepath.Join(dir, name)
		}
		return err
	})
}

// Listing is a manifest of just d's instances, in their order.
func (d *Dataset) Listing(split string) *Manifest {
	m := &Manifest{Version: manifestVersion, Dataset: d.Name, Split: split, Size: len(d.Instances), RequestedSize: len(d.Instances)}
	for _, in := range d.Instances {
		m.Instances = append(m.Instances, Entry{in.ID, in.Repo, in.Commit})
	}
	return m
}
