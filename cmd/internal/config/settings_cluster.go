package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"drydock/cmd/internal/pack"
	"drydock/internal/setting"
)

// ClusterSettings are for machines that have no Docker or no network.
type ClusterSettings struct {
	Pack         string `json:"pack"`
	Apptainer    string `json:"apptainer"`
	ApptainerDir string `json:"apptainer_dir"`
}

// The sandboxes.
const (
	Docker    = "docker"
	Apptainer = "apptainer"
)

func (s *Settings) clusterOptions() []option {
	return []option{
		{"pack", Paths, free, "", "take bugs, images, reports and mirrors from the `DIR` that drydock pack wrote", setting.Scalar(&s.Pack, s.usePack)},
		{"apptainer", Engine, free, "", "Apptainer's `PROGRAM` (default: the one on the PATH)", setting.Scalar(&s.Apptainer, program)},
		{"apptainer_dir", Engine, free, "", "unpack images for Apptainer in `DIR` (default: in the cache)", folder(&s.ApptainerDir)},
	}
}

func checkSandbox(name string) (string, error) {
	if lower := strings.ToLower(name); lower == Docker || lower == Apptainer {
		return lower, nil
	}
	return "", fmt.Errorf("%q is not supported: choose docker or apptainer (for Podman, point DOCKER_HOST at its socket)", name)
}

// program leaves a bare name for the PATH.
func program(word, dir string) (string, error) {
	if !strings.ContainsRune(word, filepath.Separator) {
		return word, nil
	}
	return absolute(word, dir)
}

// usePack points the bundle, the mirrors and the datasets into a pack. Those that were
// named by themselves stay, and those of an earlier pack, which may have moved, go.
func (s *Settings) usePack(word, dir string) (string, error) {
	path, err := absolute(word, dir)
	if err == nil {
		_, err = pack.Read(path)
	}
	if err != nil {
		return "", err
	}
	part := func(now string, name ...string) string {
		if now != "" && (s.Pack == "" || now != filepath.Join(s.Pack, filepath.Join(name...))) {
			return now
		}
		within := filepath.Join(path, filepath.Join(name...))
		if _, err := os.Stat(within); err != nil {
			return ""
		}
		return within
	}
	s.Bundle, s.Repos = part(s.Bundle, pack.Bundle), part(s.Repos, pack.Repos)
	data := map[string]string{}
	datasets, _ := os.ReadDir(filepath.Join(path, pack.Data)) // A pack may have none.
	for _, d := range datasets {
		if s.Data[""] == "" {
			data[d.Name()] = ""
		}
	}
	maps.Copy(data, s.Data)
	for name, now := range data {
		if data[name] = part(now, pack.Data, name); data[name] == "" {
			delete(data, name)
		}
	}
	s.Data = data
	return path, nil
}
