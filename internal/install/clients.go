// Package install adds Errandry to MCP clients' configuration files, and takes
// it out again. It changes no byte outside Errandry's own entry.
package install

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/suggest"
)

// serverName is the name of Errandry's entry.
const serverName = "errandry"

// Client is an MCP client, and the file of its that is to be edited.
type Client struct {
	Name string
	File string

	program     string // shows that it is installed, as does folder
	folder      string
	projectFile string // empty if it has none
	format      format

	// How it spells an entry. One with no urlKey takes only commands.
	typed              []string // the transports that it wants named under type
	urlKey, headersKey string
	passKey            string // lists the variables to pass on, if it withholds the rest
	passInEnv          bool   // it withholds what looks like a key, unless env refers to it
}

func clients(env environ.Env) []Client {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	codex := cmp.Or(env["CODEX_HOME"], filepath.Join(home, ".codex"))
	gemini := filepath.Join(cmp.Or(env["GEMINI_CLI_HOME"], home), ".gemini")
	desktop := filepath.Join(settings, "Claude")
	// Packaged for Windows, the app sees a folder of its own in place of %APPDATA%.
	if local := env["LOCALAPPDATA"]; local != "" {
		if found, _ := fs.Glob(os.DirFS(local), "Packages/Claude_*/LocalCache/Roaming/Claude"); len(found) > 0 {
			desktop = filepath.Join(local, found[0])
		}
	}
	usual, both := jsonFile{"mcpServers"}, []string{"stdio", "http"}
	return []Client{{
		Name: "claude-code", File: filepath.Join(cmp.Or(env["CLAUDE_CONFIG_DIR"], home), ".claude.json"), projectFile: ".mcp.json",
		program: "claude", folder: filepath.Join(home, ".claude"),
		format: usual, typed: both, urlKey: "url", headersKey: "headers",
	}, {
		Name: "claude-desktop", File: filepath.Join(desktop, "claude_desktop_config.json"),
		program: "claude-desktop", folder: desktop,
		format: usual,
	}, {
		Name: "codex", File: filepath.Join(codex, "config.toml"), projectFile: ".codex/config.toml",
		program: "codex", folder: codex,
		format: tomlFile{"mcp_servers"}, urlKey: "url", headersKey: "http_headers", passKey: "env_vars",
	}, {
		Name: "cursor", File: filepath.Join(home, ".cursor", "mcp.json"), projectFile: ".cursor/mcp.json",
		program: "cursor", folder: filepath.Join(home, ".cursor"),
		format: usual, typed: []string{"stdio"}, urlKey: "url", headersKey: "headers",
	}, {
		Name: "vscode", File: filepath.Join(settings, "Code", "User", "mcp.json"), projectFile: ".vscode/mcp.json",
		program: "code", folder: filepath.Join(settings, "Code"),
		format: jsonFile{"servers"}, typed: both, urlKey: "url", headersKey: "headers",
	}, {
		Name: "gemini", File: filepath.Join(gemini, "settings.json"), projectFile: ".gemini/settings.json",
		program: "gemini", folder: gemini,
		format: usual, urlKey: "httpUrl", headersKey: "headers", passInEnv: true,
	}}
}

// Names lists the clients that can be set up.
func Names() (names []string) {
	for _, client := range clients(nil) {
		names = append(names, client.Name)
	}
	return names
}

// Found lists the clients that this machine seems to have.
func Found(env environ.Env) []Client {
	return slices.DeleteFunc(clients(env), func(c Client) bool {
		_, noFile := os.Stat(c.File)
		_, noFolder := os.Stat(c.folder)
		_, noProgram := env.LookPath(c.program)
		return noFile != nil && noFolder != nil && noProgram != nil
	})
}

// Choose returns the named clients, or with no names, those that are found.
func Choose(env environ.Env, names []string) (chosen []Client, err error) {
	known := Names()
	if _, err := os.UserHomeDir(); err != nil {
		return nil, fault.New(fault.InvalidConfig, "%w; set it, so that the clients' files can be found", err)
	}
	for _, name := range names {
		i := slices.Index(known, strings.ToLower(name))
		if i < 0 {
			return nil, fault.New(fault.InvalidInput, "there is no client %.64q%s; there are: %s", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
		chosen = append(chosen, clients(env)[i])
	}
	if len(names) == 0 {
		chosen = Found(env)
	}
	if len(chosen) == 0 {
		return nil, fault.New(fault.NotFound, "no MCP client was found on this machine; name one of: %s", strings.Join(known, ", "))
	}
	return chosen, nil
}

// InProject turns to the clients' files in a project, and drops those that have none.
func InProject(all []Client, dir string) (chosen []Client, err error) {
	for _, client := range all {
		if client.projectFile != "" {
			client.File = filepath.Join(dir, filepath.FromSlash(client.projectFile))
			chosen = append(chosen, client)
		}
	}
	if len(chosen) == 0 {
		return nil, fault.New(fault.InvalidInput, "%s has no file in a project; leave out --project", all[0].Name)
	}
	return chosen, nil
}
