package upstream

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/suggest"
	"errandry/registry"
)

// HeldBack is the failure of a tool whose definition has changed.
const HeldBack fault.Code = "held_back"

// The kinds of record in the ledger.
const (
	listRecord = "upstream-tools" // by server: a listing
	pinRecord  = "upstream-pin"   // by server and tool: the definition that the user has seen
)

// listing is what a server offered last. With it, tools/list starts nothing.
type listing struct {
	Digest string            `json:"digest"` // of the entry that it was made under
	Tools  map[string]*known `json:"tools"`  // nil if the server has never answered
}

// memory is what is known of a server's tools. The server's mu guards it, and
// the callers of the unexported methods in this file hold that.
type memory struct {
	recalled bool
	fresh    bool      // tools came from the server, not from the ledger
	awaited  time.Time // until when a tool list waits for the server's first answer
	tools    map[string]*known
	pins     map[string]string // versions, by tool
}

func (s *server) recall() {
	if s.recalled {
		return
	}
	s.recalled = true
	var last listing
	if _, err := s.ledger.Get(s.life, listRecord, s.name, &last); err == nil && last.Digest == s.digest {
		s.tools = last.Tools
		return
	}
	s.awaited = time.Now().Add(firstListWait)
	s.store() // so that a server that never answers is waited for only this once
}

func (s *server) learn(tools map[string]*known) {
	same := s.tools != nil && maps.EqualFunc(s.tools, tools, func(a, b *known) bool { return a.Version == b.Version && a.Invalid == b.Invalid })
	if s.recalled, s.fresh = true, true; !same {
		s.tools = tools
		s.store()
	}
}

func (s *server) store() {
	if err := s.ledger.Put(s.life, listRecord, s.name, listing{s.digest, s.tools}); err != nil && s.life.Err() == nil {
		slog.Warn("an external server's tools were not stored", "server", s.name, "error", err)
	}
}

// usable returns a tool that is valid, and defined as the user has seen it. The
// first sight of a tool pins it.
func (s *server) usable(name string) (*known, error) {
	tool := s.tools[name]
	switch {
	case tool == nil:
		names := slices.Sorted(maps.Keys(s.tools))
		return nil, fault.New(fault.NotFound, "the server has no tool %q%s; name one of: %s", name, suggest.Hint(name, names), strings.Join(names[:min(len(names), 30)], ", "))
	case tool.Invalid != "":
		return nil, fault.New(fault.InvalidConfig, "%s; report that to the server's authors", tool.Invalid)
	case s.pins[name] == tool.Version:
		return tool, nil
	}
	pin := *tool
	pinned, err := s.pinned(name)
	if pinned != nil {
		pin = *pinned
	} else if err == nil {
		err = s.pin(s.life, tool)
	}
	if err != nil {
		return nil, err
	}
	if s.pins[name] = pin.Version; pin.Version != tool.Version {
		return nil, fault.New(HeldBack, "its definition has changed since you first saw it, so it is held back; run `errandry accept %s` to review the change", listedName(s.name, name))
	}
	return tool, nil
}

func (s *server) pinned(name string) (pin *known, err error) {
	_, err = s.ledger.Get(s.life, pinRecord, s.name+"/"+name, &pin)
	return pin, err
}

func (s *server) pin(ctx context.Context, tool *known) error {
	return s.ledger.Put(ctx, pinRecord, s.name+"/"+tool.Name, tool)
}

// Held lists the tools that wait for a person to accept their new definitions.
func (a *Adapter) Held(scope *adapters.Scope) []registry.ToolChange {
	changes := []registry.ToolChange{}
	for _, b := range a.bind(scope) {
		changes = append(changes, b.held(b.used(scope.Snapshot.Config))...)
	}
	return changes
}

func (b bound) held(names []string) (changes []registry.ToolChange) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range names {
		b.recall()
		if _, err := b.usable(name); !fault.Is(err, HeldBack) {
			continue
		}
		if pin, _ := b.pinned(name); pin != nil {
			changes = append(changes, registry.ToolChange{
				Name: listedName(b.entry.name, name), Server: b.entry.name, Remote: name, Version: b.tools[name].Version,
				Diff: udiff.Unified("accepted", "offered now", pin.text(), b.tools[name].text()),
			})
		}
	}
	return changes
}

// Accept pins the very definition that a person was shown.
func (a *Adapter) Accept(ctx context.Context, scope *adapters.Scope, change registry.ToolChange) error {
	b, err := a.find(scope, change.Server)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	tool := b.tools[change.Remote]
	if tool == nil || tool.Invalid != "" || tool.Version != change.Version {
		return fault.New(fault.Conflict, "%s has changed again; run `errandry accept` to review it as it is now", change.Name)
	}
	defer a.changed()
	return b.pin(ctx, tool)
}
