package registry

// SearchConfig holds the configuration under search and mcpServers.
type SearchConfig struct{}
