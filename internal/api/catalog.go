package api

import (
	"encoding/json"

	"errandry/registry"
)

// Catalog is the catalog tool.
var Catalog = query[CatalogArgs, CatalogPage]("catalog")

// CatalogArgs searches the catalog, or names one entry.
type CatalogArgs struct {
	Query     string `json:"query,omitempty"`
	Name      string `json:"name,omitempty"`
	Cursor    string `json:"cursor,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// CatalogPage is as much of the catalog as suits a model's context.
type CatalogPage struct {
	Entries      []CatalogEntry     `json:"entries"`
	Total        int                `json:"total"`
	Cursor       string             `json:"cursor,omitempty"` // set while there is more
	Problems     []registry.Problem `json:"problems"`
	MoreProblems int                `json:"more_problems,omitempty"`
	Workspace    string             `json:"workspace"`
	Workspaces   []string           `json:"workspaces"`
	NotSetUp     map[string]string  `json:"not_set_up,omitempty"` // by controller: the fix
	Trust        string             `json:"trust"`
	Next         string             `json:"next"`
}

// The kinds of entry.
const (
	BlockEntry      = "block"
	CapabilityEntry = "capability"
	ExecutorEntry   = "executor"
)

// CatalogEntry is a block, a capability or an executor.
type CatalogEntry struct {
	Name        string          `json:"name"`
	Kind        string          `json:"kind"`
	Type        string          `json:"type,omitempty"` // of a capability
	Source      registry.Source `json:"source"`
	Description string          `json:"description,omitempty"`
	ReadOnly    bool            `json:"readonly,omitempty"`
	Roles       []string        `json:"roles,omitempty"`

	// Only an entry that is asked for by name has the rest.
	Version        string          `json:"version,omitempty"`
	Executor       string          `json:"executor,omitempty"`
	SupportedTypes []string        `json:"supported_types,omitempty"`
	Input          json.RawMessage `json:"input_schema,omitempty"`
	Output         json.RawMessage `json:"output_schema,omitempty"`
	Truncated      bool            `json:"truncated,omitempty"`
}
