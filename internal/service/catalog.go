package service

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
	"errandry/registry"
)

// The shares of a reply, in bytes, which together stay under 16 KB.
const (
	entriesShare    = 9 << 10
	problemsShare   = 4 << 10
	workspacesShare = 1 << 10
)

func (c *Session) catalog(ctx context.Context, args api.CatalogArgs) (page api.CatalogPage, err error) {
	scope, err := c.In(ctx, args.Workspace)
	if err != nil {
		return page, err
	}
	start, err := strconv.Atoi(cmp.Or(args.Cursor, "0"))
	if err != nil || start < 0 {
		return page, fault.New(fault.InvalidInput, "the cursor %.32q is not one that catalog gave; leave it out to start again", args.Cursor)
	}
	terms := strings.Fields(strings.ToLower(scrub.Clip(args.Query, 256)))
	entries, problems := searchCatalog(scope.Snapshot, terms), c.problems(ctx, scope)
	if args.Name != "" {
		if entries, err = describeEntries(scope.Snapshot, args.Name); err != nil {
			return page, err
		}
		problems = slices.DeleteFunc(problems, func(p registry.Problem) bool { return p.Name != entries[0].Name })
	}
	places, err := c.listWorkspaces(ctx, api.None{})
	if err != nil {
		return page, err
	}

	page = api.CatalogPage{
		Total: len(entries), Workspace: scope.Workspace.Name, NotSetUp: scope.Snapshot.NotSetUp, Trust: registry.Untrusted,
		Entries:    fitList(entries[min(start, len(entries)):], entriesShare, cleanEntry),
		Problems:   fitList(relevantFirst(problems, terms), problemsShare, cleanProblem),
		Workspaces: fitList(places, workspacesShare, func(place api.Workspace) string { return place.Name }),
		Next:       `To run a block or capability, dispatch with controller "actions", its name as action, and its input.`,
	}
	page.MoreProblems = len(problems) - len(page.Problems)
	if args.Name == "" {
		page.Next = "Call catalog with a name for its input schema. " + page.Next
	}
	if end := start + len(page.Entries); end < len(entries) {
		page.Cursor, page.Next = strconv.Itoa(end), "There is more: pass cursor, or narrow it with query. "+page.Next
	}
	return page, nil
}

// fitList shows items until their share is spent, and at least one.
func fitList[T, Shown any](items []T, share int, show func(T) Shown) []Shown {
	list := []Shown{}
	for _, item := range items {
		shown := show(item)
		doc, _ := json.Marshal(shown)
		if share -= len(doc) + 1; share < 0 && len(list) > 0 {
			break
		}
		list = append(list, shown)
	}
	return list
}

// searchCatalog returns the entries that have every term, those with the terms in their names first.
func searchCatalog(snapshot *registry.Snapshot, terms []string) []api.CatalogEntry {
	var byName, others []api.CatalogEntry
	consider := func(entry api.CatalogEntry, tags []string) {
		if mentions(terms, entry.Name) {
			byName = append(byName, entry)
		} else if mentions(terms, slices.Concat([]string{entry.Name, entry.Description, entry.Kind, entry.Type, string(entry.Source)}, entry.Roles, tags)...) {
			others = append(others, entry)
		}
	}
	for _, action := range snapshot.Actions {
		consider(actionEntry(action), action.Tags)
	}
	for _, executor := range snapshot.Executors {
		if len(executor.Roles)+len(executor.SupportedTypes) > 0 {
			consider(executorEntry(executor), executor.SupportedTypes)
		}
	}
	return append(byName, others...)
}

func mentions(terms []string, texts ...string) bool {
	if len(terms) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(terms, func(term string) bool { return !strings.Contains(text, term) })
}

func relevantFirst(problems []registry.Problem, terms []string) []registry.Problem {
	var relevant, others []registry.Problem
	for _, problem := range problems {
		if mentions(terms, problem.Name, problem.File) {
			relevant = append(relevant, problem)
		} else {
			others = append(others, problem)
		}
	}
	return append(relevant, others...)
}

func actionEntry(action *registry.Action) api.CatalogEntry {
	entry := api.CatalogEntry{Name: action.Name, Kind: api.BlockEntry, Source: action.Source, Description: action.Description, ReadOnly: action.ReadOnly}
	if action.Type != registry.Block {
		entry.Kind, entry.Type = api.CapabilityEntry, action.Type
	}
	return entry
}

func executorEntry(executor *registry.Executor) api.CatalogEntry {
	return api.CatalogEntry{Name: executor.Name, Kind: api.ExecutorEntry, Source: executor.Source, Description: executor.Description, Roles: executor.Roles}
}

// describeEntries returns, in full, the action or else the executor of that name.
func describeEntries(snapshot *registry.Snapshot, name string) ([]api.CatalogEntry, error) {
	action, err := snapshot.Action(name)
	if err != nil {
		at := slices.IndexFunc(snapshot.Executors, func(e *registry.Executor) bool { return e.Name == name || e.ID() == name })
		if at < 0 || fault.Is(err, fault.Ambiguous) {
			return nil, err
		}
		entry := executorEntry(snapshot.Executors[at])
		entry.Version, entry.SupportedTypes = snapshot.Executors[at].Version, snapshot.Executors[at].SupportedTypes
		return []api.CatalogEntry{entry}, nil
	}
	entry, input := actionEntry(action), action.Input
	entry.Version = action.Version
	if executor, err := snapshot.ExecutorFor(action); err == nil {
		entry.Executor, input = executor.Name, cmp.Or(input, executor.OperationFor(action).Input)
	}
	fit := func(schema *registry.Schema, share int) json.RawMessage {
		doc, _ := plainjson.Marshal(schema)
		doc, cut := plainjson.Fit(new(scrub.Secrets).JSON(doc), share)
		entry.Truncated = entry.Truncated || cut
		return doc
	}
	entry.Input = fit(cmp.Or(input, registry.NewSchema(`{"type":"object"}`)), entriesShare*2/3)
	if action.Output != nil {
		entry.Output = fit(action.Output, entriesShare-len(entry.Input)-1<<10)
	}
	return []api.CatalogEntry{entry}, nil
}

func cleanEntry(entry api.CatalogEntry) api.CatalogEntry {
	limit := 160
	if entry.Input != nil {
		limit = 1024
	}
	word := func(text string) string { return scrub.Line(text, 64) }
	entry.Description, entry.Version = scrub.Line(entry.Description, limit), word(entry.Version)
	entry.Roles, entry.SupportedTypes = fitList(entry.Roles, 256, word), fitList(entry.SupportedTypes, 256, word)
	return entry
}

func cleanProblem(p registry.Problem) registry.Problem {
	p.Name, p.File = scrub.Line(p.Name, 128), scrub.Clip(scrub.Text(p.File), 500)
	p.Message, p.Hint = scrub.Line(p.Message, 500), scrub.Line(p.Hint, 300)
	return p
}
