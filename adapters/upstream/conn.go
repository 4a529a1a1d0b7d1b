package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"errandry/internal/endpoint"
	"errandry/internal/fault"
)

// conn is one connection to a server. mcp-go negotiates the protocol era; after
// that requests go to its transport as raw JSON, since its typed results would
// drop the fields that it does not know, and fail a whole list for one tool.
type conn struct {
	life    context.Context // its cause says why the connection ended
	end     context.CancelCauseFunc
	running *sync.WaitGroup

	transport transport.Interface
	version   string
	lastID    atomic.Int64

	noise   atomic.Pointer[string] // the first stray line on standard output
	changed chan struct{}          // the server says that its tools changed
}

// refusal is a server's own error reply. The connection is fine.
type refusal struct{ error }

// dial connects within ctx. The connection lasts until life ends, or it fails.
func dial(ctx, life context.Context, running *sync.WaitGroup, l launch, self mcp.Implementation, options ...client.ClientOption) (_ *conn, err error) {
	c := &conn{running: running, changed: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancelCause(life)
	c.lastID.Store(1000) // clear of the ids of the handshake
	defer func() {
		if err != nil {
			err = c.explain(err)
			c.end(err)
		}
	}()
	if l.url == "" {
		c.transport, err = c.spawn(l)
	} else {
		c.transport, err = overHTTP(l)
	}
	if err != nil {
		return nil, err
	}
	peer := client.NewClient(c.transport, options...)
	running.Go(func() {
		<-c.life.Done()
		_ = peer.Close()
	})
	peer.OnNotification(func(n mcp.JSONRPCNotification) {
		if n.Method == mcp.MethodNotificationToolsListChanged {
			select {
			case c.changed <- struct{}{}:
			default:
			}
		}
	})
	if err := peer.Start(c.life); err != nil {
		return nil, err
	}
	if _, err := peer.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: self}}); err != nil {
		return nil, err
	}
	c.version = peer.ProtocolVersion()
	if tools := peer.GetServerCapabilities().Tools; mcp.IsModernProtocol(c.version) && tools != nil && tools.ListChanged {
		running.Go(func() { _ = peer.Listen(c.life, mcp.SubscriptionFilter{ToolsListChanged: true}) })
	}
	return c, nil
}

// eitherEra undoes mcp-go's rule that listening for an older server's
// notifications rules out the newer protocol. Its listener stands down by itself there.
type eitherEra struct{ *transport.StreamableHTTP }

func (eitherEra) RequiresLegacyProtocol() bool { return false }

func overHTTP(l launch) (transport.Interface, error) {
	streamable, err := transport.NewStreamableHTTP(l.url,
		transport.WithHTTPBasicClient(endpoint.Client), transport.WithHTTPHeaders(l.headers),
		transport.WithHTTPMaxMessageBytes(maxMessage), transport.WithHTTPLogger(slog.New(slog.DiscardHandler)),
		transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(time.Second, maxBackoff)) //nolint:staticcheck // older servers need it
	return eitherEra{streamable}, err
}

// request sends one request. tool is the one being called, if any.
func (c *conn) request(ctx context.Context, method mcp.MCPMethod, params map[string]any, tool *definition) (json.RawMessage, error) {
	request := transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(c.lastID.Add(1)), Method: string(method), Params: params}
	_, remote := c.transport.(eitherEra)
	modern := mcp.IsModernProtocol(c.version)
	if modern {
		params["_meta"] = map[string]any{mcp.MetaKeyProtocolVersion: c.version, mcp.MetaKeyClientCapabilities: struct{}{}}
	}
	if modern && remote {
		request.Header = c.headers(method, params, tool)
	}
	// Writing to a server that has stopped reading blocks whatever ctx says.
	var response *transport.JSONRPCResponse
	sent := make(chan error, 1)
	go func() {
		var err error
		response, err = c.transport.SendRequest(ctx, request)
		sent <- err
		if err != nil && ctx.Err() != nil && (!modern || !remote) { // there, hanging up is the signal
			c.cancel(request.ID)
		}
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-sent:
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil || response == nil:
			return nil, c.explain(err)
		case response.Error != nil:
			return nil, refusal{errors.New(response.Error.Message)}
		}
		return response.Result, nil
	}
}

func (c *conn) headers(method mcp.MCPMethod, params map[string]any, tool *definition) http.Header {
	doc, _ := json.Marshal(params)
	header := http.Header{}
	for name, value := range mcp.StandardHeaders(c.version, method, doc) {
		header.Set(name, value)
	}
	if tool != nil {
		for name, value := range mcp.GenerateParamHeaders(&mcp.Tool{RawInputSchema: tool.Input}, doc) {
			header.Set(name, value)
		}
	}
	return header
}

func (c *conn) cancel(id mcp.RequestId) {
	ctx, stop := context.WithTimeout(c.life, probeTimeout)
	defer stop()
	_ = c.transport.SendNotification(ctx, mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{
		Method: string(mcp.MethodNotificationCancelled),
		Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": id}},
	}})
}

// explain turns a transport's error into a cause and a fix.
func (c *conn) explain(err error) error {
	if errors.Is(err, syscall.EPIPE) { // the process is on its way out, and its last words say more
		select {
		case <-c.life.Done():
		case <-time.After(probeTimeout):
		}
	}
	switch {
	case c.life.Err() != nil:
		return context.Cause(c.life)
	case fault.From(err) != nil && fault.From(err).Code != fault.Internal:
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Timeout, "it did not finish starting within %s; check that it is an MCP server", startTimeout)
	case errors.Is(err, transport.ErrAuthorizationRequired):
		return fault.New(fault.Forbidden, "it refused the credentials (HTTP 401); check its `headers`, as OAuth sign-in is not supported")
	case errors.Is(err, transport.ErrLegacySSEServer):
		return fault.New(fault.Unavailable, "it refused the handshake; check its `headers`, and that `url` is a streamable HTTP endpoint")
	case errors.Is(err, transport.ErrMessageTooLarge):
		return fault.New(fault.TooLarge, "it sent over %d MiB at once; ask it for less", maxMessage>>20)
	default:
		return fault.New(fault.Unavailable, "%w; check its entry under mcpServers, and that it is running", endpoint.Cause(err))
	}
}
