// Package upstream offers the tools of external MCP servers. A server starts
// when it is first needed, is shared by every client with the same environment,
// and fails alone.
package upstream

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/registry"
)

const adapterName = "upstream"

// firstListWait is how long the first tool list ever waits for a new server.
// Some clients never list again, so they would miss its tools for a whole
// conversation; and they give up on a server that takes ten seconds.
const firstListWait = 5 * time.Second

// Adapter keeps the connections to the servers under mcpServers.
type Adapter struct {
	self    mcp.Implementation
	changed func()
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	config  *registry.Config // that entries were made from
	entries []*entry
	servers map[identity]*server
}

// New returns an Adapter that calls changed when its tools or problems may have changed.
func New(version string, changed func()) *Adapter {
	a := &Adapter{self: mcp.Implementation{Name: "errandry", Version: version}, changed: changed, servers: map[identity]*server{}}
	a.life, a.stop = context.WithCancel(context.Background())
	return a
}

// Spec declares no executor, so no external tool can be dispatched to.
func (*Adapter) Spec() registry.AdapterSpec { return registry.AdapterSpec{Name: adapterName} }

// Close returns once every server's processes are gone.
func (a *Adapter) Close() error {
	a.stop()
	a.running.Wait()
	return nil
}

// bound is a server together with its entry in the caller's configuration.
type bound struct {
	*server
	entry *entry
}

// bind returns the scope's servers. It starts none.
func (a *Adapter) bind(scope *adapters.Scope) (all []bound) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if config := scope.Snapshot.Config; config != a.config {
		a.config, a.entries = config, entriesOf(config)
		maps.DeleteFunc(a.servers, a.retire)
	}
	if len(a.entries) == 0 {
		return nil
	}
	basics := strings.Join(scope.Env.Minimal().List(), "\x00")
	for _, e := range a.entries {
		id := e.identify(scope.Env, basics)
		if a.servers[id] == nil {
			s := &server{host: a, name: e.name, digest: e.digest, launch: e.resolve(scope.Env, scope.Home), ledger: scope.Ledger}
			s.life, s.stop = context.WithCancel(a.life)
			s.pins, s.idle = map[string]string{}, time.AfterFunc(idleAfter, func() { s.hangUp(errIdle) })
			a.servers[id] = s
		}
		all = append(all, bound{a.servers[id], e})
	}
	return all
}

// retire stops a server that is no longer configured that way. One that is in
// the middle of a call stays until it has been idle.
func (a *Adapter) retire(id identity, s *server) bool {
	if slices.ContainsFunc(a.entries, func(e *entry) bool { return e.name == id.name && e.digest == id.digest }) || !s.hangUp(errIdle) {
		return false
	}
	s.stop()
	return true
}

func (a *Adapter) find(scope *adapters.Scope, name string) (bound, error) {
	for _, b := range a.bind(scope) {
		if b.name == name {
			return b, nil
		}
	}
	return bound{}, fault.New(fault.NotFound, "there is no server %.64q; add it under mcpServers in config.yaml", name)
}

// used names the server's tools that are allowed, or that back a search source.
func (b bound) used(config *registry.Config) []string {
	names := slices.Clone(b.entry.allowed)
	for _, source := range config.Search {
		if source.Server == b.name && !slices.Contains(names, source.Tool) {
			names = append(names, source.Tool)
		}
	}
	return names
}

// Tools offers the allowed tools that are known, and sets about learning the rest.
func (a *Adapter) Tools(scope *adapters.Scope) (tools []registry.Tool, problems []registry.Problem) {
	all := a.bind(scope)
	var waits []func()
	for _, b := range all {
		if wait := b.discover(); wait != nil {
			waits = append(waits, wait)
		}
	}
	for _, wait := range waits {
		wait()
	}
	for _, b := range all {
		offered, wrong := b.offer(b.entry.allowed)
		tools, problems = append(tools, offered...), append(problems, wrong...)
	}
	return tools, problems
}

// discover starts the server if what is remembered of it leaves an allowed tool
// out. It returns a wait if the server is new.
func (b bound) discover() (wait func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.entry.allowed) == 0 || b.fresh || b.launch.err != nil {
		return nil
	}
	b.recall()
	lacking := slices.ContainsFunc(b.entry.allowed, func(name string) bool {
		_, err := b.usable(name)
		return err != nil
	})
	if !lacking || time.Now().Before(b.retryAt) {
		return nil
	}
	starting, until := b.start(), b.awaited
	if b.failures > 0 || time.Now().After(until) {
		return nil
	}
	return func() {
		select {
		case <-starting:
		case <-time.After(time.Until(until)):
		}
	}
}

func (b bound) offer(names []string) (tools []registry.Tool, problems []registry.Problem) {
	b.mu.Lock()
	defer b.mu.Unlock()
	report := func(name string, err error) {
		message, hint := fault.CauseAndFix(err)
		problems = append(problems, registry.Problem{Name: name, Message: message, Hint: hint})
	}
	switch {
	case b.launch.err != nil:
		report("mcpServers."+b.name, b.launch.err)
		return nil, problems
	case b.trouble != nil:
		report("mcpServers."+b.name, b.trouble)
	case b.tools == nil && b.starting != nil:
		report("mcpServers."+b.name, fault.New(fault.Unavailable, "it has not answered yet; its tools are listed when it does"))
	}
	if b.conn != nil && b.conn.noise.Load() != nil {
		report("mcpServers."+b.name, fault.New(fault.Unavailable,
			"it prints text that is not MCP on standard output, which is skipped: %q; it should log to standard error", *b.conn.noise.Load()))
	}
	if b.tools == nil {
		return nil, problems
	}
	for _, name := range names {
		if tool, err := b.usable(name); err != nil {
			report(listedName(b.name, name), err)
		} else {
			tools = append(tools, tool.offer(b.entry))
		}
	}
	return tools, problems
}
