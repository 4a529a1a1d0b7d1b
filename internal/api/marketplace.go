package api

import "errandry/internal/marketplace"

// The marketplace. What it installs lands in the global folder of the daemon that answers.
var (
	SearchMarket  = query[MarketQuery, marketplace.Results]("marketplace.search")
	InstallItem   = command[MarketArgs, marketplace.Listing]("marketplace.install", AdminRight)
	UpdateItems   = command[MarketArgs, []marketplace.Listing]("marketplace.update", AdminRight)
	UninstallItem = command[MarketArgs, marketplace.Listing]("marketplace.remove", AdminRight)
)

// MarketQuery holds words that an item must all mention. None lists everything.
type MarketQuery struct {
	Query string `json:"query,omitempty"`
}

// MarketArgs names an item as NAME or INDEX/NAME. An update with no name covers all.
type MarketArgs struct {
	Name string `json:"name,omitempty"`
	// Force lets an update or a removal discard what the user has edited.
	Force bool `json:"force,omitempty"`
}
