package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"drydock/bench/catalog"
)

// value reads one setting from text, whatever its source.
type value struct {
	// set takes all that one source gives. Relative paths start from dir.
	set  func(words []string, dir string) error
	show func() string
	// many is set if it takes several words, and toggle if its flag takes none.
	many, toggle bool
}

// scalar takes the last word given, as command lines usually do.
func scalar[T any](p *T, parse func(word, dir string) (T, error)) value {
	return value{
		set: func(words []string, dir string) error {
			v, err := parse(strings.TrimSpace(words[len(words)-1]), dir)
			if err == nil {
				*p = v
			}
			return err
		},
		show: func() string { return fmt.Sprint(*p) },
	}
}

func word(p *string, check func(string) (string, error)) value {
	return scalar(p, func(word, _ string) (string, error) {
		if check == nil {
			return word, nil
		}
		return check(word)
	})
}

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

func integer(p *int, low, high int) value {
	return scalar(p, func(word, _ string) (int, error) {
		n, err := strconv.Atoi(word)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", word, low, high)
		}
		return n, nil
	})
}

func tokens(p *int) value { return integer(p, 1, 1<<24) }

func number(p *float64) value {
	return scalar(p, func(word, _ string) (float64, error) {
		f, err := strconv.ParseFloat(word, 64)
		if err != nil || f < 0 || math.IsNaN(f) || math.IsInf(f, 0) {
			return 0, fmt.Errorf("%q is not a number from 0 up, such as 0.5", word)
		}
		return f, nil
	})
}

func toggle(p *bool) value {
	v := scalar(p, func(word, _ string) (bool, error) {
		switch strings.ToLower(word) {
		case "1", "true", "yes", "on":
			return true, nil
		case "0", "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", word)
	})
	v.toggle = true
	return v
}

func size(p *int64, least int64) value {
	v := scalar(p, func(word, _ string) (int64, error) {
		n, err := units.RAMInBytes(word)
		if err != nil || n < least {
			return 0, fmt.Errorf("%q is not a size of at least %s; write one with its unit, such as 512m or 2g", word, units.BytesSize(float64(least)))
		}
		return n, nil
	})
	v.show = func() string { return units.CustomSize("%g%s", float64(*p), 1024, []string{"", "k", "m", "g", "t"}) }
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

func duration(p *Duration) value {
	return scalar(p, func(word, _ string) (d Duration, err error) {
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

func folder(p *string) value { return scalar(p, absolute) }

// list takes words and comma-separated words, each once.
func list(p *[]string) value {
	return value{
		many: true,
		set: func(words []string, _ string) error {
			var items []string
			for item := range strings.SplitSeq(strings.Join(words, ","), ",") {
				if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
					items = append(items, item)
				}
			}
			if len(items) == 0 {
				return errors.New("the value is empty")
			}
			*p = items
			return nil
		},
		show: func() string { return strings.Join(*p, ",") },
	}
}

// verbatimList takes each word as it is, since it may hold commas.
func verbatimList(p *[]string) value {
	return value{
		many: true,
		set: func(words []string, _ string) error {
			if len(words) == 0 || slices.Contains(words, "") {
				return errors.New("the value is empty")
			}
			*p = slices.Clone(words)
			return nil
		},
		show: func() string { return strings.Join(*p, ",") },
	}
}

var namedPath = regexp.MustCompile(`^([\w.-]*)=(.*)$`)

// dataPaths adds to the paths that sources of lower rank gave.
func dataPaths(p *map[string]string) value {
	return value{
		many: true,
		set: func(words []string, dir string) error {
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
		show: func() string { return fmt.Sprint(*p) },
	}
}
