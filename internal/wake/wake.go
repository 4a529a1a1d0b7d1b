// Package wake tells waiters that something they care about may have changed.
// A wake-up carries no data: the store holds the truth, and waiters reread it.
package wake

import "sync"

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

// Fired reports, without blocking, whether a wake-up was pending, and takes it.
func (w *Watcher) Fired() bool {
	select {
	case <-w.C:
		return true
	default:
		return false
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
