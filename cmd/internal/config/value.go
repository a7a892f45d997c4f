package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"drydock/agents"
	"drydock/agents/localize"
	"drydock/bench/catalog"
	"drydock/internal/setting"
)

var (
	pythonVersion = regexp.MustCompile(`^[23]\.\d{1,2}(\.\d{1,3})?$`)
	jdkVersion    = regexp.MustCompile(`^\d{1,2}$`)
)

func checkPython(version string) (string, error) {
	if !pythonVersion.MatchString(version) {
		return "", fmt.Errorf("%q is not a Python version; write one such as 3.9", version)
	}
	return version, nil
}

func checkJDK(version string) (string, error) {
	major := strings.TrimPrefix(version, "1.")
	if !jdkVersion.MatchString(major) {
		return "", fmt.Errorf("%q is not a JDK version; write one such as 8 or 17", version)
	}
	return major, nil
}

func tokens(p *int) setting.Value { return setting.Integer(p, 1, 1<<24) }

func size(p *int64, least int64) setting.Value {
	v := setting.Scalar(p, func(word, _ string) (int64, error) {
		n, err := units.RAMInBytes(word)
		if err != nil || n < least {
			return 0, fmt.Errorf("%q is not a size of at least %s; write one with its unit, such as 512m or 2g", word, units.BytesSize(float64(least)))
		}
		return n, nil
	})
	v.Show = func() string { return units.CustomSize("%g%s", float64(*p), 1024, []string{"", "k", "m", "g", "t"}) }
	return v
}

// Duration is a time.Duration that is written as "20s". A bare number is in seconds.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	word := strings.ReplaceAll(strings.ToLower(string(text)), " ", "")
	parsed, err := time.ParseDuration(word)
	if err != nil {
		parsed, err = time.ParseDuration(word + "s")
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a length of time; write one such as 20s or 5m", text)
	}
	*d = Duration(parsed)
	return nil
}

func duration(p *Duration) setting.Value {
	return setting.Scalar(p, func(word, _ string) (d Duration, err error) {
		err = d.UnmarshalText([]byte(word))
		return d, err
	})
}

func absolute(path, dir string) (string, error) {
	if path == "" {
		return "", errors.New("the path is empty")
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

func folder(p *string) setting.Value { return setting.Scalar(p, absolute) }

// verbatimList takes each word as it is, since it may hold commas.
func verbatimList(p *[]string) setting.Value {
	return setting.Value{
		Many: true,
		Set: func(words []string, _ string) error {
			if len(words) == 0 || slices.Contains(words, "") {
				return errors.New("the value is empty")
			}
			*p = slices.Clone(words)
			return nil
		},
		Show: func() string { return strings.Join(*p, ",") },
	}
}

var namedPath = regexp.MustCompile(`^([\w.-]*)=(.*)$`)

// dataPaths adds to the paths that sources of lower rank gave.
func dataPaths(p *map[string]string) setting.Value {
	return setting.Value{
		Many: true,
		Set: func(words []string, dir string) error {
			given := map[string]string{}
			for _, word := range words {
				name, path := "", strings.TrimSpace(word)
				if m := namedPath.FindStringSubmatch(path); m != nil {
					name, path = strings.ToLower(m[1]), m[2]
				}
				path, err := absolute(path, dir)
				if err != nil {
					return err
				}
				if other, ok := given[name]; ok && other != path {
					return fmt.Errorf("both %s and %s are given; write DATASET=PATH, once for each dataset", other, path)
				}
				given[name] = path
			}
			merged := map[string]string{}
			maps.Copy(merged, *p)
			if given[""] != "" {
				// The catalog prefers a named path, but this source outranks the earlier ones.
				for _, name := range catalog.Datasets() {
					delete(merged, name)
				}
			}
			maps.Copy(merged, given)
			*p = merged
			return nil
		},
		Show: func() string { return fmt.Sprint(*p) },
	}
}

func checkLocate(method string) (string, error) {
	if name := strings.ToLower(method); name == agents.Perfect || name == agents.Auto {
		return name, nil
	}
	return "", fmt.Errorf("%q is no way to find the fault; choose %s or %s", method, agents.Perfect, agents.Auto)
}

// optionalToggle is a toggle that is nil until it is set.
func optionalToggle(p **bool) setting.Value {
	return setting.Value{
		Toggle: true,
		Set: func(words []string, dir string) error {
			on := new(bool)
			err := setting.Toggle(on).Set(words, dir)
			if err == nil {
				*p = on
			}
			return err
		},
		Show: func() string {
			if *p == nil {
				return ""
			}
			return fmt.Sprint(**p)
		},
	}
}

// rankers is setting.SomeOf in the order given, which is that of the output.
func rankers(p *[]string) setting.Value {
	v := setting.List(p)
	v.Set = func(words []string, dir string) error {
		given := strings.FieldsFunc(strings.NewReplacer("-", "_", " ", "").Replace(strings.ToLower(strings.Join(words, ","))), func(r rune) bool { return r == ',' })
		err := setting.SomeOf(p, localize.Rankers()).Set(given, dir)
		slices.SortFunc(*p, func(a, b string) int { return slices.Index(given, a) - slices.Index(given, b) })
		return err
	}
	return v
}
