package service

import (
	"context"
	"errors"

	"errandry/internal/api"
	"errandry/internal/marketplace"
	"errandry/internal/tasks"
)

func (c *Session) market() marketplace.Market {
	market := marketplace.Market{Home: c.Home, Config: c.registry.Config().Marketplace, Env: c.Env}
	if market.Env == nil {
		market.Env = c.OwnEnv
	}
	return market
}

func (c *Session) searchMarket(ctx context.Context, args api.MarketQuery) (marketplace.Results, error) {
	return c.market().Search(ctx, args.Query), nil
}

func (c *Session) installItem(ctx context.Context, args api.MarketArgs) (marketplace.Listing, error) {
	listing, err := c.market().Install(ctx, args.Name)
	if err != nil {
		return listing, err
	}
	return listing, c.marketChanged(ctx, "install", listing)
}

func (c *Session) updateItems(ctx context.Context, args api.MarketArgs) ([]marketplace.Listing, error) {
	updated, err := c.market().Update(ctx, args.Name, args.Force)
	return updated, errors.Join(err, c.marketChanged(ctx, "update", updated...))
}

func (c *Session) uninstallItem(ctx context.Context, args api.MarketArgs) (marketplace.Listing, error) {
	listing, err := c.market().Remove(args.Name, args.Force)
	if err != nil {
		return listing, err
	}
	return listing, c.marketChanged(ctx, "uninstall", listing)
}

// marketChanged makes the change visible to the caller's next call, and records it.
func (c *Session) marketChanged(ctx context.Context, what string, listings ...marketplace.Listing) error {
	c.registry.Refresh()
	var change tasks.Change
	for _, listing := range listings {
		change.Audit = append(change.Audit, c.entry(what, listing.Ref()+" "+listing.Version+" sha256:"+listing.SHA256))
	}
	return c.Store.Commit(context.WithoutCancel(ctx), &change)
}
