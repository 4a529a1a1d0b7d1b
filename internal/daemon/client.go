package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"

	"github.com/google/uuid"

	"errandry/internal/api"
	"errandry/internal/fault"
)

// NotRunning is the code of a call that found no daemon and was not to start one.
const NotRunning fault.Code = "not_running"

// tries bounds how often one call is sent to a daemon that keeps dying.
const tries = 4

var (
	errBroken  = errors.New("the connection broke")
	errUntaken = errors.New("the daemon stopped before it took the call")
	errGoodbye = fault.New(NotRunning, "the daemon was stopped; the next call starts it again")
)

// Client is an api.Conn to the daemon. It starts the daemon when a call needs
// one, and finds it again after a restart.
type Client struct {
	Home  string
	Hello Hello
	// Passive keeps it from ever starting a daemon.
	Passive bool

	mu   sync.Mutex
	link *link
}

// link is one connection, which carries any number of calls at once.
type link struct {
	*wire
	broken  chan struct{}
	parting frame // the goodbye, if there was one; set before broken is closed

	mu    sync.Mutex
	last  uint64
	calls map[uint64]*pending
}

type pending struct {
	progress func(string)
	reply    chan frame
}

// Call implements api.Conn.
func (c *Client) Call(ctx context.Context, method api.Spec, args json.RawMessage) (json.RawMessage, error) {
	call := frame{Method: method.Name, Meta: api.MetaOf(ctx), body: args}
	if method.Right != api.ReadRight {
		call.Key = uuid.NewString()
	}
	for try := 1; ; try++ {
		l, err := c.connect(ctx)
		if err != nil {
			return nil, err
		}
		body, err := l.call(ctx, call)
		if errors.Is(err, errUntaken) {
			// Clients keep their tools current unasked, which must not undo a stop.
			if err = errGoodbye; method != api.Tools.Spec && try < tries {
				continue
			}
		}
		cutOff := errors.Is(err, errGoodbye) && method.Right != api.ReadRight && method != api.Stop.Spec
		if !cutOff && !errors.Is(err, errBroken) {
			return body, err
		}
		if cutOff || !method.Repeatable || try == tries {
			return nil, fault.New(fault.Unavailable, "the daemon went away during the call, which may or may not have taken effect; call status to see")
		}
	}
}

// Close hangs up.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Passive = true; c.link != nil {
		_ = c.link.Close()
	}
}

func (c *Client) connect(ctx context.Context) (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil {
		select {
		case <-c.link.broken:
		default:
			return c.link, nil
		}
	}
	if c.Hello.Connection == "" {
		c.Hello.Connection = uuid.NewString()
	}
	hello, _ := json.Marshal(c.Hello)
	for range tries {
		conn, err := c.dial(ctx)
		if err != nil {
			return nil, err
		}
		l := &link{wire: newWire(conn), broken: make(chan struct{}), calls: map[uint64]*pending{}}
		go l.listen()
		if _, err = l.call(ctx, frame{Method: helloMethod, body: hello}); err == nil {
			c.link = l
			return l, nil
		}
		_ = l.Close()
		if !errors.Is(err, errBroken) && !errors.Is(err, errUntaken) {
			return nil, err
		}
	}
	return nil, startFailure(c.Home)
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	if !c.Passive {
		return dialOrStart(ctx, c.Home, c.Hello.Build.Path, c.Hello.Env)
	}
	conn, err := dial(c.Home)
	if err != nil {
		return nil, fault.New(NotRunning, "the daemon is not running; any client or command starts it")
	}
	return conn, nil
}

func (l *link) call(ctx context.Context, call frame) (json.RawMessage, error) {
	p := &pending{progress: call.Progress, reply: make(chan frame, 1)}
	l.mu.Lock()
	l.last++
	call.ID, call.WantProgress, l.calls[l.last] = l.last, p.progress != nil, p
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, call.ID)
	}()
	_ = l.send(call) // the listener notices a broken connection

	var reply frame
	select {
	case reply = <-p.reply:
	case <-ctx.Done():
		_ = l.send(frame{ID: call.ID, Abandon: true})
		return nil, context.Cause(ctx)
	case <-l.broken:
		switch {
		case len(p.reply) > 0:
			reply = <-p.reply
		case !l.parting.Goodbye:
			return nil, errBroken
		case call.ID > l.parting.ID:
			return nil, errUntaken
		default:
			return nil, errGoodbye
		}
	}
	if !reply.Failed {
		return reply.body, nil
	}
	failure := &fault.Error{}
	_ = json.Unmarshal(reply.body, failure)
	return nil, failure
}

func (l *link) listen() {
	defer close(l.broken)
	defer l.Close()
	for {
		f, err := l.receive()
		if err != nil || f.Goodbye {
			l.parting = f
			return
		}
		l.mu.Lock()
		p := l.calls[f.ID]
		l.mu.Unlock()
		switch {
		case p == nil:
		case f.Line != "":
			p.progress(f.Line)
		default:
			p.reply <- f
		}
	}
}
