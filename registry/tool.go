package registry

// Consumer is who calls direct tools. Each has an allowlist of its own.
type Consumer string

// The consumers.
const (
	Client Consumer = "client" // the MCP client's model
	Coding Consumer = "coding" // coding agents
)

// Tool is something that a consumer can call directly.
type Tool struct {
	Name        string  `json:"name"`
	Title       string  `json:"title,omitempty"`
	Description string  `json:"description"`
	Input       *Schema `json:"input"`
	Output      *Schema `json:"output,omitempty"`
	ReadOnly    bool    `json:"readonly,omitempty"`
	OpenWorld   bool    `json:"open_world,omitempty"` // it may reach beyond this machine

	// Adapter serves the tool. It is empty for the host's own tools and for blocks.
	Adapter string `json:"adapter,omitempty"`
	// Server and Remote name an external tool as its own server knows it.
	Server string `json:"server,omitempty"`
	Remote string `json:"remote,omitempty"`
	// Action is the ID of the read-only block behind the tool, if one is.
	Action string `json:"action,omitempty"`
	// TakesWorkspace says that its `workspace` argument picks the scope of the call.
	TakesWorkspace bool `json:"takes_workspace,omitempty"`
}

// Cost is the size in bytes of what a model reads about the tool on every turn.
func (t Tool) Cost() int {
	cost := len(t.Name) + len(t.Description)
	if t.Input != nil {
		cost += len(t.Input.doc)
	}
	return cost
}

// ToolChange is an external tool that is held back, because its server no
// longer defines it as it did when the user first saw it.
type ToolChange struct {
	Name    string `json:"name"`
	Server  string `json:"server,omitempty"`
	Remote  string `json:"remote,omitempty"`
	Diff    string `json:"diff,omitempty"`
	Version string `json:"version"` // of the new definition
}
