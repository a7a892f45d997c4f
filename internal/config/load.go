package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"drydock/bench/catalog"
)

// Sources says where settings come from.
type Sources struct {
	Flags *Flags
	// Environ is the process's environment, as os.Environ gives it.
	Environ []string
	// Dir is the working directory, and UserDir the user's configuration folder, if any.
	Dir, UserDir string
	// Trees are the folders of the bugs being worked on. No file in them is trusted.
	Trees []string
	// Stored holds the settings of a run that is being resumed. They take the place
	// of the defaults and of the files, and only free options can differ from them.
	Stored json.RawMessage
}

// Config is what Load found.
type Config struct {
	Settings
	// Export holds the variables of other tools that must be in the environment.
	// It may hold a key, so it is never recorded.
	Export map[string]string
	// Trusted lists the files that could set any option.
	Trusted []string
	// Notes say what was ignored, and why.
	Notes []string
}

// entry is one setting from one source.
type entry struct {
	// key is an option's, or "" for a variable to export.
	key   string
	words []string
	// name is how the source spells it, and place is FILE or FILE:LINE.
	name, place string
	overrides   map[string]catalog.Override
}

func (e entry) fault(err error) error {
	if e.place == "" {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	return fmt.Errorf("%s: %s: %w", e.place, e.name, err)
}

// Load returns the settings: flags first, then variables, .env, drydock.toml in the
// working directory, and the user's own drydock.toml. Every error is the user's to mend.
func Load(src Sources) (*Config, error) {
	c := &Config{Settings: defaults(), Export: map[string]string{}}
	resumed := src.Stored != nil
	if resumed {
		if err := json.Unmarshal(src.Stored, &c.Settings); err != nil {
			return nil, fmt.Errorf("the run's settings are damaged: %w", err)
		}
	}
	environ := map[string]string{}
	for _, pair := range src.Environ {
		name, value, _ := strings.Cut(pair, "=")
		environ[name] = value
	}
	for _, f := range src.files() {
		if err := c.loadFile(f, src, environ); err != nil {
			return nil, err
		}
	}
	variables, unknown := fromVariables(environ, "")
	for _, name := range unknown {
		if hint := suggest(name, variableNames()); hint != "" {
			c.Notes = append(c.Notes, fmt.Sprintf("the variable %s is not a setting%s", name, hint))
		}
	}
	if resumed {
		variables = slices.DeleteFunc(variables, func(e entry) bool { return e.key != "" && !c.option(e.key).is(free) })
	}
	for _, e := range append(variables, src.Flags.entries()...) {
		if err := c.apply(e, src.Dir, resumed); err != nil {
			return nil, err
		}
	}
	if environ["DOCKER_CONTEXT"] != "" && environ["DOCKER_HOST"] == "" {
		c.DockerHost = ""
	}
	if c.DockerHost != "" {
		c.Export["DOCKER_HOST"] = c.DockerHost
	}
	if c.CacheDir == "" {
		return nil, errors.New("there is no cache folder, as HOME is not set; name one in DRYDOCK_CACHE_DIR")
	}
	return c, nil
}

func (src Sources) files() []string {
	files := []string{filepath.Join(src.Dir, tomlName), filepath.Join(src.Dir, envName)}
	if src.UserDir != "" {
		files = slices.Insert(files, 0, filepath.Join(src.UserDir, "drydock", tomlName))
	}
	return slices.Compact(files)
}

func (c *Config) loadFile(path string, src Sources, environ map[string]string) error {
	data, err := readText(path)
	if err != nil || data == "" {
		return err
	}
	trusted := !Inside(path, src.Trees) && !besideBug(path)
	var entries []entry
	if filepath.Base(path) == envName {
		if !trusted {
			environ = nil
		}
		entries, err = parseEnv(path, data, environ)
	} else {
		entries, err = parseTOML(path, data)
	}
	if err != nil {
		return err
	}
	var ignored []string
	for _, e := range entries {
		switch {
		case !trusted && !c.isHarmless(e):
			ignored = append(ignored, e.name)
		case src.Stored != nil && e.key != "":
		default:
			if err := c.apply(e, filepath.Dir(path), false); err != nil {
				return err
			}
		}
	}
	if len(ignored) > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("%s is in a bug's tree, so it is not trusted; ignored: %s. Give these as flags or variables, or in the user's %s",
			path, strings.Join(ignored, ", "), tomlName))
	}
	if trusted && len(entries) > 0 {
		c.Trusted = append(c.Trusted, path)
	}
	return nil
}

// isHarmless reports whether a bug's own files may set e.
func (c *Config) isHarmless(e entry) bool {
	if !c.option(e.key).is(harmless) {
		return false
	}
	// Some names choose a server ("NAME@SERVER", "NAME:cloud") or a program ("exec:COMMAND").
	words := strings.ToLower(strings.Join(e.words, ","))
	signs := map[string][]string{"model": {"@", "cloud"}, "strategy": {":"}}
	return !slices.ContainsFunc(signs[e.key], func(sign string) bool { return strings.Contains(words, sign) })
}

// option returns the option with that key, or one with no traits.
func (s *Settings) option(key string) option {
	all := s.options()
	if i := slices.IndexFunc(all, func(o option) bool { return o.key == key }); i >= 0 {
		return all[i]
	}
	return option{}
}

func (c *Config) apply(e entry, dir string, resumed bool) error {
	switch e.key {
	case "":
		c.Export[e.name] = e.words[0]
		return nil
	case overridesKey:
		if c.Overrides == nil {
			c.Overrides = map[string]catalog.Override{}
		}
		for selector, o := range e.overrides {
			c.Overrides[selector] = o
		}
		return nil
	}
	o := c.option(e.key)
	before := o.value.show()
	if err := o.value.set(e.words, dir); err != nil {
		return e.fault(err)
	}
	if after := o.value.show(); resumed && !o.is(free) && after != before {
		return fmt.Errorf("%s %s differs from the run's own value (%q), and would change its results; leave it out, or start a new run", e.name, after, before)
	}
	return nil
}

// Record returns the settings as a run stores them: with the limits spelled out,
// and without an address that holds a password.
func (s Settings) Record() (json.RawMessage, error) {
	limits := s.Limits()
	s.Memory, s.Processes, s.Disk = limits.Memory, int(limits.Processes), limits.Disk
	for _, address := range []*string{&s.OllamaHost, &s.DockerHost} {
		if u, err := url.Parse(*address); strings.Contains(*address, "@") && (err != nil || u.Scheme != "ssh" || strings.Contains(u.User.String(), ":")) {
			*address = ""
		}
	}
	return json.Marshal(s)
}
