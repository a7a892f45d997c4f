package config

// ImageSettings say which images are used and kept.
type ImageSettings struct{}

func imageDefaults() ImageSettings { return ImageSettings{} }

func (s *Settings) imageOptions() []option { return nil }
