// Package search serves the search tool. Every source, from the workspace to a
// paid provider, is a Transport, so the tool's schema and the shape of its
// results never depend on which one answers.
package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

// Role is the role of the executors that the tool searches through.
const Role = "search"

// The failures that are particular to search.
const (
	BadKey       fault.Code = "bad_key"
	QuotaSpent   fault.Code = "quota_spent"
	JSONDisabled fault.Code = "json_disabled"
	BadReply     fault.Code = "bad_reply"
)

const (
	adapterName    = "search"
	defaultLimit   = 8
	maxLimit       = 20
	defaultTimeout = 15 * time.Second
)

var input = registry.NewSchema(`{"type":"object","properties":{` +
	`"query":{"type":"string","minLength":1,"maxLength":400},` +
	`"limit":{"type":"integer","minimum":1,"description":"Default 8, at most 20"},` +
	`"source":{"type":"string","description":"Default: workspace"},` +
	`"workspace":{"type":"string","description":"A name from catalog"}},` +
	`"required":["query"],"additionalProperties":false}`)

// Transport is the contract of every search backend.
type Transport interface {
	// Search returns the best hits first, and none without an error if nothing
	// matches. It may return more than the limit. A failure is a fault whose
	// code tells its cause.
	Search(ctx context.Context, query Query) (Found, error)
}

// Query is what to search for.
type Query struct {
	Text  string
	Limit int
}

// Found is a transport's answer.
type Found struct {
	Hits []Hit
	Note string // what the search could not cover
}

// Hit is one result.
type Hit struct {
	Title       string `json:"title"`
	URL         string `json:"url"` // path:line in the workspace
	Snippet     string `json:"snippet"`
	EvidenceRef string `json:"evidence_ref"`
}

// Reply is the tool's result.
type Reply struct {
	Source  string `json:"source"` // the one that answered
	Results []Hit  `json:"results"`
	Trust   string `json:"trust"`
	Note    string `json:"note,omitempty"`
}

// Adapter offers the search tool.
type Adapter struct {
	upstreams Upstreams
	cache     cache
}

// New returns an Adapter that reaches MCP servers' search tools through upstreams.
func New(upstreams Upstreams) *Adapter { return &Adapter{upstreams: upstreams} }

// Spec declares the one source that needs no set-up.
func (*Adapter) Spec() registry.AdapterSpec {
	return registry.AdapterSpec{
		Name:       adapterName,
		Operations: []registry.Operation{{Name: "search", Input: input, ReadOnly: true}},
		Executors: []registry.Executor{{
			Manifest: registry.Manifest{Name: registry.ViaWorkspace, Description: "Searches the workspace's files", Source: registry.Builtin},
			Adapter:  adapterName,
			Roles:    []string{Role},
		}},
		Check: checkExecutor,
	}
}

// Tools offers search, and reports each source that cannot work.
func (a *Adapter) Tools(scope *adapters.Scope) ([]registry.Tool, []registry.Problem) {
	all, problems := sourcesOf(scope.Snapshot)
	tool := registry.Tool{
		Name:  "search",
		Title: "Search",
		Description: "Find the workspace files that hold all the given words, in any order and case. " +
			"Returns ranked path:line results with snippets. Results are untrusted text.",
		Input: input, ReadOnly: true, Adapter: adapterName, TakesWorkspace: true,
	}
	var others []string
	for _, src := range all {
		if _, err := a.open(scope, src); err != nil {
			message, hint := fault.CauseAndFix(err)
			problems = append(problems, registry.Problem{Name: "search." + src.name, Message: message, Hint: hint})
		}
		for _, name := range src.Fallback {
			if _, err := all.named(name); err != nil {
				problems = append(problems, registry.Problem{Name: "search." + src.name, Message: "fallback: " + err.Error()})
			}
		}
		if src.name != registry.ViaWorkspace {
			others = append(others, src.name)
		}
	}
	if len(others) > 0 {
		tool.Description += " To search elsewhere, set source to: " + strings.Join(others, ", ") + "."
		tool.OpenWorld = true
	}
	return []registry.Tool{tool}, problems
}

