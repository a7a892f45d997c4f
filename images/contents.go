package images

import (
	"context"
	"encoding/json"
	"fmt"

	"drydock/images/lock"
	"drydock/internal/tree"
	"drydock/sandbox"
)

const maxContents = 256 << 20

// layers returns what each layer of an image says of itself.
func (b *Builder) layers(ctx context.Context, i image) ([]lock.Layer, error) {
	c, err := b.engine.Start(ctx, sandbox.Spec{Image: i.ref, Command: []string{"/bin/tar", "-C", "/" + contentsDir, "-cf", "-", "."}})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	files, err := tree.ReadTar(c, maxContents)
	if err != nil {
		return nil, fmt.Errorf("read what %s holds: %w", i.ref, err)
	}
	layers := make([]lock.Layer, len(i.config.RootFS.DiffIDs))
	for n, diffID := range i.config.RootFS.DiffIDs {
		layers[n] = lock.Layer{Digest: diffID, Contents: lock.Contents{Kind: "base", Name: "the base image"}}
		file, ok := files[fmt.Sprintf("%d.json", n)]
		if ok || n == len(layers)-1 {
			if err := json.Unmarshal(file.Data, &layers[n].Contents); err != nil {
				return nil, fmt.Errorf("layer %d of %s does not say what it holds: %w", n+1, i.ref, err)
			}
		}
	}
	return layers, nil
}
