package config

// ProbeSettings say how faults are found and observed.
type ProbeSettings struct{}

func probeDefaults() ProbeSettings { return ProbeSettings{} }

func (s *Settings) probeOptions() []option { return nil }
