// Package web is the page on which people see and decide everything. The page
// is static files that call the same API as every other surface. A team's server
// mounts them beside its own API; for one user, Local serves both on loopback.
package web

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/bmatcuk/doublestar/v4"
)

//go:embed static
var static embed.FS

// policy lets the page load only its own files. With no Trusted Types policy
// allowed, the browser refuses every way of turning a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// SignIn is how people get in.
type SignIn string

// The ways in.
const (
	ByLink  SignIn = "link"  // from `errandry ui`
	ByToken SignIn = "token" // from `errandry token create`
)

// Files serves the page, which by itself holds no data and grants nothing.
func Files(signIn SignIn) http.Handler {
	root, _ := fs.Sub(static, "static") // the name is valid
	files := http.FileServerFS(root)
	routes := http.NewServeMux()
	routes.Handle("GET /", files)
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		// Named at once, the modules load together, and not one level of imports at a time.
		modules, _ := doublestar.Glob(root, "**/*.js")
		for _, module := range modules {
			w.Header().Add("Link", "<"+module+">; rel=modulepreload")
		}
		files.ServeHTTP(w, r)
	})
	routes.HandleFunc("GET /site.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"sign_in": %q}`, signIn)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin") // with no-referrer, some browsers send a null Origin
		header.Set("Cache-Control", "no-cache")
		routes.ServeHTTP(w, r)
	})
}
