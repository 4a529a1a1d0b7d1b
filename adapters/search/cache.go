package search

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"

	"errandry/adapters"
	"errandry/internal/environ"
)

const (
	cacheFor     = time.Minute
	cacheEntries = 256
)

// cache spares a provider's quota when a model repeats itself. It keeps no failure.
type cache struct {
	mu      sync.Mutex
	entries map[[sha256.Size]byte]cached
}

type cached struct {
	found Found
	until time.Time
}

// cacheKey covers the credentials too: a caller with a bad key, or none, must
// not get what another paid for.
func cacheKey(scope *adapters.Scope, src source, query Query) [sha256.Size]byte {
	settings := fmt.Sprint(src, scope.Snapshot.Config.MCPServers[src.Server])
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %d", scope.Person, settings, scope.Env.Minimal(environ.Names(settings)...), query.Text, query.Limit))
}

func (c *cache) fetch(key [sha256.Size]byte, search func() (Found, error)) (Found, error) {
	c.mu.Lock()
	entry := c.entries[key]
	c.mu.Unlock()
	if time.Now().Before(entry.until) {
		return entry.found, nil
	}
	found, err := search()
	if err != nil {
		return found, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(c.entries, func(_ [sha256.Size]byte, old cached) bool { return now.After(old.until) })
	if c.entries == nil || len(c.entries) >= cacheEntries {
		c.entries = map[[sha256.Size]byte]cached{}
	}
	c.entries[key] = cached{found, now.Add(cacheFor)}
	return found, nil
}
