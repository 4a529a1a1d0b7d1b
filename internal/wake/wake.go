// Package wake tells waiters that something they care about may have changed.
// A wake-up carries no data: the store holds the truth, and waiters reread it.
package wake

import (
	"sync"
	"time"
)

// Hub connects those who fire topics with those who watch them. Its zero value
// is ready to use.
type Hub struct {
	mu       sync.Mutex
	watchers map[string]map[*Watcher]struct{}
}

// Watcher receives on C after any of its topics fired. Bursts merge into one.
type Watcher struct {
	C      chan struct{}
	hub    *Hub
	topics []string
}

// Watch starts watching. Call it before reading what the topics guard.
func (h *Hub) Watch(topics ...string) *Watcher {
	w := &Watcher{C: make(chan struct{}, 1), hub: h, topics: topics}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers == nil {
		h.watchers = map[string]map[*Watcher]struct{}{}
	}
	for _, topic := range topics {
		if h.watchers[topic] == nil {
			h.watchers[topic] = map[*Watcher]struct{}{}
		}
		h.watchers[topic][w] = struct{}{}
	}
	return w
}

// Stop ends the watch.
func (w *Watcher) Stop() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	for _, topic := range w.topics {
		if delete(w.hub.watchers[topic], w); len(w.hub.watchers[topic]) == 0 {
			delete(w.hub.watchers, topic)
		}
	}
}

// Fire wakes the watchers of the topics. It never blocks.
func (h *Hub) Fire(topics ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, topic := range topics {
		wakeAll(h.watchers[topic])
	}
}

// FireAll wakes everyone, for when wake-ups may have been missed.
func (h *Hub) FireAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, watchers := range h.watchers {
		wakeAll(watchers)
	}
}

func wakeAll(watchers map[*Watcher]struct{}) {
	for w := range watchers {
		select {
		case w.C <- struct{}{}:
		default:
		}
	}
}

// Counter turns wake-ups into a number that any count of readers can compare.
type Counter struct {
	watcher *Watcher
	count   int64 // guarded by the hub
}

// Counter starts counting. Its count begins at the time, so that one from an
// earlier process is not taken for the same.
func (h *Hub) Counter(topics ...string) *Counter {
	return &Counter{watcher: h.Watch(topics...), count: time.Now().UnixMilli()}
}

// Count returns a higher number than before if a topic has fired since.
func (c *Counter) Count() int64 {
	// Waiting out a Fire that is under way keeps a woken reader from missing it.
	c.watcher.hub.mu.Lock()
	defer c.watcher.hub.mu.Unlock()
	select {
	case <-c.watcher.C:
		c.count++
	default:
	}
	return c.count
}
