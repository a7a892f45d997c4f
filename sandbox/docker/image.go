package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Inspect returns the platform, layers and run settings of an image, or nil if the
// engine does not have it.
func (e *Engine) Inspect(ctx context.Context, ref string) (*oci.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := e.api.ImageInspect(ctx, ref)
	if errdefs.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, e.explain("inspect "+ref, err)
	}
	config := &oci.Image{Platform: oci.Platform{OS: found.Os, Architecture: found.Architecture}, RootFS: oci.RootFS{Type: "layers"}}
	if found.Config != nil {
		config.Config = found.Config.ImageConfig
	}
	for _, layer := range found.RootFS.Layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, digest.Digest(layer))
	}
	return config, nil
}

// Pull fetches a public image.
func (e *Engine) Pull(ctx context.Context, ref string) error {
	body, err := e.api.ImagePull(ctx, ref, image.PullOptions{})
	if err == nil {
		err = drain(body, io.Discard)
	}
	return e.explain("pull "+ref, err)
}

// PulledAs returns the digest of the manifest that an image was pulled by, if it was.
func (e *Engine) PulledAs(ctx context.Context, ref string) digest.Digest {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := e.api.ImageInspect(ctx, ref)
	if err != nil || len(found.RepoDigests) == 0 {
		return ""
	}
	_, d, _ := strings.Cut(slices.Min(found.RepoDigests), "@")
	return digest.Digest(d)
}

// Blob is a layer's tar archive, which may be compressed.
type Blob struct {
	Size int64
	Open func() (io.ReadCloser, error)
}

// Stack is an image to be made from layers that the engine has and further ones.
type Stack struct {
	// Parent names an image, if there is one, whose first Shared layers are this one's too.
	Parent string
	Shared int
	// Layers are all of the image's. Those that are shared need have no Open.
	Layers []Blob
	// Config is the new image's configuration, whose digest is its ID.
	Config []byte
	Tag    string
}

// Load gives the engine a new image. Only the new layers are sent to an engine that
// finds the others by their digests; any other gets those too.
func (e *Engine) Load(ctx context.Context, s Stack) error {
	err := e.load(ctx, s, false)
	if err != nil && s.Shared > 0 && ctx.Err() == nil {
		err = e.load(ctx, s, true)
	}
	return e.explain("load an image", err)
}

func (e *Engine) load(ctx context.Context, s Stack, withParent bool) error {
	reader, writer := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		writer.CloseWithError(e.writeArchive(ctx, writer, s, withParent))
	}()
	defer func() {
		_ = reader.Close()
		<-written
	}()
	response, err := e.api.ImageLoad(ctx, reader, client.ImageLoadWithQuiet(true))
	if err != nil {
		return err
	}
	return drain(response.Body, io.Discard)
}

// archiveManifest is an entry of manifest.json in the format of `docker save`.
type archiveManifest struct {
	Config   string
	RepoTags []string
	Layers   []string
}

func (e *Engine) writeArchive(ctx context.Context, w io.Writer, s Stack, withParent bool) (err error) {
	archive := tar.NewWriter(w)
	manifest := archiveManifest{Config: digest.FromBytes(s.Config).Encoded() + ".json", RepoTags: []string{s.Tag}}
	switch {
	case !withParent:
		for i := range s.Shared {
			manifest.Layers = append(manifest.Layers, fmt.Sprintf("present-%d.tar", i))
		}
	case s.Layers[0].Open == nil:
		if manifest.Layers, err = e.copySaved(ctx, archive, s.Parent); err != nil {
			return err
		}
		manifest.Layers = manifest.Layers[:min(s.Shared, len(manifest.Layers))]
	}
	for i := len(manifest.Layers); i < len(s.Layers); i++ {
		name := fmt.Sprintf("layer-%d.tar", i)
		if err := writeBlob(archive, name, s.Layers[i]); err != nil {
			return err
		}
		manifest.Layers = append(manifest.Layers, name)
	}
	listing, err := json.Marshal([]archiveManifest{manifest})
	if err != nil {
		return err
	}
	for name, data := range map[string][]byte{manifest.Config: s.Config, "manifest.json": listing} {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		if _, err := archive.Write(data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeBlob(archive *tar.Writer, name string, blob Blob) error {
	content, err := blob.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: blob.Size}); err != nil {
		return err
	}
	_, err = io.Copy(archive, content)
	return err
}

// copySaved copies an image's blobs into an archive, and returns the paths of its layers.
func (e *Engine) copySaved(ctx context.Context, archive *tar.Writer, ref string) ([]string, error) {
	body, err := e.api.ImageSave(ctx, []string{ref})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	var manifests []archiveManifest
	for saved := tar.NewReader(body); ; {
		header, err := saved.Next()
		switch {
		case errors.Is(err, io.EOF) && len(manifests) > 0:
			return manifests[0].Layers, nil
		case err != nil:
			return nil, fmt.Errorf("read %s back: %w", ref, err)
		case header.Name == "manifest.json":
			err = json.NewDecoder(saved).Decode(&manifests)
		case !slices.Contains([]string{oci.ImageIndexFile, oci.ImageLayoutFile, "repositories"}, header.Name):
			if err = archive.WriteHeader(header); err == nil {
				_, err = io.Copy(archive, saved)
			}
		}
		if err != nil {
			return nil, err
		}
	}
}
