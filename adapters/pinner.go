package adapters

import (
	"context"

	"errandry/registry"
)

// Pinner is a Toolbox whose tools are defined by someone else, and that holds
// one back when its definition changes.
type Pinner interface {
	Held(scope *Scope) []registry.ToolChange
	// Accept offers the tool again, if it is still defined as change shows.
	Accept(ctx context.Context, scope *Scope, change registry.ToolChange) error
}
