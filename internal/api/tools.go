package api

import (
	"encoding/json"

	"errandry/adapters"
	"errandry/registry"
)

// What an MCP client's tool list is compiled from, and its direct tools.
var (
	Tools    = query[ToolsArgs, Toolset]("tools")
	CallTool = query[CallArgs, adapters.ToolResult]("tools.call")
)

// ToolsArgs may name the Toolset.Version that the caller has, to wait for another.
type ToolsArgs struct {
	Unless string `json:"unless,omitempty"`
}

// Toolset is what one caller can use.
type Toolset struct {
	Version     string          `json:"version"`
	Controllers []Controller    `json:"controllers"`
	Direct      []registry.Tool `json:"direct"`
	// Broken says that nothing is registered because of a fault, which the task
	// tools must stay listed to report.
	Broken bool `json:"broken,omitempty"`
}

// Controller is something that can be dispatched to.
type Controller struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// CallArgs calls a direct tool.
type CallArgs struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}
