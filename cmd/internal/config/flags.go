package config

import (
	"strings"

	"github.com/spf13/pflag"
)

// Flags collects the settings that a command line gives.
type Flags struct {
	given    map[string][]string
	replayed *Replayed
}

// Register adds the groups' options to set. The common options of other groups are
// accepted without being shown, so that a script can give every command the same ones.
func (f *Flags) Register(set *pflag.FlagSet, groups Group) {
	if f.given == nil {
		f.given = map[string][]string{}
	}
	for _, o := range new(Settings).options() {
		shown := o.group&groups != 0
		if !shown && !o.is(common) || o.is(flagless) {
			continue
		}
		flag := set.VarPF(flagValue{f, o}, flagName(o.key), "", o.help)
		flag.Hidden, flag.Annotations = !shown, map[string][]string{headingKey: {headingFor(o.group)}}
		if o.value.Toggle {
			flag.NoOptDefVal = "true"
		}
	}
}

const headingKey = "heading"

// headings name the groups in a command's help. An option of several is under the first.
var headings = []struct {
	groups Group
	title  string
}{
	{Model | Repair | Analysis | Suspecting, "Models and the search"}, {Localize, "Ranking files"}, {Filters, "Choosing bugs"},
	{Paths, "Where data is"}, {Build, "Images and their tests"}, {Judging, "Judging"}, {Engine, "Containers"}, {Shards, "Shards"},
}

func headingFor(group Group) string {
	for _, h := range headings {
		if h.groups&group != 0 {
			return h.title
		}
	}
	return ""
}

// Headings lists those that HeadingOf returns.
func Headings() (titles []string) {
	for _, h := range headings {
		titles = append(titles, h.title)
	}
	return titles
}

// HeadingOf returns the heading of a flag that Register has added, or "" for any other.
func HeadingOf(f *pflag.Flag) string { return strings.Join(f.Annotations[headingKey], "") }

// Has reports whether the command line gives the option with that key.
func (f *Flags) Has(key string) bool { return len(f.given[key]) > 0 }

func (f *Flags) entries() []entry {
	var entries []entry
	for _, o := range new(Settings).options() {
		if f.Has(o.key) {
			entries = append(entries, entry{key: o.key, words: f.given[o.key], name: "--" + flagName(o.key)})
		}
	}
	return entries
}

func flagName(key string) string { return strings.ReplaceAll(key, "_", "-") }

type flagValue struct {
	flags  *Flags
	option option
}

func (v flagValue) Set(word string) error {
	v.flags.given[v.option.key] = append(v.flags.given[v.option.key], word)
	return nil
}

func (v flagValue) String() string { return "" }

func (v flagValue) Type() string {
	if v.option.value.Toggle {
		return "bool"
	}
	return "string"
}
