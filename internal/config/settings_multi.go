package config

// MultiSettings steer MultiFixer.
type MultiSettings struct{}

func multiDefaults() MultiSettings { return MultiSettings{} }

func (s *Settings) multiOptions() []option { return nil }
