package registry

// MarketplaceConfig holds the configuration under marketplace.
type MarketplaceConfig struct{}
