package defects4j

import (
	"maps"
	"slices"
)

// facts are what the dataset's own files do not say of a project.
type facts struct {
	// owner is the GitHub account that has a repository of the name that the framework uses.
	owner string
	// v12 and v20 are the highest bug numbers in those versions of the dataset.
	// Numbers are never reused.
	v12, v20 int
	// from is the lowest number in version 2.0, where that is not 1.
	from int
}

var known = map[string]facts{
	"Chart":           {v12: 26, v20: 26},
	"Cli":             {owner: "apache", v20: 40},
	"Closure":         {owner: "google", v12: 133, v20: 176},
	"Codec":           {owner: "apache", v20: 18},
	"Collections":     {owner: "apache", v20: 28, from: 25},
	"Compress":        {owner: "apache", v20: 47},
	"Csv":             {owner: "apache", v20: 16},
	"Gson":            {owner: "google", v20: 18},
	"JacksonCore":     {owner: "FasterXML", v20: 26},
	"JacksonDatabind": {owner: "FasterXML", v20: 112},
	"JacksonXml":      {owner: "FasterXML", v20: 6},
	"Jsoup":           {owner: "jhy", v20: 93},
	"JxPath":          {owner: "apache", v20: 22},
	"Lang":            {owner: "apache", v12: 65, v20: 65},
	"Math":            {owner: "apache", v12: 106, v20: 106},
	"Mockito":         {owner: "mockito", v12: 38, v20: 38},
	"Time":            {owner: "JodaOrg", v12: 27, v20: 27},
}

// Projects returns the names of the projects of version 3.
func Projects() []string { return slices.Sorted(maps.Keys(known)) }

// set names the version that introduced a bug, if papers use that as a set.
func (f facts) set(number int) string {
	switch {
	case number <= f.v12:
		return "1.2"
	case f.from <= number && number <= f.v20:
		return "2.0"
	}
	return ""
}
