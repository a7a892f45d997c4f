package config

// ModelSettings steer the use of models.
type ModelSettings struct{}

func modelDefaults() ModelSettings { return ModelSettings{} }

func (s *Settings) modelOptions() []option { return nil }
