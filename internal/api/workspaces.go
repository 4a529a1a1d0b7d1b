package api

import "errandry/adapters"

// The registry of workspaces.
var (
	Workspaces      = query[None, []Workspace]("workspaces")
	AddWorkspace    = command[adapters.Workspace, adapters.Workspace]("workspaces.add", AdminRight)
	RemoveWorkspace = command[adapters.Workspace, None]("workspaces.remove", AdminRight)
)

// Workspace is a workspace that the caller may use.
type Workspace struct {
	adapters.Workspace
	Current bool `json:"current,omitempty"`
}
