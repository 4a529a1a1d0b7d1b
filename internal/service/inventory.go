package service

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"errandry/adapters"
	"errandry/controllers"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/tasks"
	"errandry/registry"
)

var consumers = []registry.Consumer{registry.Client, registry.Coding}

// problems lists all that does not work in a scope, starting with what stops everything.
func (s *Service) problems(ctx context.Context, scope *adapters.Scope) []registry.Problem {
	snapshot := scope.Snapshot
	problems := []registry.Problem{}
	if snapshot.Err != nil {
		problems = append(problems, registry.Problem{Message: snapshot.Err.Error()})
	}
	for _, consumer := range consumers {
		_, wrong := s.Tools(scope, consumer)
		for _, problem := range wrong {
			if !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
	}
	untrusted, _ := snapshot.IdleHooks()
	return append(problems, slices.Concat(stalledHooks(ctx, scope), snapshot.Problems, untrusted)...)
}

func (c *Session) inventory(ctx context.Context, args api.InventoryArgs) (stock api.Stock, err error) {
	if args.Refresh {
		c.registry.Refresh()
	}
	scope, err := c.In(ctx, args.Workspace)
	if err != nil {
		return stock, err
	}
	snapshot := scope.Snapshot
	stock = api.Stock{
		Actions: []api.StockAction{}, Executors: []api.StockExecutor{}, Hooks: []api.StockHook{}, Tools: []api.StockTool{}, Grants: []api.Grant{},
		Shadowed: append([]registry.Shadowed{}, snapshot.Shadowed...), Problems: c.problems(ctx, scope), NotSetUp: snapshot.NotSetUp,
	}
	for _, action := range snapshot.Actions {
		entry := api.StockAction{Action: *action, ID: action.ID(), Trusted: snapshot.Trusted(action)}
		if executor, err := snapshot.ExecutorFor(action); err == nil {
			entry.RunsOn = executor.Name
		}
		stock.Actions = append(stock.Actions, entry)
	}
	for _, executor := range snapshot.Executors {
		stock.Executors = append(stock.Executors, api.StockExecutor{Executor: *executor})
	}
	for _, unusable := range snapshot.Unusable {
		stock.Executors = append(stock.Executors, api.StockExecutor{Executor: *unusable.Executor, Unusable: unusable.Err.Error()})
	}
	for _, hook := range snapshot.Hooks {
		stock.Hooks = append(stock.Hooks, api.StockHook{Hook: *hook, Armed: snapshot.Armed(hook)})
	}
	for _, consumer := range consumers {
		tools, _ := c.Tools(scope, consumer)
		for _, tool := range tools {
			stock.Tools = append(stock.Tools, api.StockTool{Name: tool.Name, Consumer: consumer, Bytes: tool.Cost()})
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(snapshot.Grants)) {
		stock.Grants = append(stock.Grants, api.Grant{Subject: subject, Grant: snapshot.Grants[subject]})
	}
	return stock, nil
}

func (c *Session) registerBlock(ctx context.Context, args api.RegisterArgs) (none registry.Action, err error) {
	scope, err := c.In(ctx, args.Workspace)
	switch {
	case err != nil:
		return none, err
	case c.Machine != "":
		return none, fault.New(fault.InvalidInput, "a team's workers would not see a registered block; put it in the project's .errandry folder")
	case !filepath.IsAbs(args.Dir):
		return none, fault.New(fault.InvalidInput, "dir must be the absolute path of a block's folder")
	}
	action, err := c.registry.Register(scope.Workspace.Dir, filepath.Clean(args.Dir))
	if err != nil {
		return none, err
	}
	return *action, nil
}

func (c *Session) unregisterBlock(ctx context.Context, args api.RegisterArgs) (none api.None, err error) {
	scope, err := c.In(ctx, args.Workspace)
	if err != nil {
		return none, err
	}
	return none, c.registry.Unregister(scope.Workspace.Dir, args.Name)
}

// reviewTrust asks each controller what the name means to it.
func (c *Session) reviewTrust(ctx context.Context, args api.TrustArgs) (consent adapters.Consent, err error) {
	scope, err := c.In(ctx, args.Workspace)
	if err != nil {
		return consent, err
	}
	var subjects []string
	notFound := fault.New(fault.NotFound, "nothing here is named %.64q; `errandry list` shows what there is", args.Name)
	for _, controller := range c.Controllers {
		truster, ok := controller.(controllers.Truster)
		if !ok {
			continue
		}
		switch found, err := truster.Trust(scope, args.Name); {
		case err == nil:
			consent, subjects = found, append(subjects, found.Subject)
		case !fault.Is(err, fault.NotFound):
			return consent, err
		case controller.Spec().Name == blockController:
			notFound = err // it knows of broken manifests and near misses
		}
	}
	switch len(subjects) {
	case 0:
		return consent, notFound
	case 1:
		return consent, nil
	}
	return consent, fault.New(fault.Ambiguous, "%q names several things; use one of: %s", args.Name, strings.Join(subjects, ", "))
}

func (c *Session) trust(ctx context.Context, args api.TrustArgs) (grant api.Grant, err error) {
	consent, err := c.reviewTrust(ctx, args)
	if err != nil {
		return grant, err
	}
	if consent.Version != args.Version {
		return grant, fault.New(fault.Conflict, "%s has changed since it was shown; look at it again", consent.Subject)
	}
	grant = api.Grant{Subject: consent.Subject, Grant: registry.Grant{Version: consent.Version}}
	what := "trust"
	if args.Dev {
		what, grant.AnyTill = "trust-dev", time.Now().Add(api.DevTrust).UTC()
	}
	return grant, c.storeGrant(ctx, args.Workspace, what, grant, &grant.Grant)
}

// distrust goes by the grants, since what one was for may be gone or broken.
func (c *Session) distrust(ctx context.Context, args api.TrustArgs) (grant api.Grant, err error) {
	scope, err := c.In(ctx, args.Workspace)
	if err != nil {
		return grant, err
	}
	subjects := slices.DeleteFunc(slices.Sorted(maps.Keys(scope.Snapshot.Grants)), func(subject string) bool {
		return subject != args.Name && !strings.HasSuffix(subject, ":"+args.Name)
	})
	switch len(subjects) {
	case 0:
		return grant, fault.New(fault.NotFound, "%.64q is not trusted here; `errandry trust` lists what is", args.Name)
	case 1:
		grant = api.Grant{Subject: subjects[0], Grant: scope.Snapshot.Grants[subjects[0]]}
		return grant, c.storeGrant(ctx, args.Workspace, "distrust", grant, nil)
	}
	return grant, fault.New(fault.Ambiguous, "%q names several things; use one of: %s", args.Name, strings.Join(subjects, ", "))
}

// storeGrant stores a grant, or with nil removes it, together with its line of the audit record.
func (c *Session) storeGrant(ctx context.Context, workspace, what string, about api.Grant, grant *registry.Grant) (err error) {
	entry := c.entry(what, about.Subject)
	if entry.Workspace, err = c.pick(ctx, workspace); err != nil {
		return err
	}
	entry.Version = about.Version
	return c.grants.Put(ctx, tasks.GrantKey(c.Person, entry.Workspace, about.Subject), grant, entry)
}
