package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Replayed is a run that is to be replayed.
type Replayed struct {
	Dir      string
	Settings json.RawMessage
	// Own says that the user began it, so that its paths to datasets and the like can be trusted.
	Own bool
}

// Replay has Load take the settings of that run, but for those of the machine.
func (f *Flags) Replay(r Replayed) { f.replayed = &r }

// origin says whose settings Load starts from.
type origin int

const (
	fresh origin = iota
	resumed
	replayed
)

var settingKey = regexp.MustCompile(`^[a-z0-9_]+$`)

// guardedKeys say where keys go, or name a program to run. A run's folder may be anyone's,
// so they never come from one.
var guardedKeys = []string{serversKey, "openai_base_url", "openrouter_base_url", "apptainer"}

// machineKeys are those, besides the free options, in which a replay follows its own machine.
var machineKeys = []string{"sandbox", "oci_runtime", "base_image"}

// isLocal reports whether a setting comes from the user's files and variables, and not
// from the stored settings. Variables to export and keys always do.
func (c *Config) isLocal(key string) bool {
	o := c.option(key)
	switch {
	case c.origin == fresh || key == "" || slices.Contains(guardedKeys, key):
		return true
	case c.origin == replayed:
		return o.is(free) || o.group == Filters || slices.Contains(machineKeys, key)
	}
	return key == "docker_host" && c.DockerHost == ""
}

// isFixed reports whether not even a flag can change a stored setting. A replay can be
// judged in other ways, but must ask what its run asked.
func (c *Config) isFixed(o option) bool {
	return !o.is(free) && (c.origin == resumed || c.origin == replayed && o.group&(Model|Repair|Analysis) != 0)
}

// restore starts from a run's settings, if there are any.
func (c *Config) restore(src Sources) error {
	stored := src.Stored
	switch {
	case stored != nil:
		c.origin = resumed
	case src.Flags.replayed != nil:
		c.origin, stored = replayed, src.Flags.replayed.Settings
	default:
		return nil
	}
	var all map[string]json.RawMessage
	err := json.Unmarshal(stored, &all)
	if err == nil {
		// JSON's keys match in any case, so only those spelled as we spell them are kept.
		maps.DeleteFunc(all, func(key string, _ json.RawMessage) bool {
			return !settingKey.MatchString(key) || slices.Contains(guardedKeys, key) || c.origin == replayed && c.isLocal(key)
		})
		for _, key := range slices.Sorted(maps.Keys(all)) {
			if bytes.HasPrefix(all[key], []byte("-")) {
				return fmt.Errorf("the run's settings are damaged: %s is negative", key)
			}
		}
		stored, _ = json.Marshal(all) // It was just read.
		for _, part := range c.parts() {
			err = cmp.Or(err, json.Unmarshal(stored, part))
		}
	}
	if err != nil {
		return fmt.Errorf("the run's settings are damaged: %w", err)
	}
	if strings.HasPrefix(strings.ToLower(strings.TrimSpace(c.DockerHost)), "ssh:") {
		// To reach it is to run ssh, which the user must ask for.
		if !slices.Contains(src.Environ, "DOCKER_HOST="+c.DockerHost) {
			c.Notes = append(c.Notes, fmt.Sprintf("the run's engine was %q, which is used again only if DOCKER_HOST or your settings name it", c.DockerHost))
		}
		c.DockerHost = ""
	}
	return nil
}

// completeReplay marks the settings as a replay's. Where the user gave no path to a
// dataset, the mirrors, a bundle or a lock, it takes that of their own run, if it is still there.
func (c *Config) completeReplay(r *Replayed) {
	c.Replay = r.Dir
	var was struct {
		Data                map[string]string
		Repos, Bundle, Lock string
	}
	if !r.Own || json.Unmarshal(r.Settings, &was) != nil {
		return
	}
	gone := func(_, path string) bool {
		_, err := os.Stat(path)
		return err != nil
	}
	for now, then := range map[*string]string{&c.Repos: was.Repos, &c.Bundle: was.Bundle, &c.Lock: was.Lock} {
		if *now == "" && !gone("", then) {
			*now = then
		}
	}
	if maps.DeleteFunc(was.Data, gone); len(was.Data) > 0 && c.Data[""] == "" {
		maps.Copy(was.Data, c.Data)
		c.Data = was.Data
	}
}
