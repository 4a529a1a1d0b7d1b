package api

import (
	"time"

	"errandry/adapters"
	"errandry/registry"
)

// What people do with blocks, capabilities, executors and hooks.
var (
	// Inventory lists all of them, whole.
	Inventory = query[InventoryArgs, Stock]("inventory")
	// Register adds a folder's block to a workspace until the daemon stops.
	Register   = command[RegisterArgs, registry.Action]("blocks.register", AdminRight)
	Unregister = command[RegisterArgs, None]("blocks.unregister", AdminRight)

	// ReviewTrust returns what Trust would grant, for a person to read first.
	ReviewTrust = query[TrustArgs, adapters.Consent]("trust.review")
	Trust       = command[TrustArgs, Grant]("trust", ApproveRight)
	Distrust    = command[TrustArgs, Grant]("trust.revoke", DispatchRight)
)

// InventoryArgs picks a workspace.
type InventoryArgs struct {
	Workspace string `json:"workspace,omitempty"`
	Refresh   bool   `json:"refresh,omitempty"` // read every file again first
}

// Stock is everything that a workspace has.
type Stock struct {
	Actions   []StockAction       `json:"actions"`
	Executors []StockExecutor     `json:"executors"`
	Hooks     []StockHook         `json:"hooks"`
	Shadowed  []registry.Shadowed `json:"shadowed"`
	Tools     []StockTool         `json:"tools"`
	Grants    []Grant             `json:"grants"`
	Problems  []registry.Problem  `json:"problems"`
	NotSetUp  map[string]string   `json:"not_set_up"`
}

// StockAction is a block or capability.
type StockAction struct {
	registry.Action
	ID      string `json:"id"`
	Trusted bool   `json:"trusted"`           // the user's own, or granted as it is now
	RunsOn  string `json:"runs_on,omitempty"` // its executor, if it has one
}

// StockExecutor is an executor.
type StockExecutor struct {
	registry.Executor
	Unusable string `json:"unusable,omitempty"` // why, if it is
}

// StockHook is a hook.
type StockHook struct {
	registry.Hook
	Armed bool `json:"armed"`
}

// StockTool is a direct tool, with the context that it takes up.
type StockTool struct {
	Name     string            `json:"name"`
	Consumer registry.Consumer `json:"consumer"`
	Bytes    int               `json:"bytes"`
}

// RegisterArgs names a folder to register, or a block to unregister.
type RegisterArgs struct {
	Workspace string `json:"workspace,omitempty"`
	Dir       string `json:"dir,omitempty"`
	Name      string `json:"name,omitempty"`
}

// TrustArgs names something to trust.
type TrustArgs struct {
	Workspace string `json:"workspace,omitempty"`
	Name      string `json:"name"`
	// Version is the one that the person reviewed. Any other is a conflict.
	Version string `json:"version,omitempty"`
	// Dev also trusts every edit, for DevTrust.
	Dev bool `json:"dev,omitempty"`
}

// DevTrust is how long an author's edits are trusted.
const DevTrust = 8 * time.Hour

// Grant is something that a person has trusted.
type Grant struct {
	Subject string `json:"subject"`
	registry.Grant
}
