package swebench

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"drydock/bench/internal/pyproj"
)

// packages is what is installed before the project is.
type packages struct {
	// python is the version that a lock has, or "".
	python string
	// lines are for pip. prebuilt are the exact versions of conda's Python packages.
	lines, prebuilt []string
}

var (
	// condaSpec is NAME, NAME>=1 or NAME=VERSION=BUILD, perhaps with a channel before it.
	condaSpec = regexp.MustCompile(`^(?:\S+::)?([\w.-]+)\s*(?:=([\w.+!]+)=(\S+)|([<>=!~].*))?$`)
	// condaPart ends the name of the part of a package that conda has without its optional requirements.
	condaPart = regexp.MustCompile(`-(base|core)$`)
	// oneVersion is conda's "=1.2", which stands for all the versions that begin so.
	oneVersion = regexp.MustCompile(`^=([\w.]+?)(\.\*)?$`)
)

// readEnvironment reads conda's environment.yml, locked or not.
func readEnvironment(data []byte) (p packages, err error) {
	var environment struct{ Dependencies []any }
	if err := yaml.Unmarshal(data, &environment); err != nil {
		return p, fmt.Errorf("read the conda environment: %w", err)
	}
	var fromConda, fromPip []string
	for _, dependency := range environment.Dependencies {
		section, _ := dependency.(map[string]any)
		lines, _ := section["pip"].([]any)
		for _, line := range lines {
			fromPip = append(fromPip, fmt.Sprint(line))
		}
		if line, ok := dependency.(string); ok {
			fromConda = append(fromConda, line)
		}
	}
	p = readCondaSpecs(fromConda)
	p.install(pyproj.ParseList(nil, "environment.yml", strings.Join(fromPip, "\n")).Lines)
	return p, nil
}

// readCondaSpecs turns conda's packages into the index's. Of a lock's, which name their builds,
// only those for Python are kept: wheels bring their own libraries.
func readCondaSpecs(specs []string) (p packages) {
	for _, line := range specs {
		m := condaSpec.FindStringSubmatch(strings.TrimSpace(line))
		if m == nil {
			continue
		}
		name, locked, build, wanted := condaPart.ReplaceAllString(m[1], ""), m[2], m[3], m[4]
		switch {
		case name == "python":
			p.python = pyproj.Minor(locked)
		case locked == "":
			p.lines = append(p.lines, name+oneVersion.ReplaceAllString(wanted, "==$1.*"))
		case strings.HasPrefix(build, "py") && !pyproj.Asks(p.prebuilt, name):
			p.prebuilt = append(p.prebuilt, name+"=="+locked)
		}
	}
	return p
}

// install adds lines as a later call of pip would: one that names a version replaces what was there.
func (p *packages) install(lines []string) {
	p.lines = pyproj.Merge(lines, p.lines)
	p.prebuilt = pyproj.Without(p.prebuilt, lines...)
	slices.Sort(p.prebuilt)
}
