// Package mcpserver compiles what a caller can use into MCP tools, and serves
// them in both protocol eras. It has no rules of its own: each tool is one call
// to the service, whose reply passes through unparsed.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"errandry/internal/api"
	"errandry/internal/fault"
)

// Server is one caller's MCP server.
type Server struct {
	MCP   *server.MCPServer
	conn  api.Conn
	hooks *server.Hooks

	mu      sync.Mutex
	version string        // of the toolset that is compiled; empty before the first
	used    chan struct{} // a call was made, so the service is there again
}

// New returns a server whose tools follow the service's until ctx ends.
func New(ctx context.Context, conn api.Conn, version string) *Server {
	hooks := &server.Hooks{}
	s := &Server{conn: conn, hooks: hooks, used: make(chan struct{}, 1)}
	hooks.AddBeforeListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest) { s.load(ctx, true) })
	hooks.AddBeforeCallTool(func(ctx context.Context, _ any, call *mcp.CallToolRequest) {
		s.load(ctx, s.MCP.GetTool(call.Params.Name) == nil)
	})
	s.MCP = server.NewMCPServer("errandry", version,
		server.WithTitle("Errandry"), server.WithInstructions(instructions),
		server.WithToolCapabilities(true), server.WithHooks(hooks), server.WithRecovery())
	go s.follow(ctx)
	return s
}

// OnSessionEnd has ended hear the id of each MCP session that ends.
func (s *Server) OnSessionEnd(ended func(id string)) {
	s.hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) { ended(session.SessionID()) })
}

// load compiles the tools, if that has not been done or they must be fresh.
func (s *Server) load(ctx context.Context, fresh bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.used <- struct{}{}:
	default:
	}
	if s.version != "" && !fresh {
		return
	}
	set, err := api.Tools.Call(ctx, s.conn, api.ToolsArgs{})
	if err != nil {
		slog.Error("cannot list the tools", "error", err)
		if s.version != "" {
			return
		}
		// Listing the host's tools lets a call tell the model what is wrong.
		set = api.Toolset{Version: "unavailable", Broken: true}
	}
	if set.Version != s.version {
		s.version = set.Version
		s.MCP.SetTools(s.compile(set)...)
	}
}

// follow keeps the tools current. When the daemon dies, its call also starts
// another, so that queued work and monitors resume while the client is idle.
func (s *Server) follow(ctx context.Context) {
	for s.load(ctx, false); ctx.Err() == nil; {
		s.mu.Lock()
		known := s.version
		s.mu.Unlock()
		_, err := api.Tools.Call(ctx, s.conn, api.ToolsArgs{Unless: known})
		if err == nil {
			s.load(ctx, true)
			continue
		}
		// A daemon that was told to stop stays stopped until it is wanted.
		var retry <-chan time.Time
		if fault.Is(err, fault.Unavailable) {
			retry = time.After(2 * time.Second)
		}
		select {
		case <-s.used:
		default:
		}
		select {
		case <-s.used:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// handle makes a tool's handler, with what every call needs around it.
func (s *Server) handle(answer func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error)) server.ToolHandlerFunc {
	return func(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		client, _ := clientOf(ctx)
		result, err := answer(api.WithMeta(ctx, api.Meta{Client: client.Name, Progress: s.progress(ctx, call)}), call)
		if err == nil || errors.Is(err, context.Canceled) {
			return result, err
		}
		doc, _ := json.Marshal(map[string]any{"error": fault.From(err)})
		result = structured(doc)
		result.IsError = true
		return result, nil
	}
}

// progress returns a function that notifies the client, if it asked for that.
func (s *Server) progress(ctx context.Context, call mcp.CallToolRequest) func(string) {
	if call.Params.Meta == nil || call.Params.Meta.ProgressToken == nil {
		return nil
	}
	count := 0
	return func(line string) {
		count++
		_ = s.MCP.SendNotificationToClient(ctx, string(mcp.MethodNotificationProgress), map[string]any{
			"progressToken": call.Params.Meta.ProgressToken, "progress": count, "message": line,
		})
	}
}

// clientOf returns what the client said of itself: in this request, or when it
// initialised.
func clientOf(ctx context.Context) (client mcp.Implementation, can mcp.ClientCapabilities) {
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if info.ClientInfo != nil {
			client = *info.ClientInfo
		}
		return client, *info.ClientCapabilities
	}
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return session.GetClientInfo(), session.GetClientCapabilities()
	}
	return client, can
}

// structured returns a reply in both forms, since clients show a model only one
// or the other.
func structured(doc json.RawMessage) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(string(doc))}, RawStructuredContent: doc}
}
