// Package outbox lets many goroutines write whole messages to one stream. A
// lone message is written at once, and those that arrive meanwhile share the
// next write.
package outbox

import (
	"io"
	"sync"
)

// backlogLimit is how much may wait for a slow reader before senders do.
const backlogLimit = 1 << 20

// Outbox writes to a stream.
type Outbox struct {
	stream io.Writer

	mu      sync.Mutex
	drained sync.Cond
	backlog []byte
	writing bool
	err     error
}

// New returns an outbox for the stream.
func New(stream io.Writer) *Outbox {
	o := &Outbox{stream: stream}
	o.drained.L = &o.mu
	return o
}

// Send writes the parts as one message. Once a write has failed, all do.
func (o *Outbox) Send(parts ...[]byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.backlog) > backlogLimit && o.err == nil {
		o.drained.Wait()
	}
	if o.err != nil {
		return o.err
	}
	for _, part := range parts {
		o.backlog = append(o.backlog, part...)
	}
	if o.writing {
		return nil
	}
	o.writing = true
	for len(o.backlog) > 0 && o.err == nil {
		batch := o.backlog
		o.backlog = nil
		o.mu.Unlock()
		_, err := o.stream.Write(batch)
		o.mu.Lock()
		o.err = err
		o.drained.Broadcast()
	}
	o.writing = false
	return o.err
}
