package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

// source is a place to search, under the name that callers give.
type source struct {
	name string
	registry.SearchSource
}

type sources []source

// sourcesOf lists the entries under search in config.yaml, which are shorthand
// for executors, and then the executors that fill the role.
func sourcesOf(snapshot *registry.Snapshot) (all sources, problems []registry.Problem) {
	for _, name := range slices.Sorted(maps.Keys(snapshot.Config.Search)) {
		all = append(all, source{name, snapshot.Config.Search[name]})
	}
	for _, executor := range snapshot.Role(Role) {
		settings, err := settingsOf(executor)
		if _, taken := snapshot.Config.Search[executor.Name]; taken {
			err = fault.New(fault.Conflict, "config.yaml has a search source of the same name; rename one")
		}
		if err != nil {
			problems = append(problems, registry.Problem{Name: executor.Name, File: executor.File, Message: err.Error()})
			continue
		}
		all = append(all, source{executor.Name, settings})
	}
	return all, problems
}

func (all sources) named(name string) (source, error) {
	names := make([]string, len(all))
	for i, src := range all {
		if src.name == name {
			return src, nil
		}
		names[i] = src.name
	}
	return source{}, fault.New(fault.NotFound, "there is no search source %q; use %s, or add it under `search` in config.yaml",
		scrub.Line(name, 64), strings.Join(names, " or "))
}

func settingsOf(executor *registry.Executor) (settings registry.SearchSource, err error) {
	if executor.Adapter != adapterName {
		return settings, fault.New(fault.InvalidConfig, "the search role needs `adapter: search`; reach a program of your own through its mcp transport")
	}
	if executor.Source == registry.Builtin {
		return registry.SearchSource{Transport: registry.ViaWorkspace}, nil
	}
	if len(executor.Settings) > 0 {
		err = registry.Decode(executor.Settings, &settings)
	}
	if err = cmp.Or(err, settings.Validate()); err != nil {
		return settings, fault.New(fault.InvalidConfig, "settings: %w", err)
	}
	return settings, nil
}

func checkExecutor(executor *registry.Executor, _ environ.Env) error {
	_, err := settingsOf(executor)
	return err
}

// open checks a source's credentials and endpoint, and sends nothing.
func (a *Adapter) open(scope *adapters.Scope, src source) (Transport, error) {
	switch src.Transport {
	case registry.ViaWorkspace:
		return workspace{scope}, nil
	case registry.ViaMCP:
		return openMCP(a.upstreams, scope, src.SearchSource)
	default:
		return openWeb(scope.Env, src.SearchSource)
	}
}

// knownKeys collects the providers' keys, to keep them out of every result.
func knownKeys(scope *adapters.Scope) *scrub.Secrets {
	all, _ := sourcesOf(scope.Snapshot)
	secrets := &scrub.Secrets{}
	for _, src := range all {
		if key, _ := scope.Env.Expand(src.APIKey); key != "" {
			secrets.Add(key)
		}
	}
	return secrets
}
