// Package setting lets a package declare its settings, without knowing whether they come
// from flags, variables or files.
package setting

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Option is one setting of a strategy: Key in drydock.toml and run.json, --key with
// dashes, and DRYDOCK_KEY.
type Option struct {
	Key string
	// Help names the flag's value in back quotes. The default is added to it, unless it
	// speaks of one itself.
	Help  string
	Value Value
	// Harmless lets a file in a bug's tree set it, so it must name no program and no path.
	Harmless bool
	// Analysis has drydock analyze take it, as well as drydock repair.
	Analysis bool
}

// Harmless returns an Option that a file in a bug's tree may set.
func Harmless(key, help string, value Value) Option {
	return Option{Key: key, Help: help, Value: value, Harmless: true}
}

// ForAnalysis returns o with Analysis set.
func (o Option) ForAnalysis() Option {
	o.Analysis = true
	return o
}

// Value reads one setting from text, whatever its source.
type Value struct {
	// Set takes all that one source gives. Relative paths start from dir.
	Set  func(words []string, dir string) error
	Show func() string
	// Many is set if it takes several words, and Toggle if its flag takes none.
	Many, Toggle bool
}

// Scalar takes the last word given, as command lines usually do.
func Scalar[T any](p *T, parse func(word, dir string) (T, error)) Value {
	return Value{
		Set: func(words []string, dir string) error {
			v, err := parse(strings.TrimSpace(words[len(words)-1]), dir)
			if err == nil {
				*p = v
			}
			return err
		},
		Show: func() string { return fmt.Sprint(*p) },
	}
}

// Text is a word, which check may refuse or respell. check may be nil.
func Text(p *string, check func(string) (string, error)) Value {
	return Scalar(p, func(word, _ string) (string, error) {
		if check == nil {
			return word, nil
		}
		return check(word)
	})
}

// Integer is a whole number from low to high.
func Integer(p *int, low, high int) Value {
	return Scalar(p, func(word, _ string) (int, error) {
		n, err := strconv.Atoi(word)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", word, low, high)
		}
		return n, nil
	})
}

// Number is a finite number from 0 up.
func Number(p *float64) Value {
	return Scalar(p, func(word, _ string) (float64, error) {
		f, err := strconv.ParseFloat(word, 64)
		if err != nil || f < 0 || math.IsNaN(f) || math.IsInf(f, 0) {
			return 0, fmt.Errorf("%q is not a number from 0 up, such as 0.5", word)
		}
		return f, nil
	})
}

// Toggle is true or false, and its flag takes no value.
func Toggle(p *bool) Value {
	v := Scalar(p, func(word, _ string) (bool, error) {
		switch strings.ToLower(word) {
		case "1", "true", "yes", "on":
			return true, nil
		case "0", "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%q is neither true nor false", word)
	})
	v.Toggle = true
	return v
}

// List takes words and comma-separated words, each once.
func List(p *[]string) Value {
	return Value{
		Many: true,
		Set: func(words []string, _ string) error {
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
		Show: func() string { return strings.Join(*p, ",") },
	}
}

// Among checks that a word is one of the choices, in any letter case.
func Among(choices ...string) func(string) (string, error) {
	return func(word string) (string, error) {
		if !slices.Contains(choices, strings.ToLower(word)) {
			return "", fmt.Errorf("%q is not one of %s", word, strings.Join(choices, ", "))
		}
		return strings.ToLower(word), nil
	}
}

// SomeOf is a list of choices, kept in their own order.
func SomeOf(p *[]string, choices []string) Value {
	v := List(p)
	v.Set = func(words []string, dir string) (err error) {
		var given []string
		err = List(&given).Set(words, dir)
		for i := 0; i < len(given) && err == nil; i++ {
			given[i], err = Among(choices...)(given[i])
		}
		if err == nil {
			*p = slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return !slices.Contains(given, choice) })
		}
		return err
	}
	return v
}

// Fraction is a number from 0 to 1.
func Fraction(p *float64) Value {
	return Scalar(p, func(word, dir string) (f float64, err error) {
		if err := Number(&f).Set([]string{word}, dir); err != nil || f > 1 {
			return 0, fmt.Errorf("%q is not a number from 0 to 1, such as 0.5", word)
		}
		return f, nil
	})
}
