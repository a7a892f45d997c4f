package pack

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"slices"
)

// Inspect returns the platform of a Drydock for Linux, and whether it runs whatever the C library.
func Inspect(program string) (platform string, static bool, err error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil || info.Path != "drydock/cmd/drydock" {
		return "", false, fmt.Errorf("%s is not a Drydock; name the one that `make release` builds with --program", program)
	}
	f, err := elf.Open(program)
	if err != nil {
		return "", false, fmt.Errorf("%s is not for Linux, as a cluster is; name one that is with --program", program)
	}
	defer f.Close()
	for _, s := range info.Settings {
		if s.Key == "GOARCH" {
			platform = "linux/" + s.Value
		}
	}
	return platform, !slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), nil
}
