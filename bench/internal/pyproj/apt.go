package pyproj

import (
	"regexp"
	"slices"
)

var (
	debianName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`)
	// notForTests matches the packages that an image has in another way, that need a running
	// service or a display, or that are far larger than the tests that use them are worth.
	notForTests = regexp.MustCompile(`^(python|pypy|build-essential|g(cc|\+\+|fortran)|clang|llvm|cmake|ninja|cargo|rust|ccache|valgrind|gdb|lcov|` +
		`texlive|latex|pandoc|chromium|google-chrome|firefox|libreoffice|docker|qemu|xvfb|postgresql|mysql|mariadb|mongo|` +
		`software-properties|git$|sudo$)`)
)

// readApt takes the packages among the arguments of "apt-get ... install ...".
func (j *job) readApt(arguments []string) {
	i := slices.Index(arguments, "install")
	if i < 0 {
		return
	}
	for _, name := range arguments[i+1:] {
		if debianName.MatchString(name) && !notForTests.MatchString(name) {
			j.system = append(j.system, name)
		}
	}
}

// SystemPackages returns those that the project's test job installs with apt. They are named
// for the CI's system, which is mostly Ubuntu, so each is marked as optional.
func (e *Environment) SystemPackages() []string {
	var names []string
	for _, j := range e.jobs {
		for _, name := range j.system {
			names = append(names, name+"?")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
