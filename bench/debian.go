package bench

import (
	"fmt"
	"regexp"
)

var debianPackage = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[\w.+:~-]+)?$`)

// CheckDebianPackages refuses the first name that cannot stand in Recipe.System.
func CheckDebianPackages(names []string) error {
	for _, name := range names {
		if !debianPackage.MatchString(name) {
			return fmt.Errorf(`%q is no name of a Debian package; write them as in apt_packages = ["graphviz"]`, name)
		}
	}
	return nil
}
