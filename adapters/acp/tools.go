package acp

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"errandry/adapters/agent"
	"errandry/registry"
)

const (
	toolServerName = "errandry-tools"
	maxToolRequest = 8 << 20
)

// lendTools serves the allowed tools, and nothing else, to one agent: on
// loopback, under a token, for as long as its task runs.
func lendTools(ctx context.Context, work *agent.Work, tools []registry.Tool) (_ sdk.McpServer, stop func(), err error) {
	lent := server.NewMCPServer(toolServerName, "1")
	for _, tool := range tools {
		schema, _ := tool.Input.MarshalJSON() // it returns its document
		declared := mcp.NewToolWithRawSchema(tool.Name, tool.Description, schema)
		declared.Annotations.ReadOnlyHint = &tool.ReadOnly
		lent.AddTool(declared, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			args, err := json.Marshal(request.GetRawArguments())
			if err != nil {
				return nil, err
			}
			result, err := json.Marshal(work.CallTool(ctx, tool.Name, args))
			if err != nil {
				return nil, err
			}
			return mcp.ParseCallToolResult(new(json.RawMessage(result)))
		})
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return sdk.McpServer{}, nil, err
	}
	token := rand.Text()
	work.Job.Redact(token)
	var used atomic.Bool
	handler := http.MaxBytesHandler(server.NewStreamableHTTPServer(lent, server.WithStateLess(true)), maxToolRequest)
	web := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "this server belongs to one task", http.StatusForbidden)
			return
		}
		used.Store(true)
		handler.ServeHTTP(w, r)
	})}
	go web.Serve(listener) //nolint:errcheck // it ends with Close
	stop = func() {
		if _ = web.Close(); !used.Load() {
			work.Notice("%s never asked for the tools allowed to coding agents; it may not trust the folder.", work.Job.Executor.Name)
		}
	}
	return sdk.McpServer{Http: &sdk.McpServerHttpInline{
		Type: "http", Name: toolServerName, Url: "http://" + listener.Addr().String() + "/mcp",
		Headers: []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + token}},
	}}, stop, nil
}
