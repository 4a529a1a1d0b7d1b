package service

import (
	"context"
	"sync"
	"time"

	"errandry/internal/store"
)

// liveLimit stops a caller in a loop from queueing without end.
const liveLimit = 20_000

// backlog counts the live tasks once a second at most, to keep that off the
// path of each dispatch.
type backlog struct {
	mu      sync.Mutex
	live    uint64
	counted time.Time
}

func (b *backlog) full(ctx context.Context, db *store.DB) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.counted) > time.Second {
		counts, _ := db.CountLive(ctx) // if the store is failing, the commit says so
		b.live, b.counted = 0, time.Now()
		for _, count := range counts {
			b.live += count
		}
	}
	return b.live >= liveLimit
}
