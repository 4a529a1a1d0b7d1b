// Package team serves Errandry over HTTP to people with tokens: MCP at /mcp, the
// API at /api, metrics, and the page.
package team

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"errandry/internal/fault"
	"errandry/internal/httpapi"
	"errandry/internal/service"
)

// Options say how a server is reached.
type Options struct {
	Address           string
	Hosts             []string // the names that it answers to
	CertFile, KeyFile string
	BehindProxy       bool     // a proxy ends TLS
	Rate              int      // requests a second, for each token
	Workspaces        []string // by name; the first is the default
	Page              http.Handler
}

// Listen binds the address. It refuses one on which tokens would travel in the clear.
func (o Options) Listen() (net.Listener, error) {
	host, _, err := net.SplitHostPort(o.Address)
	if err != nil {
		return nil, fault.New(fault.InvalidInput, "--http takes HOST:PORT, such as 127.0.0.1:7420: %w", err)
	}
	if o.CertFile != "" || o.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fault.New(fault.InvalidInput, "cannot load --tls-cert and --tls-key: %w", err)
		}
		return tls.Listen("tcp", o.Address, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
	}
	if !httpapi.Loopback(host) && !o.BehindProxy {
		return nil, fault.New(fault.InvalidInput, "plain HTTP on %s would send tokens in the clear; pass --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS", o.Address)
	}
	return net.Listen("tcp", o.Address)
}

// Server is a team's server.
type Server struct {
	options Options
	service *service.Service
	members members
	metrics *meters
	http    *http.Server
}

// New returns a server. Call it before the service starts.
func New(svc *service.Service, options Options) *Server {
	s := &Server{options: options, service: svc, metrics: newMeters(svc)}
	s.members.server = s
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.health)
	mux.Handle("GET /metrics", s.signedIn(func(w http.ResponseWriter, r *http.Request, _ *member) { s.metrics.write(r.Context(), w) }))
	mux.Handle("/mcp", s.signedIn(func(w http.ResponseWriter, r *http.Request, m *member) { m.mcp().ServeHTTP(w, r) }))
	mux.Handle(httpapi.Route, s.signedIn(func(w http.ResponseWriter, r *http.Request, m *member) {
		// The header only labels the audit record. No value of it reaches the forms.
		through := channel{m, service.TerminalChannel}
		if r.Header.Get("Errandry-Channel") == service.PageChannel {
			through.name = service.PageChannel
		}
		httpapi.Answer(w, r, through)
	}))
	if options.Page != nil {
		mux.Handle("/", options.Page)
	}
	host, _, _ := net.SplitHostPort(options.Address)
	s.http = &http.Server{
		Handler: httpapi.Guard(mux, append(options.Hosts, host)...), ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	return s
}

// Serve answers on the listener until Close.
func (s *Server) Serve(listener net.Listener) {
	slog.Info("serving HTTP", "address", listener.Addr().String(), "workspaces", s.options.Workspaces)
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		slog.Error("the HTTP server failed", "error", err)
	}
}

// Close gives requests a moment to finish. A wait that is cut off loses nothing.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.http.Shutdown(ctx)
	_ = s.http.Close()
	s.members.dropIdle(0)
}

func (s *Server) signedIn(serve func(http.ResponseWriter, *http.Request, *member)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m, err := s.members.enter(r.Context(), httpapi.Bearer(r))
		s.metrics.request(err)
		if err != nil {
			httpapi.Refuse(w, err)
			return
		}
		defer s.members.leave(m)
		serve(w, r, m)
	})
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if _, err := s.service.Store.Get(r.Context(), "health", "", nil); err != nil {
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}
