package api

import "encoding/json"

// Catalog is the catalog tool.
var Catalog = query[CatalogArgs, json.RawMessage]("catalog")

// CatalogArgs searches the catalog, or names one entry.
type CatalogArgs struct {
	Query     string `json:"query,omitempty"`
	Name      string `json:"name,omitempty"`
	Cursor    string `json:"cursor,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}
