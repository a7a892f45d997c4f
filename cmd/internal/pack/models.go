package pack

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ollama/ollama/types/model"
	"github.com/opencontainers/go-digest"

	"drydock/internal/store"
)

// Model is the files of one model in an Ollama's folder.
type Model struct {
	dir   string
	files []string
}

// ModelFolders returns the places where an Ollama on this machine keeps its models.
func ModelFolders() []string {
	if dir := os.Getenv("OLLAMA_MODELS"); dir != "" {
		return []string{dir}
	}
	home, _ := os.UserHomeDir() // Without one, nothing is found there.
	return []string{filepath.Join(home, ".ollama/models"), "/usr/share/ollama/.ollama/models", "/var/lib/ollama/models"}
}

// FindModel looks for a model in each of the folders, and checks that it is whole.
func FindModel(name string, folders []string) (Model, error) {
	parsed := model.ParseName(name)
	if strings.Contains(name, "@") || !parsed.IsValid() {
		return Model{}, fmt.Errorf("%s is not the name of an Ollama model, and only those can be packed", name)
	}
	for _, dir := range folders {
		manifests, _ := fs.Glob(os.DirFS(dir), "manifests/*/*/*/*")
		for _, manifest := range manifests {
			if strings.EqualFold(manifest, path.Join("manifests", filepath.ToSlash(parsed.Filepath()))) {
				return readModel(dir, manifest)
			}
		}
	}
	return Model{}, fmt.Errorf("the model %s is not in %s; run `ollama pull %[1]s`, or name Ollama's folder in OLLAMA_MODELS", name, strings.Join(folders, " or "))
}

func readModel(dir, manifest string) (Model, error) {
	type blob struct{ Digest digest.Digest }
	var parts struct {
		Config blob
		Layers []blob
	}
	if err := store.ReadJSON(filepath.Join(dir, manifest), &parts); err != nil {
		return Model{}, err
	}
	m := Model{dir: dir, files: []string{manifest}}
	for _, b := range append(parts.Layers, parts.Config) {
		file := "blobs/" + strings.Replace(string(b.Digest), ":", "-", 1)
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil || b.Digest.Validate() != nil {
			return Model{}, fmt.Errorf("%s names the blob %q, which is not there; pull the model again", filepath.Join(dir, manifest), b.Digest)
		}
		m.files = append(m.files, file)
	}
	return m, nil
}

// CopyTo adds the model to a folder that can serve as OLLAMA_MODELS.
func (m Model) CopyTo(dir string) error {
	for _, file := range m.files {
		to := filepath.Join(dir, file)
		if _, err := os.Stat(to); err == nil {
			continue // Models share blobs.
		}
		if err := CopyFile(filepath.Join(m.dir, file), to); err != nil {
			return err
		}
	}
	return nil
}
