package adapters

import (
	"context"
	"encoding/json"

	"errandry/internal/plainjson"
	"errandry/registry"
)

// Toolbox is an adapter that offers direct tools. Calling one makes no task,
// raises no event and authorizes nothing.
type Toolbox interface {
	// Tools lists what the adapter could offer, before any allowlist applies,
	// and what is wrong with the rest. It is on the path of every call, so it
	// answers from memory.
	Tools(scope *Scope) ([]registry.Tool, []registry.Problem)
	// Call runs one of them. The arguments are valid under the tool's schema.
	// The adapter scrubs the result.
	Call(ctx context.Context, scope *Scope, tool registry.Tool, args json.RawMessage) (*ToolResult, error)
}

// ToolResult is a tool's answer, as MCP spells it.
type ToolResult struct {
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent,omitempty"`
	IsError    bool              `json:"isError,omitempty"`
}

// Structured returns a value in both forms, since clients show a model only
// one or the other.
func Structured(value any) (*ToolResult, error) {
	doc, err := plainjson.Marshal(value)
	if err != nil {
		return nil, err
	}
	text, err := plainjson.Marshal(struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}{"text", string(doc)})
	return &ToolResult{Content: []json.RawMessage{text}, Structured: doc}, err
}

// WithImage adds an image to the result.
func (r *ToolResult) WithImage(mediaType string, data []byte) *ToolResult {
	image, _ := json.Marshal(map[string]any{"type": "image", "mimeType": mediaType, "data": data})
	r.Content = append(r.Content, image)
	return r
}
