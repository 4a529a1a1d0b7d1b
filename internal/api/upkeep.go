package api

import (
	"errandry/adapters"
	"errandry/registry"
)

// Keeping what is configured in working order.
var (
	// Examine really starts each backend, which may spend a provider's quota.
	Examine = command[None, []adapters.Finding]("examine", AdminRight)

	HeldTools  = query[None, []registry.ToolChange]("tools.held")
	AcceptTool = command[registry.ToolChange, None]("tools.accept", AdminRight)
)
