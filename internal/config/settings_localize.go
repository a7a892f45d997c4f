package config

// LocalizeSettings steer the ranking of files.
type LocalizeSettings struct{}

func localizeDefaults() LocalizeSettings { return LocalizeSettings{} }

func (s *Settings) localizeOptions() []option { return nil }
