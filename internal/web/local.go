package web

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/httpapi"
	"errandry/internal/service"
)

const (
	linkLife  = 2 * time.Minute
	tokenLife = 12 * time.Hour // since its last use
	// Browsers wake a background tab as seldom as once a minute.
	tabSilence = 3 * time.Minute
)

// Local serves the page to the daemon's owner. It listens only from the first
// link on, and on a new port each time, so nothing that a browser has kept from
// another server can be in play.
type Local struct {
	service *service.Service
	links   passes[string] // the workspace to start in
	tokens  passes[*service.Session]
	viewers viewers

	mu     sync.Mutex
	server *http.Server
	origin string
}

// NewLocal attaches the page to a service that has not started yet.
func NewLocal(svc *service.Service) *Local {
	l := &Local{service: svc}
	l.links.life = linkLife
	l.tokens.life, l.tokens.ended = tokenLife, (*service.Session).Close
	svc.Handle(service.Serve(api.PageLink, l.linkFor))
	svc.StayWhile(func() bool { return l.viewers.heardWithin(tabSilence) })
	svc.OnNoForm(l.summon)
	return l
}

// Close stops listening, and so signs every browser out.
func (l *Local) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server != nil {
		_ = l.server.Close()
	}
}

func (l *Local) linkFor(c *service.Session, _ context.Context, _ api.None) (api.Link, error) {
	if c.Person != service.LocalPerson || c.Channel != service.TerminalChannel {
		return api.Link{}, fault.New(fault.Forbidden, "only `errandry ui`, on the daemon's own machine, can sign a browser in")
	}
	link, err := l.link(c.Workspace, "")
	return api.Link{URL: link}, err
}

// link puts the code in the fragment, which browsers send to no server.
func (l *Local) link(workspace, view string) (string, error) {
	origin, err := l.listen()
	if err != nil {
		return "", err
	}
	fragment := url.Values{"code": {l.links.issue(workspace)}}
	if view != "" {
		fragment.Set("view", view)
	}
	l.viewers.hear()
	return origin + "/#" + fragment.Encode(), nil
}

func (l *Local) listen() (origin string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.server != nil {
		return l.origin, nil
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return "", fault.New(fault.Unavailable, "cannot listen on loopback for the page: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", Files(ByLink))
	routes.Handle("POST /sign-in", fromOwner(l.signIn))
	routes.Handle("POST /sign-out", fromOwner(l.signOut))
	routes.Handle(httpapi.Route, fromOwner(l.answer))
	l.origin, l.server = "http://"+listener.Addr().String(), &http.Server{
		Handler: httpapi.Guard(routes), ConnContext: withPeerCheck, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go l.server.Serve(listener) //nolint:errcheck // it ends with Close
	return l.origin, nil
}

// signIn trades a link's code for a token.
func (l *Local) signIn(w http.ResponseWriter, r *http.Request) error {
	workspace, ok := l.links.take(httpapi.Bearer(r))
	if !ok {
		return fault.New(fault.Unauthorized, "this link has been used, or has expired")
	}
	session, err := l.service.Open(r.Context(), service.Local(service.PageChannel, workspace))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(map[string]string{"token": l.tokens.issue(session)})
}

func (l *Local) signOut(w http.ResponseWriter, r *http.Request) error {
	if session, ok := l.tokens.take(httpapi.Bearer(r)); ok {
		session.Close()
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (l *Local) answer(w http.ResponseWriter, r *http.Request) error {
	session, ok := l.tokens.use(httpapi.Bearer(r))
	if !ok {
		return fault.New(fault.Unauthorized, "this browser is not signed in; run `errandry ui` in a terminal")
	}
	if l.viewers.hear(); r.PathValue("method") == api.Changes.Name {
		defer l.viewers.watch(r.Context())()
	}
	httpapi.Answer(w, r, session)
	return nil
}

type peerCheck struct{}

// withPeerCheck has a connection's other end traced once, when it first matters.
func withPeerCheck(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerCheck{}, sync.OnceValue(func() error { return checkPeer(conn) }))
}

// fromOwner refuses peers that are not the user, whatever secret they bring.
func fromOwner(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := r.Context().Value(peerCheck{}).(func() error)()
		if err == nil {
			err = serve(w, r)
		}
		if err != nil {
			httpapi.Refuse(w, err)
		}
	})
}
