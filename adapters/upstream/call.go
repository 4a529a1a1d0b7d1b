package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/registry"
)

// Refused is the failure of a call that its server answered with a protocol error.
const Refused fault.Code = "upstream_error"

const (
	defaultTimeout  = time.Minute
	defaultResultKB = 2048
)

// Lookup returns a server's tool, whatever the allowlists say.
func (a *Adapter) Lookup(ctx context.Context, scope *adapters.Scope, server, name string) (registry.Tool, error) {
	b, err := a.find(scope, server)
	if err != nil {
		return registry.Tool{}, err
	}
	if _, err := b.acquire(ctx); err != nil {
		return registry.Tool{}, fmt.Errorf("server %s: %w", server, err)
	}
	defer b.release(nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	tool, err := b.usable(name)
	if err != nil {
		return registry.Tool{}, err
	}
	return tool.offer(b.entry), nil
}

// Call calls an external tool, within its server's timeout and result limit.
func (a *Adapter) Call(ctx context.Context, scope *adapters.Scope, tool registry.Tool, args json.RawMessage) (*adapters.ToolResult, error) {
	b, err := a.find(scope, tool.Server)
	if err != nil {
		return nil, err
	}
	reply, err := b.call(ctx, tool, args)
	if errors.Is(err, transport.ErrSessionTerminated) { // the server ran nothing, so this is no repeat
		reply, err = b.call(ctx, tool, args)
	}
	var result *adapters.ToolResult
	if err == nil {
		result, err = b.result(reply)
	}
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tool.Name, b.safe(err))
	}
	return result, nil
}

func (b bound) call(caller context.Context, tool registry.Tool, args json.RawMessage) (json.RawMessage, error) {
	timeout := cmp.Or(time.Duration(b.entry.CallTimeout), defaultTimeout)
	ctx, cancel := context.WithTimeout(caller, timeout)
	defer cancel()
	c, err := b.acquire(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.New(fault.Timeout, "its server is still starting after %s; try again later", timeout)
	} else if err != nil {
		return nil, err
	}
	var trouble error
	defer func() { b.release(trouble) }()

	// Connecting has listed the tools again, and may have found this one changed.
	b.mu.Lock()
	current, err := b.usable(tool.Remote)
	if err == nil && tool.ReadOnly && !current.offer(b.entry).ReadOnly {
		err = fault.New(fault.Conflict, "it is no longer read-only; list the tools again")
	}
	b.mu.Unlock()
	if err != nil {
		return nil, err
	}

	reply, err := c.request(ctx, mcp.MethodToolsCall, map[string]any{"name": tool.Remote, "arguments": args}, &current.definition)
	if refused, ok := errors.AsType[refusal](err); ok {
		return nil, fault.New(Refused, "the server refused the call: %w", refused.error)
	}
	switch {
	case err == nil || caller.Err() != nil:
		return reply, err
	case errors.Is(err, transport.ErrSessionTerminated):
		c.end(errIdle)
		return nil, err
	case ctx.Err() != nil:
		err = fault.New(fault.Timeout, "%s gave no answer within %s, and was told to stop; raise the server's `call_timeout` if it needs longer", tool.Remote, timeout)
	}
	trouble = err
	b.host.running.Go(func() { b.probe(c) })
	if !tool.ReadOnly {
		return nil, fault.New(fault.Interrupted, "its effects may have happened: %w", err)
	}
	return nil, err
}

// result scrubs a reply. It never cuts one: half an image or document is of no use.
func (b bound) result(reply json.RawMessage) (*adapters.ToolResult, error) {
	if limit := cmp.Or(b.entry.MaxResultKB, defaultResultKB); len(reply) > limit<<10 {
		return nil, fault.New(fault.TooLarge, "it ran, but its result of %d KiB is over the limit of %d; ask for less, or raise the server's `max_result_kb`", len(reply)>>10, limit)
	}
	result := struct {
		adapters.ToolResult
		Type string `json:"resultType"`
	}{}
	if err := json.Unmarshal(b.launch.secrets.JSON(reply), &result); err != nil {
		return nil, fault.New(Refused, "its result is malformed (%w); report that to the server's authors", err)
	}
	if result.Type != "" && result.Type != "complete" {
		return nil, fault.New(Refused, "it answered with %.40q, and Errandry relays no questions or tasks; add this server to your client directly", result.Type)
	}
	if result.Content == nil {
		result.Content = []json.RawMessage{}
	}
	return &result.ToolResult, nil
}
