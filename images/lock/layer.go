package lock

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
)

// Contents is what a layer says of itself, in a file of its own.
type Contents struct {
	// Kind is the layer's one-word class, and Name says what it holds.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Bytes is the size of its files.
	Bytes int64 `json:"bytes"`
	// Packages are what it was made from, as "MANAGER[/PURPOSE] NAME VERSION HASH...".
	Packages []string `json:"packages,omitempty"`
	// Notes say where the build departed from the recipe.
	Notes []string `json:"notes,omitempty"`
	// Files holds a Fingerprint of each file.
	Files []byte `json:"files,omitempty"`
}

// Layer is one layer of an image. Those of a base that was pulled have only a digest.
type Layer struct {
	// Digest is that of the uncompressed archive: OCI's diff ID.
	Digest digest.Digest `json:"digest"`
	Contents
}

func (l Layer) check() error {
	if !isSHA256(l.Digest) {
		return errors.New("that is no SHA-256 digest")
	}
	for _, line := range l.Packages {
		if _, err := ParsePackage(line); err != nil {
			return err
		}
	}
	return nil
}

// Package is one line of Contents.Packages.
type Package struct {
	// Manager is apt, conda, pip, maven or program. Purpose is "build" for what served
	// only to make the layer, or the folder that conda installed into.
	Manager, Purpose string
	Name, Version    string
	// Hashes are those of the files that it was installed from, as far as they are known.
	Hashes []string
}

// packageLine admits nothing that an installer would take for an option, a channel or a URL.
var packageLine = regexp.MustCompile(
	`^(?:(?:apt|conda|pip|program)(?:/[\w.-]+)? \w[\w.+-]* \w[\w.:+~!=-]*|maven(?:/build)? \S+:\S+ \S+)(?: sha256:[0-9a-f]{64})*$`)

// ParsePackage reads "MANAGER[/PURPOSE] NAME VERSION HASH...".
func ParsePackage(line string) (Package, error) {
	if !packageLine.MatchString(line) {
		return Package{}, fmt.Errorf("%.120q is not a package with its version and hashes", line)
	}
	words := strings.Fields(line)
	manager, purpose, _ := strings.Cut(words[0], "/")
	return Package{Manager: manager, Purpose: purpose, Name: words[1], Version: words[2], Hashes: words[3:]}, nil
}
