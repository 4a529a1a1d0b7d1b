package registry

import (
	"maps"
	"slices"
	"strings"

	"errandry/internal/fault"
)

// MarketplaceConfig holds the configuration under marketplace.
type MarketplaceConfig struct {
	Marketplace Marketplace `yaml:"marketplace"`
}

// Marketplace names the indexes to install from, beside the embedded one.
type Marketplace struct {
	Indexes map[string]string `yaml:"indexes"` // an absolute path or an HTTPS address, by name
}

// Validate checks the indexes' names. Their locations are checked once expanded.
func (c MarketplaceConfig) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(c.Marketplace.Indexes)) {
		if name == "" || name == string(Builtin) || strings.ContainsAny(name, "/: ") {
			return fault.New(fault.InvalidConfig, "marketplace.indexes: %.64q cannot name an index; use one word other than builtin", name)
		}
		if strings.TrimSpace(c.Marketplace.Indexes[name]) == "" {
			return fault.New(fault.InvalidConfig, "marketplace.indexes.%s needs a path or an https:// address", name)
		}
	}
	return nil
}
