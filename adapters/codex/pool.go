package codex

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"errandry/adapters/agent"
)

// idleFor is how long a server stays warm with no task.
const idleFor = 5 * time.Minute

// pool shares a server among the tasks with the same command and environment.
type pool struct {
	mu      sync.Mutex
	servers map[[sha256.Size]byte]*server
}

// lease is the pool's bookkeeping of one server, under the pool's lock.
type lease struct {
	key   [sha256.Size]byte
	users int
	idle  *time.Timer
}

// acquire returns a server that is running or starting.
func (p *pool) acquire(launch agent.Launch) *server {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", launch.Argv, launch.Env.List()))
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.servers[key]
	if s == nil || s.lost.Err() != nil {
		if p.servers == nil {
			p.servers = map[[sha256.Size]byte]*server{}
		}
		s = startServer(launch)
		s.key, p.servers[key] = key, s
	}
	if s.users++; s.idle != nil {
		s.idle.Stop()
	}
	return s
}

func (p *pool) release(s *server) {
	p.mu.Lock()
	if s.users--; s.users == 0 && !s.spent.Load() {
		s.idle = time.AfterFunc(idleFor, func() { p.stopIfUnused(s) })
	}
	p.mu.Unlock()
	if s.spent.Load() {
		p.stopIfUnused(s)
	}
}

func (p *pool) stopIfUnused(s *server) {
	p.mu.Lock()
	unused := s.users == 0
	if unused && p.servers[s.key] == s {
		delete(p.servers, s.key)
	}
	p.mu.Unlock()
	if unused {
		s.stop()
	}
}

func (p *pool) all() []*server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.servers))
}
