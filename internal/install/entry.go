package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

// Entry is how a client reaches Errandry: by a command, or at a URL.
type Entry struct {
	Command string
	Args    []string
	Env     map[string]string
	Pass    []string // variables of the client's own that Errandry needs

	URL, Token string
}

type object = map[string]any

// Local returns the entry that starts this very program. Desktop clients start
// with a bare PATH, so it records the one that finds the user's agents and runtimes.
func Local(env environ.Env) (*Entry, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if strings.Contains(self, string(filepath.Separator)+"go-build") {
		return nil, fault.New(fault.InvalidInput, "`go run` makes a temporary program, which a client could not start later; run `go install ./cmd/errandry` first")
	}
	// A package manager's link on PATH outlasts the versioned file behind it.
	if link, err := env.LookPath(serverName); err == nil && sameFile(link, self) {
		self = link
	}
	var dirs []string
	for _, dir := range filepath.SplitList(env["PATH"]) {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return &Entry{
		Command: self, Args: []string{"mcp"}, Env: map[string]string{"PATH": strings.Join(dirs, string(filepath.ListSeparator))},
		Pass: slices.Clone(environ.Desktop), // without them, no alert or approval reaches the screen
	}, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// spell lays an entry over the client's old one, whose other settings stay.
func (c Client) spell(entry *Entry, old object) (object, error) {
	if entry.URL != "" && c.urlKey == "" {
		return nil, fault.New(fault.InvalidInput, "its configuration file cannot name an HTTP server; use another client for --server")
	}
	fields, kind := object{}, "stdio"
	maps.Copy(fields, old)
	stale := []string{"type", "url", c.urlKey, c.headersKey, "bearer_token_env_var"}
	if entry.URL != "" {
		stale, kind = append(stale, "command", "args", "env", c.passKey, "cwd"), "http"
	}
	maps.DeleteFunc(fields, func(key string, _ any) bool { return slices.Contains(stale, key) })
	if slices.Contains(c.typed, kind) {
		fields["type"] = kind
	}
	if entry.URL != "" {
		fields[c.urlKey], fields[c.headersKey] = entry.URL, overlay(old[c.headersKey], map[string]string{"Authorization": "Bearer " + entry.Token})
		return fields, nil
	}
	args := make([]any, len(entry.Args))
	for i, arg := range entry.Args {
		args[i] = arg
	}
	env := overlay(old["env"], entry.Env)
	for _, name := range entry.Pass {
		// A variable that is not set arrives empty, which the desktop's must not.
		if c.passInEnv && env[name] == nil && !slices.Contains(environ.Desktop, name) {
			env[name] = "${" + name + "}"
		}
	}
	fields["command"], fields["args"], fields["env"] = entry.Command, args, env
	if c.passKey != "" && len(entry.Pass) > 0 {
		fields[c.passKey] = union(old[c.passKey], entry.Pass)
	}
	return fields, nil
}

func union(old any, names []string) []any {
	merged, _ := old.([]any)
	for _, name := range names {
		if !slices.Contains(merged, any(name)) {
			merged = append(merged, name)
		}
	}
	return merged
}

func overlay(old any, values map[string]string) object {
	merged := object{}
	if old, ok := old.(object); ok {
		maps.Copy(merged, old)
	}
	for name, value := range values {
		merged[name] = value
	}
	return merged
}

// Entry returns where the client's present entry leads, or nil if it has none.
func (c Client) Entry() (*Entry, error) {
	file, err := c.read()
	if err != nil || file.entry == nil {
		return nil, err
	}
	entry := &Entry{}
	entry.Command, _ = file.entry["command"].(string)
	if entry.URL, _ = file.entry[c.urlKey].(string); entry.URL == "" {
		entry.URL, _ = file.entry["url"].(string)
	}
	headers, _ := file.entry[c.headersKey].(object)
	authorization, _ := headers["Authorization"].(string)
	entry.Token = strings.TrimPrefix(authorization, "Bearer ")
	return entry, nil
}
