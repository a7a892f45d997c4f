package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Inside reports whether path, which need not exist, lies in one of the folders,
// as it is written or once links are followed.
func Inside(path string, folders []string) bool {
	path, _ = filepath.Abs(path)
	located := filepath.Join(followLinks(filepath.Dir(path)), filepath.Base(path))
	return slices.ContainsFunc(folders, func(folder string) bool {
		folder, _ = filepath.Abs(folder)
		target := followLinks(folder)
		return under(path, folder) || under(located, target) || under(followLinks(path), target)
	})
}

func under(path, folder string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}

// followLinks resolves as much of path as exists.
func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

// besideBug reports whether a bug.toml in path's folder, or above it, marks it as
// part of a bug's tree, whether or not that bug is selected.
func besideBug(path string) bool {
	for dir := followLinks(filepath.Dir(path)); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, "bug.toml")); err == nil {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// Trees returns the folders that selectors may name. Settings are needed to select
// bugs, so this errs towards too many; the selected bugs' own folders settle it.
func Trees(selectors []string) []string { return treesIn(selectors, ".", map[string]bool{}) }

func treesIn(words []string, base string, read map[string]bool) []string {
	var trees []string
	for _, word := range words {
		name, isList := strings.CutPrefix(strings.Trim(word, "\"',;\t "), "@")
		for _, dir := range slices.Compact([]string{base, "."}) {
			path, err := absolute(name, dir)
			if err != nil {
				continue
			}
			info, err := os.Stat(path)
			switch {
			case err != nil:
			case isList && !read[followLinks(path)]:
				read[followLinks(path)] = true
				data, _ := readText(path) // The catalog reports a list that cannot be read.
				lines := strings.Split(data, "\n")
				for i := range lines {
					lines[i], _, _ = strings.Cut(lines[i], " #")
				}
				trees = append(trees, treesIn(lines, filepath.Dir(path), read)...)
			case info.IsDir():
				trees = append(trees, path)
			case !isList:
				trees = append(trees, filepath.Dir(path))
			}
		}
	}
	return trees
}
