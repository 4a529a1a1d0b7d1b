package capture

import (
	"context"
	"sync"
	"time"

	"errandry/internal/fault"
)

// Hub shares streams. Its zero value is ready to use.
type Hub struct {
	mu      sync.Mutex
	streams map[string]*stream
}

// Update is a frame, or the reason why there is none.
type Update struct {
	Frame *Frame
	Err   error
}

// Lease is one holder's share of a stream.
type Lease struct {
	// Updates drops what its reader is too slow for.
	Updates <-chan Update
	// Release ends the lease. The last one returns once the camera is closed.
	Release func()
}

// Open leases the source's stream, and starts it if nobody else has.
func (h *Hub) Open(source *Source) Lease {
	key, updates := source.key, make(chan Update, 16)

	h.mu.Lock()
	defer h.mu.Unlock()
	shared := h.streams[key]
	if shared == nil || !shared.join(updates) {
		shared = start(source, shared, updates)
		if h.streams == nil {
			h.streams = map[string]*stream{}
		}
		h.streams[key] = shared
	}
	return Lease{Updates: updates, Release: func() {
		if !shared.leave(updates) {
			return
		}
		<-shared.closed
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.streams[key] == shared {
			delete(h.streams, key)
		}
	}}
}

// Close closes every stream, whoever holds it.
func (h *Hub) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, shared := range h.streams {
		shared.stop()
		<-shared.closed
	}
	return nil
}

// Grab takes one frame. It sits out a few failures, since the first frames of
// a stream are often damaged.
func (h *Hub) Grab(ctx context.Context, source *Source) (*Frame, error) {
	const tries = 3
	lease := h.Open(source)
	defer lease.Release()
	deadline := time.NewTimer(stallLimit + time.Second)
	defer deadline.Stop()
	last := errStalled
	for range tries {
		select {
		case update := <-lease.Updates:
			if update.Err == nil || Hopeless(update.Err) || fault.Is(update.Err, fault.TooLarge) {
				return update.Frame, update.Err
			}
			last = update.Err
		case <-deadline.C:
			return nil, last
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, last
}
