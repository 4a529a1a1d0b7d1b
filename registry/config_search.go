package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"errandry/internal/suggest"
)

// SearchConfig holds the configuration under search and mcpServers.
type SearchConfig struct {
	Search     map[string]SearchSource `yaml:"search"`
	MCPServers map[string]MCPServer    `yaml:"mcpServers"`
}

// Via names a search transport.
type Via string

// UnmarshalText takes the name in any letter case.
func (v *Via) UnmarshalText(text []byte) error {
	*v = Via(fold(string(text)))
	return nil
}

// The search transports.
const (
	ViaWorkspace = "workspace"
	ViaSearXNG   = "searxng"
	ViaBrave     = "brave"
	ViaTavily    = "tavily"
	ViaExa       = "exa"
	ViaMCP       = "mcp"
)

var transports = []string{ViaWorkspace, ViaSearXNG, ViaBrave, ViaTavily, ViaExa, ViaMCP}

// SearchSource is one place to search. It is also the settings of an executor
// on the search adapter.
type SearchSource struct {
	Transport Via      `yaml:"transport"`
	URL       string   `yaml:"url"` // a provider's base address
	APIKey    string   `yaml:"api_key"`
	Timeout   Duration `yaml:"timeout"`
	Fallback  []string `yaml:"fallback"` // the sources to try, in order, when this one fails

	// Server and Tool name the search tool of one of mcpServers, and Arguments
	// are sent to it beside the query.
	Server    string         `yaml:"server"`
	Tool      string         `yaml:"tool"`
	Arguments map[string]any `yaml:"arguments"`
}

// MCPServer is an external server, in the shape that other clients use.
type MCPServer struct {
	Command string            `yaml:"command"`
	Args    []string          `yaml:"args"`
	Env     map[string]string `yaml:"env"`
	Cwd     string            `yaml:"cwd"`

	URL       string            `yaml:"url"`
	HTTPURL   string            `yaml:"httpUrl"`   // Gemini CLI's name for URL
	ServerURL string            `yaml:"serverUrl"` // Windsurf's
	Headers   map[string]string `yaml:"headers"`

	Type     string `yaml:"type"` // read only to refuse sse; Command or URL decides the rest
	Disabled bool   `yaml:"disabled"`

	Allow    map[Consumer][]string `yaml:"allow"`
	ReadOnly []string              `yaml:"readonly"` // tools that the user declares to have no effects
	// CallTimeout is not called timeout, which other clients read in
	// milliseconds or in seconds, as each sees fit.
	CallTimeout Duration `yaml:"call_timeout"`
	MaxResultKB int      `yaml:"max_result_kb"`

	// Other clients' own options. They may be pasted along, and grant nothing.
	Timeout      any `yaml:"timeout"`
	Description  any `yaml:"description"`
	Trust        any `yaml:"trust"`
	AutoApprove  any `yaml:"autoApprove"`
	AlwaysAllow  any `yaml:"alwaysAllow"`
	IncludeTools any `yaml:"includeTools"`
	ExcludeTools any `yaml:"excludeTools"`
}

// Address is the server's URL under any of its names. It is empty for a command.
func (m MCPServer) Address() string { return cmp.Or(m.URL, m.HTTPURL, m.ServerURL) }

// isPlain reports whether every client would take the name for a tool's.
func isPlain(name string) bool {
	return name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// Validate reports every mistake that can be seen without an environment.
func (c *SearchConfig) Validate() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(c.Search)) {
		err := c.Search[name].Validate()
		if name == ViaWorkspace || !isPlain(name) {
			err = errors.New("name a source with letters, digits, - and _, and not `workspace`")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("search.%s: %w", name, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.MCPServers)) {
		if err := c.MCPServers[name].validate(); err != nil {
			errs = append(errs, fmt.Errorf("mcpServers.%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

// Validate reports what the source's transport still needs.
func (s SearchSource) Validate() error {
	switch name := string(s.Transport); {
	case !slices.Contains(transports, name):
		return fmt.Errorf("transport %q%s is none of %s", name, suggest.Hint(name, transports), strings.Join(transports, ", "))
	case s.Transport == ViaSearXNG && s.URL == "":
		return errors.New("searxng needs the `url` of an instance")
	case s.Transport == ViaMCP && (s.Server == "" || s.Tool == ""):
		return errors.New("mcp needs a `server` from mcpServers, and its search `tool`")
	case s.APIKey == "" && slices.Contains([]string{ViaBrave, ViaTavily, ViaExa}, name):
		return fmt.Errorf("%s needs an `api_key`, such as \"${%s_API_KEY}\"", name, strings.ToUpper(name))
	}
	return nil
}

func (m MCPServer) validate() error {
	if (m.Command == "") == (m.Address() == "") {
		return errors.New("give either a `command` or a `url`")
	}
	if m.MaxResultKB < 0 {
		return errors.New("max_result_kb cannot be negative")
	}
	for consumer := range m.Allow {
		if consumer != Client && consumer != Coding {
			return fmt.Errorf("allow.%s: the consumers are %s and %s", consumer, Client, Coding)
		}
	}
	return nil
}
