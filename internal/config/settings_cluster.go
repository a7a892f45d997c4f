package config

// ClusterSettings split and place work on a cluster.
type ClusterSettings struct{}

func clusterDefaults() ClusterSettings { return ClusterSettings{} }

func (s *Settings) clusterOptions() []option { return nil }
