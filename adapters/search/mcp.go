package search

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

// Upstreams reaches the tools of the servers under mcpServers.
type Upstreams interface {
	// Lookup returns a server's tool, and starts the server if it must.
	Lookup(ctx context.Context, scope *adapters.Scope, server, tool string) (registry.Tool, error)
	Call(ctx context.Context, scope *adapters.Scope, tool registry.Tool, args json.RawMessage) (*adapters.ToolResult, error)
}

// What search tools call their arguments.
var (
	queryNames = []string{"query", "q", "search_query", "searchQuery", "keywords"}
	limitNames = []string{"count", "limit", "max_results", "maxResults", "num_results", "numResults"}
)

// mcpTool is an MCP server's search tool.
type mcpTool struct {
	upstreams Upstreams
	scope     *adapters.Scope
	settings  registry.SearchSource
}

func openMCP(upstreams Upstreams, scope *adapters.Scope, settings registry.SearchSource) (Transport, error) {
	if server, ok := scope.Snapshot.Config.MCPServers[settings.Server]; !ok || server.Disabled {
		return nil, fault.New(fault.InvalidConfig, "server %q is missing or disabled; add it under mcpServers", settings.Server)
	}
	return mcpTool{upstreams, scope, settings}, nil
}

func (m mcpTool) Search(ctx context.Context, query Query) (Found, error) {
	tool, err := m.upstreams.Lookup(ctx, m.scope, m.settings.Server, m.settings.Tool)
	if err != nil {
		return Found{}, err
	}
	args, err := m.arguments(tool, query)
	if err != nil {
		return Found{}, err
	}
	result, err := m.upstreams.Call(ctx, m.scope, tool, args)
	if err != nil {
		return Found{}, err
	}
	texts := make([]string, len(result.Content))
	for i, block := range result.Content {
		texts[i] = lenient[struct{ Text string }](block).Text
	}
	pages, listed := pagesIn(result.Structured, texts)
	said := strings.TrimSpace(strings.Join(texts, " "))
	// isError cannot decide this: Brave's server sets it when nothing matches,
	// and Tavily's leaves it out when the quota is spent.
	switch code := meaningOf(said); {
	case !result.IsError && (listed || said == ""), saysNothingMatched(said):
		return fromWeb(pages), nil
	case !result.IsError && code == fault.Unavailable:
		return Found{}, failure(BadReply, scrub.Line(said, 300))
	default:
		return Found{}, failure(code, scrub.Line(said, 300))
	}
}

// arguments fits the query to the tool's own schema.
func (m mcpTool) arguments(tool registry.Tool, query Query) (json.RawMessage, error) {
	doc, _ := tool.Input.MarshalJSON()
	schema := lenient[struct {
		Properties map[string]any
		Required   []string
	}](doc)
	args := map[string]any{}
	maps.Copy(args, m.settings.Arguments)
	open := func(name string) bool { return schema.Properties[name] != nil && args[name] == nil }

	names := slices.Concat(queryNames, schema.Required)
	i := slices.IndexFunc(names, open)
	if i < 0 {
		return nil, fault.New(fault.InvalidConfig, "%s takes no query; set `tool` to the server's search tool", tool.Remote)
	}
	args[names[i]] = query.Text
	bare, err := json.Marshal(args)
	if i := slices.IndexFunc(limitNames, open); i >= 0 {
		args[limitNames[i]] = query.Limit
		if limited, _ := json.Marshal(args); tool.Input.Validate(limited) == nil { // some have a minimum
			return limited, nil
		}
	}
	if err = cmp.Or(err, tool.Input.Validate(bare)); err != nil {
		return nil, fault.New(fault.InvalidConfig, "%s needs other arguments (%w); give them under `arguments`", tool.Remote, err)
	}
	return bare, nil
}
