package lock

import "github.com/opencontainers/go-digest"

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
