package config

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"drydock"
	"drydock/bench/catalog"
)

// LoadHere is Load for this process: its environment, its working directory and its user.
func LoadHere(flags *Flags, trees []string, stored json.RawMessage) (*Config, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("the working directory is gone (%w); change to another", err)
	}
	userDir, _ := os.UserConfigDir() // Without a home there is no such file.
	return Load(Sources{Flags: flags, Environ: os.Environ(), Dir: dir, UserDir: userDir, Trees: trees, Stored: stored})
}

// Setenv puts the variables of Export into this process's environment.
func (c *Config) Setenv() error {
	for name, value := range c.Export {
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("set %s: %w", name, err)
		}
	}
	return nil
}

// Harness returns the options of a Harness that follows the settings.
func (s *Settings) Harness() drydock.Options {
	return drydock.Options{
		CacheDir: s.CacheDir,
		Bugs: catalog.Options{
			Data: s.Data, Repos: s.Repos, Overrides: s.Overrides, Filter: s.Filter(), Failing: s.Failing,
			CaseTimeout: time.Duration(s.CaseTimeout), Tolerance: s.Tolerance,
		},
		Sandbox: s.Sandbox, DockerHost: s.DockerHost, OCIRuntime: s.OCIRuntime,
		ApptainerProgram: s.Apptainer, ApptainerDir: s.ApptainerDir, Jobs: s.Jobs,
		Limits: s.Limits(), Timeout: time.Duration(s.Timeout), AdmissionRuns: s.AdmissionRuns,
		SuiteBudget: time.Duration(s.SuiteBudget), WholeSuite: s.WholeSuite,
		Plain: s.Plain, NoCache: s.NoCache, IgnoreTestEdits: s.IgnoreTestEdits, SourceOnly: s.SourceOnly, Screen: s.Screen,
		BaseImage: s.BaseImage, BuildNetwork: s.BuildNetwork, BuildCache: s.BuildCache, Python: s.Python, JDK: s.JDK,
		Lock: s.Lock, Bundle: s.Bundle, AptSources: s.AptSources, MaxDisk: s.MaxDisk,
	}
}
