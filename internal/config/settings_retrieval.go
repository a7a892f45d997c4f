package config

// RetrievalSettings steer RelRepair.
type RetrievalSettings struct{}

func retrievalDefaults() RetrievalSettings { return RetrievalSettings{} }

func (s *Settings) retrievalOptions() []option { return nil }
