// Package httpapi carries the service's API over HTTP, for the page and for the
// command line at a distance: POST /api/METHOD with JSON arguments and a bearer
// token. There are no cookies, so another site has nothing to ride on.
package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"errandry/internal/api"
	"errandry/internal/fault"
)

// Route is the pattern to serve Answer under.
const Route = "POST /api/{method}"

const keyHeader = "Idempotency-Key"

var statuses = map[fault.Code]int{
	fault.InvalidInput: http.StatusBadRequest, fault.Ambiguous: http.StatusBadRequest,
	fault.Unauthorized: http.StatusUnauthorized, fault.Forbidden: http.StatusForbidden,
	fault.NotFound: http.StatusNotFound, fault.Conflict: http.StatusConflict,
	fault.TooLarge: http.StatusRequestEntityTooLarge, fault.RateLimited: http.StatusTooManyRequests,
	fault.Unavailable: http.StatusServiceUnavailable, fault.Internal: http.StatusInternalServerError,
}

// Answer passes a request to conn, whose caller the request has been shown to be.
func Answer(w http.ResponseWriter, r *http.Request, conn api.Conn) {
	args, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MessageLimit))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		err = fault.New(fault.TooLarge, "a request takes at most %d MiB", api.MessageLimit>>20)
	}
	var meta api.Meta
	if key, bad := uuid.Parse(r.Header.Get(keyHeader)); bad == nil {
		meta.Key = key.String()
	}
	var reply json.RawMessage
	if err == nil {
		reply, err = conn.Call(api.WithMeta(r.Context(), meta), api.Spec{Name: r.PathValue("method")}, args)
	}
	if err != nil {
		Refuse(w, err)
		return
	}
	send(w, http.StatusOK, reply)
}

// Refuse answers with an error: {"error": {"code": ..., "message": ...}}.
func Refuse(w http.ResponseWriter, err error) {
	failure := fault.From(err)
	status, ok := statuses[failure.Code]
	if !ok {
		status = http.StatusUnprocessableEntity
	}
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="errandry"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	body, _ := json.Marshal(map[string]any{"error": failure})
	send(w, status, body)
}

func send(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has left needs no answer
}

// Bearer returns the request's token, or nothing.
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Guard refuses what a foreign page can make a browser send: a request for a
// name that is not ours, as DNS rebinding makes, or one from another origin.
// Addresses and localhost, which cannot be rebound, need not be among hosts.
func Guard(next http.Handler, hosts ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Frame-Options", "DENY")
		name := (&url.URL{Host: r.Host}).Hostname()
		known := name == "localhost" || net.ParseIP(name) != nil || slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, name) })
		origin, err := url.Parse(r.Header.Get("Origin"))
		switch {
		case !known:
			Refuse(w, fault.New(fault.Forbidden, "this server does not answer to the name %.100q; start it with --host to add one", name))
		case r.Header["Origin"] != nil && (err != nil || !strings.EqualFold(origin.Host, r.Host)):
			Refuse(w, fault.New(fault.Forbidden, "requests from other sites are refused"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// Loopback reports whether a host is this machine and no other.
func Loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
