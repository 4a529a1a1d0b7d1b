package upstream

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/time/rate"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
)

const (
	startTimeout = time.Minute // npx and uvx may have to download the server first
	probeTimeout = 5 * time.Second
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = time.Minute
	// worthWaiting is the longest backoff that a call sits out instead of failing.
	worthWaiting = time.Second
	idleAfter    = 30 * time.Minute
)

var errIdle = fault.New(fault.Unavailable, "it was stopped as no longer needed; call it again")

// server is one upstream in one environment: its connection, while it has one,
// and what is known of its tools.
type server struct {
	host         *Adapter
	name, digest string
	launch       launch
	ledger       adapters.Ledger
	life         context.Context
	stop         context.CancelFunc

	mu       sync.Mutex
	conn     *conn
	starting chan struct{} // closed when the attempt under way is over
	failures int           // in a row
	retryAt  time.Time
	trouble  error // the latest failure, until a call works
	calls    int   // under way
	idle     *time.Timer

	memory
}

// acquire returns a live connection for one call, which must end with release.
func (s *server) acquire(ctx context.Context) (*conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.connected() {
		if wait := time.Until(s.retryAt); s.starting == nil && wait > worthWaiting {
			return nil, fault.New(fault.From(s.trouble).Code, "%w (next attempt in %s)", s.trouble, wait.Round(time.Second))
		}
		starting := s.start()
		s.mu.Unlock()
		select {
		case <-starting:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case s.conn == nil:
		return nil, cmp.Or(s.trouble, errIdle)
	}
	s.calls++
	return s.conn, nil
}

// release takes the outcome of a call, where it says something of the server's health.
func (s *server) release(trouble error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls--
	s.idle.Reset(idleAfter)
	if !s.connected() {
		return // why the connection ended says more
	}
	if s.trouble = s.safe(trouble); trouble == nil {
		s.failures = 0
	}
}

// connected notices a connection that has ended. The caller holds mu.
func (s *server) connected() bool {
	if s.conn != nil && s.conn.life.Err() != nil {
		if cause := context.Cause(s.conn.life); !errors.Is(cause, errIdle) {
			s.fail(cause)
		}
		s.conn = nil
	}
	return s.conn != nil
}

// fail puts off the next attempt, twice as long each time. The caller holds mu.
func (s *server) fail(cause error) {
	s.trouble = s.safe(cause)
	s.retryAt = time.Now().Add(min(firstBackoff<<min(s.failures, 10), maxBackoff))
	s.failures++
}

// safe scrubs an error that may quote the server.
func (s *server) safe(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.From(err).Code, "%s", scrub.Line(s.launch.secrets.Text(err.Error()), 800))
}

// start begins an attempt to connect, unless one is under way. The attempt
// belongs to no caller, so one who gives up spoils it for nobody. The caller holds mu.
func (s *server) start() <-chan struct{} {
	if s.starting != nil {
		return s.starting
	}
	if s.life.Err() != nil {
		return s.life.Done()
	}
	done, backoff := make(chan struct{}), time.Until(s.retryAt)
	s.starting = done
	s.host.running.Go(func() {
		select {
		case <-time.After(backoff):
		case <-s.life.Done():
		}
		c, tools, err := s.connect()
		s.mu.Lock()
		if s.starting, s.conn, s.trouble = nil, c, nil; err == nil {
			s.learn(tools)
			s.idle.Reset(idleAfter)
		} else if s.fail(err); s.tools == nil && time.Until(s.retryAt) < maxBackoff/2 {
			time.AfterFunc(time.Until(s.retryAt), s.announce) // clients then list again, which retries
		}
		s.mu.Unlock()
		close(done)
		if s.announce(); err == nil {
			s.follow(c)
		}
	})
	return done
}

func (s *server) announce() {
	if s.life.Err() == nil {
		s.host.changed()
	}
}

func (s *server) connect() (*conn, map[string]*known, error) {
	if s.launch.err != nil {
		return nil, nil, s.launch.err
	}
	ctx, cancel := context.WithTimeoutCause(s.life, startTimeout, fault.New(fault.Timeout, "it did not list its tools within %s; run it by hand to see why", startTimeout))
	defer cancel()
	c, err := dial(ctx, s.life, &s.host.running, s.launch, s.host.self)
	if fault.Is(err, fault.Unavailable) && ctx.Err() == nil {
		// Some older servers exit, or refuse outright, when the first request is not initialize.
		c, err = dial(ctx, s.life, &s.host.running, s.launch, s.host.self, client.WithProtocolVersion(mcp.LATEST_LEGACY_PROTOCOL_VERSION))
	}
	if err != nil {
		return nil, nil, err
	}
	tools, err := c.list(ctx, s.launch.secrets)
	if err != nil {
		c.end(err)
		return nil, nil, err
	}
	return c, tools, nil
}

// follow keeps up with the server's tools for as long as the connection lasts.
func (s *server) follow(c *conn) {
	for pace := rate.NewLimiter(1, 5); pace.Wait(c.life) == nil; {
		select {
		case <-c.changed:
			_ = s.refresh(c, startTimeout) // the known tools stand
		case <-c.life.Done():
		}
	}
	s.mu.Lock()
	s.connected()
	s.mu.Unlock()
	s.announce()
}

func (s *server) refresh(c *conn, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(c.life, timeout)
	defer cancel()
	tools, err := c.list(ctx, s.launch.secrets)
	if err == nil {
		s.mu.Lock()
		s.learn(tools)
		s.mu.Unlock()
		s.announce()
	}
	return err
}

// probe tells a slow tool from a wedged server, which only a restart mends.
func (s *server) probe(c *conn) {
	if s.refresh(c, probeTimeout) != nil {
		s.hangUp(fault.New(fault.Unavailable, "it stopped answering; the next call connects to it afresh"))
	}
}

// hangUp ends the connection, unless a call is under way. It reports whether none is.
func (s *server) hangUp(cause error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == 0 && s.conn != nil {
		s.conn.end(cause)
	}
	return s.calls == 0
}
