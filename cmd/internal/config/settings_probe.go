package config

import (
	"fmt"
	"strings"

	"drydock/agents"
	"drydock/internal/setting"
)

// Suspecting options steer the ranking of a bug's functions by itself.
const Suspecting Group = 1 << 20

// ProbeSettings say how faults are found and observed.
type ProbeSettings struct {
	Locate   string `json:"locate"`
	Suspects int    `json:"suspects"`
	Evidence *bool  `json:"evidence"`
}

// Probing returns these settings as a strategy takes them.
func (p ProbeSettings) Probing() agents.ProbeSettings { return agents.ProbeSettings(p) }

func (s *Settings) probeOptions() []option {
	return []option{
		{"locate", Repair | Analysis, harmless, "", "find the fault by `METHOD`: perfect, from the reference fix, or auto, from the tests " +
			"(default: the known location, or else auto)", setting.Text(&s.Locate, checkLocate)},
		{"suspects", Repair | Analysis | Suspecting, harmless, "", fmt.Sprintf("where the fault is to be found, take the `N` likeliest functions (default %d)", agents.DefaultSuspects),
			setting.Integer(&s.Suspects, 1, 100)},
		{"evidence", Repair | Analysis | Suspecting, harmless, "", "record the values that the suspect code has in a failing test, for prompts (default: only for multi and analyze)",
			optionalToggle(&s.Evidence)},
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
