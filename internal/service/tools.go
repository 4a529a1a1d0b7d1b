package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/registry"
)

// Tools returns a consumer's direct tools, and what is wrong with the others.
func (s *Service) Tools(scope *adapters.Scope, consumer registry.Consumer) ([]registry.Tool, []registry.Problem) {
	var offered []registry.Tool
	var problems []registry.Problem
	for _, adapter := range s.Adapters {
		if toolbox, ok := adapter.(adapters.Toolbox); ok {
			tools, wrong := toolbox.Tools(scope)
			offered, problems = append(offered, tools...), append(problems, wrong...)
		}
	}
	tools, wrong := scope.Snapshot.Project(consumer, offered)
	return tools, append(problems, wrong...)
}

// CallTool calls a tool that Tools has listed.
func (s *Service) CallTool(ctx context.Context, scope *adapters.Scope, tool registry.Tool, args json.RawMessage) (*adapters.ToolResult, error) {
	if len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	}
	if tool.Action != "" {
		return s.life.CallBlock(ctx, scope, tool.Action, args)
	}
	if err := tool.Input.Validate(args); err != nil {
		return nil, fault.New(fault.InvalidInput, "the arguments for %s are not valid: %w", tool.Name, err)
	}
	return s.toolboxes[tool.Adapter].Call(ctx, scope, tool, args)
}

func (c *Session) callTool(ctx context.Context, args api.CallArgs) (none adapters.ToolResult, err error) {
	scope, err := c.In(ctx, "")
	if err != nil {
		return none, err
	}
	tools, _ := c.Tools(scope, registry.Client)
	i := slices.IndexFunc(tools, func(tool registry.Tool) bool { return tool.Name == args.Name })
	if i < 0 {
		return none, fault.New(fault.NotFound, "there is no tool %.64q any more; catalog's problems may say why", args.Name)
	}
	if tools[i].TakesWorkspace {
		var named struct{ Workspace string }
		_ = json.Unmarshal(args.Arguments, &named) // the tool's schema reports a wrong type
		if scope, err = c.In(ctx, named.Workspace); err != nil {
			return none, err
		}
	}
	result, err := c.CallTool(ctx, scope, tools[i], args.Arguments)
	if err != nil {
		return none, err
	}
	return *result, nil
}

func (c *Session) tools(ctx context.Context, args api.ToolsArgs) (set api.Toolset, err error) {
	watcher := c.Store.Watch(registryTopics...)
	defer watcher.Stop()
	for {
		if set, err = c.toolset(ctx); err != nil || set.Version != args.Unless {
			return set, err
		}
		select {
		case <-watcher.C:
		case <-ctx.Done():
			return set, context.Cause(ctx)
		}
	}
}

func (c *Session) toolset(ctx context.Context) (set api.Toolset, err error) {
	scope, err := c.In(ctx, "")
	if err != nil {
		return set, err
	}
	for _, controller := range scope.Snapshot.Controllers {
		set.Controllers = append(set.Controllers, api.Controller{Name: controller.Name, Summary: controller.Summary})
	}
	set.Broken = scope.Snapshot.Err != nil
	set.Direct, _ = c.Tools(scope, registry.Client)
	doc, err := json.Marshal(set)
	sum := sha256.Sum256(doc)
	set.Version = hex.EncodeToString(sum[:8])
	return set, err
}
