package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/tasks"
	"errandry/registry"
)

// examine tries every adapter's backends at once, and then adds the problems
// that none of them has spoken for.
func (c *Session) examine(ctx context.Context, _ api.None) ([]adapters.Finding, error) {
	scope, err := c.In(ctx, "")
	if err != nil {
		return nil, err
	}
	byAdapter := make([][]adapters.Finding, len(c.Adapters))
	var examining sync.WaitGroup
	for i, adapter := range c.Adapters {
		if examiner, ok := adapter.(adapters.Examiner); ok {
			examining.Go(func() { byAdapter[i] = examiner.Examine(ctx, scope) })
		}
	}
	examining.Wait()
	findings := slices.Concat(byAdapter...)

	_, forClient := c.Tools(scope, registry.Client)
	_, forCoding := c.Tools(scope, registry.Coding)
	problems := slices.Concat(scope.Snapshot.Problems, forClient, forCoding)
	if err := scope.Snapshot.Err; err != nil && len(scope.Snapshot.Problems) == 0 {
		message, hint := fault.CauseAndFix(err)
		problems = append(problems, registry.Problem{Name: "config.yaml", Message: message, Hint: hint})
	}
	for _, problem := range problems {
		found := findingOf(problem)
		if !slices.ContainsFunc(findings, func(f adapters.Finding) bool {
			return strings.HasSuffix(f.Detail, problem.Message) && strings.Contains(found.Name+f.Detail, f.Name)
		}) {
			findings = append(findings, found)
		}
	}
	return findings, ctx.Err()
}

func findingOf(problem registry.Problem) adapters.Finding {
	found := adapters.Finding{Kind: "set-up", Name: cmp.Or(problem.Name, problem.File), Detail: problem.Message, Fix: problem.Hint}
	if problem.File != "" {
		found.Detail = strings.TrimSuffix(fmt.Sprintf("%s:%d", problem.File, problem.Line), ":0") + ": " + problem.Message
	}
	return found
}

func (c *Session) heldTools(ctx context.Context, _ api.None) ([]registry.ToolChange, error) {
	scope, err := c.In(ctx, "")
	if err != nil {
		return nil, err
	}
	held := []registry.ToolChange{}
	for _, toolbox := range c.toolboxes {
		if pinner, ok := toolbox.(adapters.Pinner); ok {
			held = append(held, pinner.Held(scope)...)
		}
	}
	return held, nil
}

func (c *Session) acceptTool(ctx context.Context, shown registry.ToolChange) (none api.None, err error) {
	scope, err := c.In(ctx, "")
	if err != nil {
		return none, err
	}
	for _, toolbox := range c.toolboxes {
		if pinner, ok := toolbox.(adapters.Pinner); ok && slices.Contains(pinner.Held(scope), shown) {
			record := &tasks.Change{Audit: []tasks.Entry{c.entry("accept tool", shown.Name+" at version "+shown.Version)}}
			if err := c.Store.Commit(ctx, record); err != nil {
				return none, err
			}
			return none, pinner.Accept(ctx, scope, shown)
		}
	}
	return none, fault.New(fault.Conflict, "%.64s is no longer held back with that change; run `errandry accept` again", shown.Name)
}
