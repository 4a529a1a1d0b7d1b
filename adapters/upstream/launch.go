package upstream

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"errandry/internal/endpoint"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

// secretName tells a credential from a setting. Masking every value would blank
// the paths and names that results are about.
var secretName = regexp.MustCompile(`(?i)key|token|secret|passw|credential|auth|cookie|(^|_)(pat|pass|dsn)$`)

// shortestCredential keeps a setting such as USE_AUTH=false from masking JSON's own words.
const shortestCredential = 6

// entry is a server in config.yaml, with what can be derived from that alone.
type entry struct {
	registry.MCPServer
	name      string
	digest    string   // of how it is reached, before any variable is expanded
	variables []string // that this refers to
	allowed   []string // the tools that any consumer may have
}

func entriesOf(config *registry.Config) (entries []*entry) {
	for _, name := range slices.Sorted(maps.Keys(config.MCPServers)) {
		m := config.MCPServers[name]
		if m.Disabled {
			continue
		}
		m.Env, m.Headers = braced(m.Env), braced(m.Headers)
		reach := fmt.Sprintf("%q", []any{m.Command, m.Args, m.Env, m.Cwd, m.Address(), m.Headers, m.Type})
		e := &entry{MCPServer: m, name: name, digest: fmt.Sprintf("%x", sha256.Sum256([]byte(reach))), variables: Variables(reach)}
		for _, tool := range slices.Concat(m.Allow[registry.Client], m.Allow[registry.Coding]) {
			if !slices.Contains(e.allowed, tool) {
				e.allowed = append(e.allowed, tool)
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// identity is equal for two clients exactly when they can share a connection.
type identity struct{ name, digest, basics, values string }

func (e *entry) identify(env environ.Env, basics string) identity {
	id := identity{name: e.name, digest: e.digest}
	if e.Command != "" {
		id.basics = basics
	}
	for _, name := range e.variables {
		if value, set := env[name]; set {
			id.values += name + "=" + value + "\x00"
		}
	}
	return id
}

// launch is how to reach a server, in one client's environment.
type launch struct {
	argv []string
	env  environ.Env
	dir  string

	url     string
	headers map[string]string

	secrets *scrub.Secrets
	err     error // why it cannot be reached at all
}

func (e *entry) resolve(client environ.Env, home string) launch {
	l := launch{env: client.Minimal(), headers: map[string]string{}, secrets: &scrub.Secrets{}}
	expand := func(text string) string {
		text, err := expandPasted(client, text)
		l.err = cmp.Or(l.err, err)
		return text
	}
	conceal := func(name, value string) string {
		if secretName.MatchString(name) && len(value) >= shortestCredential {
			l.secrets.Add(value, strings.TrimPrefix(value, "Bearer "))
		}
		if address, err := url.Parse(value); err == nil {
			if password, _ := address.User.Password(); len(password) >= shortestCredential {
				l.secrets.Add(password)
			}
		}
		return value
	}
	for _, name := range e.variables {
		conceal(name, client[name])
	}
	for name, value := range e.Env {
		l.env[name] = conceal(name, expand(value))
	}
	for name, value := range e.Headers {
		l.headers[name] = conceal(name, strings.TrimSpace(expand(value)))
	}
	if e.Command == "" {
		l.url = expand(e.Address())
		l.err = cmp.Or(l.err, l.checkURL(e.Type))
		return l
	}
	// Never a workspace: the server is shared, and npx would prefer a project's own packages.
	l.dir = cmp.Or(expand(e.Cwd), filepath.Join(home, "upstream"))
	for _, word := range append([]string{e.Command}, e.Args...) {
		l.argv = append(l.argv, conceal("", expand(word)))
	}
	program := l.argv[0]
	if word, _, spaced := strings.Cut(program, " "); spaced && filepath.Base(word) == word {
		l.err = fault.New(fault.InvalidConfig, "`command` holds more than a program; keep %s there, and list the rest under `args`", word)
	} else if !filepath.IsAbs(program) && filepath.Base(program) != program {
		l.argv[0] = filepath.Join(l.dir, program)
	}
	return l
}

func (l launch) checkURL(kind string) error {
	if kind == "sse" {
		return fault.New(fault.InvalidConfig, "the old HTTP+SSE transport is not supported; use the server's streamable HTTP address, which often ends in /mcp")
	}
	address, err := endpoint.Parse(l.url, slices.ContainsFunc(slices.Collect(maps.Keys(l.headers)), secretName.MatchString))
	if err != nil {
		return err
	}
	for name, values := range address.Query() {
		if secretName.MatchString(name) {
			l.secrets.Add(values...)
			_, err = endpoint.Parse(l.url, true)
		}
	}
	return err
}