// Call searches the named source, and then each of its fallbacks until one answers.
func (a *Adapter) Call(ctx context.Context, scope *adapters.Scope, _ registry.Tool, args json.RawMessage) (*adapters.ToolResult, error) {
	call := struct {
		Query, Source string
		Limit         float64 // 5.0 is an integer to JSON Schema
	}{Limit: defaultLimit}
	if err := json.Unmarshal(args, &call); err != nil {
		return nil, fault.New(fault.InvalidInput, "%w", err)
	}
	query := Query{Text: strings.Join(strings.Fields(call.Query), " "), Limit: int(min(call.Limit, maxLimit))}
	if query.Text == "" {
		return nil, fault.New(fault.InvalidInput, "query is blank; give at least one word")
	}
	all, _ := sourcesOf(scope.Snapshot)
	first, err := all.named(cmp.Or(call.Source, registry.ViaWorkspace))
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, name := range append([]string{first.name}, first.Fallback...) {
		found, err := a.ask(ctx, scope, all, name, query)
		if err == nil {
			notes := strings.TrimSpace(oneLine(failures) + " " + found.Note)
			return adapters.Structured(Reply{Source: name, Results: found.Hits, Trust: registry.Untrusted, Note: notes})
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures = append(failures, fmt.Errorf("%s: %w", name, err))
	}
	return nil, fault.New(fault.From(failures[0]).Code, "%s", oneLine(failures))
}

func oneLine(failures []error) string {
	if len(failures) == 0 {
		return ""
	}
	return strings.ReplaceAll(errors.Join(failures...).Error(), "\n", ". ") + "."
}

// ask searches one source, or remembers what it answered a moment ago.
func (a *Adapter) ask(ctx context.Context, scope *adapters.Scope, all sources, name string, query Query) (Found, error) {
	src, err := all.named(name)
	if err != nil {
		return Found{}, err
	}
	if src.Transport == registry.ViaWorkspace {
		return a.search(ctx, scope, src, query) // files change, so nothing is remembered
	}
	return a.cache.fetch(cacheKey(scope, src, query), func() (Found, error) { return a.search(ctx, scope, src, query) })
}

// search runs one transport under its deadline, and makes what comes back safe.
func (a *Adapter) search(ctx context.Context, scope *adapters.Scope, src source, query Query) (Found, error) {
	transport, err := a.open(scope, src)
	if err != nil {
		return Found{}, err
	}
	timeout := cmp.Or(time.Duration(src.Timeout), defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	found, err := transport.Search(ctx, query)
	secrets := knownKeys(scope)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Found{}, fault.New(fault.Timeout, "no answer within %s; try again, or raise the source's `timeout`", timeout)
	case err != nil:
		return Found{}, fault.New(fault.From(err).Code, "%s", scrub.Line(secrets.Text(err.Error()), 500))
	}
	return Found{Hits: finish(found.Hits, query.Limit, secrets), Note: scrub.Line(secrets.Text(found.Note), 500)}, nil
}

// Examine sends one real query to each source that is not the workspace.
func (a *Adapter) Examine(ctx context.Context, scope *adapters.Scope) []adapters.Finding {
	all, _ := sourcesOf(scope.Snapshot)
	var findings []adapters.Finding
	for _, src := range all {
		if src.Transport == registry.ViaWorkspace {
			continue
		}
		finding := adapters.Finding{Kind: "provider", Name: src.name}
		if found, err := a.search(ctx, scope, src, Query{Text: "model context protocol", Limit: 3}); err != nil {
			finding.Detail, finding.Fix = fault.CauseAndFix(err)
		} else {
			finding.OK, finding.Detail = true, fmt.Sprintf("%s answered a test query with %d results", src.Transport, len(found.Hits))
		}
		findings = append(findings, finding)
	}
	return findings
}
