package images

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"drydock/internal/tree"
)

// Labels of Drydock's own. The rest are OCI's annotation keys.
const (
	labelPrefix   = "org.drydock."
	labelLayer    = labelPrefix + "layer"
	labelNotes    = labelPrefix + "notes"
	labelRuntime  = labelPrefix + "runtime"
	labelPackages = labelPrefix + "packages."
)

// image is one of ours on the engine. Its configuration holds only what the engine
// reports back, so the engine is the sole record of what has been built.
type image struct {
	ref    string
	config oci.Image
}

// canonical returns the configuration's bytes, whose digest is the image's ID.
func (i image) canonical() []byte {
	c := i.config
	c.Created = &tree.Epoch
	// Podman builds on no image that has less history than layers.
	c.History = slices.Repeat([]oci.History{{Created: &tree.Epoch}}, len(c.RootFS.DiffIDs))
	c.Config = oci.ImageConfig{Env: c.Config.Env, Labels: c.Config.Labels, User: c.Config.User, Cmd: c.Config.Cmd}
	data, err := json.Marshal(c)
	if err != nil {
		panic(err)
	}
	return data
}

func (i image) id() string { return digest.FromBytes(i.canonical()).String() }

func (i image) platform() string { return i.config.OS + "/" + i.config.Architecture }

// child returns a copy of the configuration with these variables set. A PATH is put
// before the one that is there.
func (i image) child(env map[string]string) oci.Image {
	c := i.config
	c.RootFS.DiffIDs = slices.Clone(c.RootFS.DiffIDs)
	c.Config.Labels = map[string]string{}
	maps.Copy(c.Config.Labels, i.config.Config.Labels)
	c.Config.Env = nil
	all := i.env(env)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c.Config.Env = append(c.Config.Env, name+"="+all[name])
	}
	return c
}

func (i image) env(added map[string]string) map[string]string {
	all := map[string]string{}
	for _, pair := range i.config.Config.Env {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	for name, value := range added {
		if name == "PATH" && all[name] != "" {
			value += ":" + all[name]
		}
		all[name] = value
	}
	return all
}

// lines returns a label that holds a list.
func (i image) lines(label string) []string {
	return strings.FieldsFunc(i.config.Config.Labels[label], func(r rune) bool { return r == '\n' })
}
