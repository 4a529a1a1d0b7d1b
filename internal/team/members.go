package team

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/time/rate"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/service"
	"errandry/mcpserver"
)

const (
	idleLife     = time.Hour // of what is kept for a token, and of an MCP session
	sessionLimit = 10_000    // for each token
	burstSeconds = 5
)

// members is the tokens that have been used lately.
type members struct {
	server   *Server
	mu       sync.Mutex
	bySecret map[string]*member
}

// member is one token. It has an MCP server of its own, so its tools are its
// own, and another token can do nothing with one of its session ids.
type member struct {
	service *service.Service
	caller  service.Caller
	limiter *rate.Limiter
	mcp     func() http.Handler
	close   context.CancelFunc

	// Guarded by members.mu.
	requests int
	lastSeen time.Time

	mu       sync.Mutex
	sessions map[string]*service.Session
}

// enter checks a request's token, afresh each time, and its rate.
func (ms *members) enter(ctx context.Context, secret string) (*member, error) {
	svc, options := ms.server.service, ms.server.options
	caller, err := svc.Authenticate(ctx, secret, options.Workspaces)
	if err != nil {
		return nil, err
	}
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m := ms.bySecret[secret]
	if m == nil {
		go ms.dropIdle(idleLife)
		m = newMember(svc, caller, options.Rate)
		if ms.bySecret == nil {
			ms.bySecret = map[string]*member{}
		}
		ms.bySecret[secret] = m
	}
	if m.lastSeen = time.Now(); !m.limiter.Allow() {
		return nil, fault.New(fault.RateLimited, "a token may make %d requests a second; wait with wait_seconds instead of polling", options.Rate)
	}
	m.requests++
	return m, nil
}

func (ms *members) leave(m *member) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m.requests--
}

func (ms *members) dropIdle(idle time.Duration) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for secret, m := range ms.bySecret {
		if m.requests == 0 && time.Since(m.lastSeen) >= idle {
			delete(ms.bySecret, secret)
			m.close()
		}
	}
}

func newMember(svc *service.Service, caller service.Caller, perSecond int) *member {
	ctx, cancel := context.WithCancel(context.Background())
	m := &member{
		service: svc, caller: caller, close: cancel, sessions: map[string]*service.Session{},
		limiter: rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond),
	}
	m.mcp = sync.OnceValue(func() http.Handler {
		tools := mcpserver.New(ctx, channel{m, service.ClientChannel}, svc.Version)
		tools.OnSessionEnd(m.forget)
		transport := server.NewStreamableHTTPServer(tools.MCP,
			server.WithStateful(true), server.WithSessionIdleTTL(idleLife), server.WithMaxRequestBodyBytes(api.MessageLimit),
			server.WithDisableLocalhostProtection(true)) // the guard has checked Host, and Origin too
		context.AfterFunc(ctx, func() { _ = transport.Shutdown(ctx) })
		return transport
	})
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, session := range m.sessions {
			session.Close()
		}
	})
	return m
}

// channel is a member's calls through one channel.
type channel struct {
	*member
	name string
}

// Call keeps a session for each MCP session, since each must be told the news.
// The current protocol has none, so there it keeps one for each kind of client.
func (c channel) Call(ctx context.Context, method api.Spec, args json.RawMessage) (json.RawMessage, error) {
	key := c.name + "\n" + api.MetaOf(ctx).Client
	if session := server.ClientSessionFromContext(ctx); session != nil && !server.IsModernRequest(ctx) {
		key = session.SessionID()
	}
	session, err := c.session(ctx, key)
	if err != nil {
		return nil, err
	}
	return session.Call(ctx, method, args)
}

func (c channel) session(ctx context.Context, key string) (*service.Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if session := c.sessions[key]; session != nil {
		return session, nil
	}
	if len(c.sessions) >= sessionLimit {
		return nil, fault.New(fault.RateLimited, "a token may have %d sessions; end those that are done", sessionLimit)
	}
	caller := c.caller
	caller.Channel = c.name
	session, err := c.service.Open(ctx, caller)
	if err == nil {
		c.sessions[key] = session
	}
	return session, err
}

func (m *member) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if session := m.sessions[key]; session != nil {
		session.Close()
		delete(m.sessions, key)
	}
}
