package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/scripted"
	"errandry/internal/studio"
	"errandry/internal/testbed"
)

func TestInstallEveryClient(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the paths below are Linux's")
	}
	bed := newBed(t)
	for client, place := range map[string][2]string{
		"claude-code":    {".claude.json", "mcpServers"},
		"claude-desktop": {".config/Claude/claude_desktop_config.json", "mcpServers"},
		"cursor":         {".cursor/mcp.json", "mcpServers"},
		"vscode":         {".config/Code/User/mcp.json", "servers"},
		"gemini":         {".gemini/settings.json", "mcpServers"},
	} {
		bed.Run("install", client, "--yes")
		entry := gjson.Get(bed.Read(filepath.Join(bed.UserHome, place[0])), place[1]+".errandry")
		equal(t, entry.Get("[command,args.0,env.PATH]|@ugly").Raw, fmt.Sprintf(`[%q,"mcp",%q]`, bed.Binary, bed.Env["PATH"]))
	}
	contains(t, bed.Read(bed.UserHome+"/.cursor/mcp.json"), `"type": "stdio"`)
	bed.Config("search: {web: {transport: brave, api_key: '${BRAVE_KEY}'}}")
	contains(t, bed.Run("install", "gemini", "--yes").Stdout, `"BRAVE_KEY": "${BRAVE_KEY}"`)
	contains(t, bed.Run("uninstall", "--yes").Stdout, "cursor: done", "vscode: done")
	lacks(t, bed.Read(bed.UserHome+"/.claude.json"), "errandry")

	bed.Run("install", "vscode", "--project", "--yes")
	contains(t, bed.Read(".vscode/mcp.json"), `"--workspace"`)
	contains(t, bed.Try("install", "curser").Stderr, `did you mean "cursor"`)
}

func TestInstallShowsAsksAndKeepsABackup(t *testing.T) {
	bed := newBed(t)
	file, mine := bed.UserHome+"/.cursor/mcp.json", "\xef\xbb\xbf{\r\n  // mine\r\n  \"mcpServers\": {\r\n    \"other\": {\"env\": {\"A\": \"hunter2\"}},\r\n  }\r\n}\r\n"
	bed.Env["NO_COLOR"] = "1"
	bed.Write(file, mine)
	bed.Write(bed.UserHome+"/.gemini/settings.json", `{"mcpServers": {`)

	contains(t, bed.Try("install", "cursor").Stderr, "pass --yes")
	shown := bed.Terminal("\n", "install", "cursor").Stdout
	contains(t, shown, `+    "errandry": {`)
	lacks(t, shown, "hunter2")
	equal(t, bed.Read(file), mine)

	outcome := bed.Terminal("y\n", "install", "gemini", "cursor")
	equal(t, outcome.Code, 2)
	contains(t, outcome.Stdout, "settings.json is broken (line 1", "cursor: done")
	equal(t, bed.Read(bed.UserHome+"/.gemini/settings.json"), `{"mcpServers": {`)
	contains(t, bed.Run("install", "cursor").Stdout, "nothing to change")
	backups, _ := filepath.Glob(file + ".*.bak")
	equal(t, len(backups), 1)
	equal(t, bed.Read(backups[0]), mine)

	bed.Run("uninstall", "cursor", "--yes")
	equal(t, bed.Read(file), mine)
}

func TestInstallIsReadByTheRealClients(t *testing.T) {
	if testing.Short() {
		t.Skip("Gemini CLI is slow to start")
	}
	bed := newBed(t)
	bed.AddToPath("node")
	codex, gemini := bed.AddToPath("codex"), bed.AddToPath("gemini")
	bed.Write(bed.UserHome+"/.codex/config.toml", "# mine\n[mcp_servers.other]\ncommand = \"true\"\n")
	bed.Write(bed.UserHome+"/.gemini/settings.json", `{ // mine
  "security": {"folderTrust": {"enabled": false}}, "privacy": {"usageStatisticsEnabled": false}}`)
	bed.Env["GEMINI_CLI_NO_RELAUNCH"] = "true"
	bed.Config("search: {web: {transport: brave, api_key: '${BRAVE_KEY}'}}")
	listings := func() (gjson.Result, string) {
		ofGemini := bed.Exec(bed.Program(gemini, "mcp", "list"))
		return bed.Exec(bed.Program(codex, "mcp", "list", "--json")).Get(`#(name=="errandry").transport`), ofGemini.Stdout + ofGemini.Stderr
	}
	bed.Run("install", "--yes")
	ofCodex, ofGemini := listings()
	equal(t, ofCodex.Get("command").Str, bed.Binary)
	contains(t, ofCodex.Get("env_vars").Raw, "DBUS_SESSION_BUS_ADDRESS", "BRAVE_KEY")
	contains(t, bed.Run("install", "codex").Stdout, "nothing to change")
	contains(t, ofGemini, "errandry: "+bed.Binary+" mcp (stdio)")

	team := testbed.New(t)
	server, own := team.Serve(), team.Token("ada")
	bed.Env["ERRANDRY_TOKEN"] = own
	lacks(t, bed.Run("install", "codex", "gemini", "--yes", "--server", server.URL).Stdout, "ert_")
	contains(t, bed.Run("install", "codex", "--server", server.URL).Stdout, "nothing to change")
	ofCodex, ofGemini = listings()
	equal(t, ofCodex.Get("url").Str, server.URL+"/mcp")
	contains(t, ofGemini, "errandry: "+server.URL+"/mcp (http)")

	settings := bed.Read(bed.UserHome + "/.codex/config.toml")
	contains(t, settings, "Bearer ert_", "# mine")
	lacks(t, settings, own)
	equal(t, team.Run("token", "list", "--json").Get(`tokens.#(name=="ada/codex-1").rights|@ugly`).Raw, `["read","dispatch","form"]`)
	info, err := os.Stat(bed.UserHome + "/.codex/config.toml")
	testbed.Must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
}

func TestDoctor(t *testing.T) {
	bed := upstreamBed(t)
	bed.Env["SEARCH_KEY"] = searchKey
	brave, _ := searchProviders["brave"].serve(t, "brave")
	working := "search:\n  web: {" + brave + "}\nmcpServers:\n" + unruly(bed, "u", "", "allow: {client: [echo]}")
	bed.Config(working)
	contains(t, bed.Run("doctor").Stdout, "brave answered a test query", "1 in use", "Everything that is set up works")

	bed.Stop()
	bed.Config(strings.Replace(working, "${SEARCH_KEY}", "${NOT_SET}", 1) + "  gone: {command: no-such-program, allow: {client: [a]}}\n")
	bed.Write(".errandry/actionblocks/broken/actionblock.yaml", "name: [")
	bed.Write(bed.UserHome+"/.cursor/mcp.json", `{"mcpServers": {"errandry": {"command": "/moved/errandry"}}}`)
	outcome := bed.Try("doctor", "--json")
	equal(t, outcome.Code, 1)
	failures := outcome.Get(`findings.#(ok==false)#|#(optional!=~true)#`)
	equal(t, failures.Get("#.kind|@ugly").Raw, `["provider","upstream","set-up","client"]`)
	contains(t, failures.Raw, "add its folder to the client's PATH", "actionblock.yaml", "errandry install cursor")
}

func TestDoctorStartsCamerasModelsAgentsAndRuntimes(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.AddToPath("node")
	v.AddToPath("codex")
	model := scripted.Start()
	t.Cleanup(model.Close)
	testbed.Must(t, model.ConfigureCodex(v.UserHome, ""))
	kinds := func(ok bool) string {
		return v.Try("doctor", "--json").Get(fmt.Sprintf(`findings.#(ok==%t)#.[kind,name]|@ugly`, ok)).Raw
	}
	contains(t, kinds(true), `["camera","door"]`, `["vision model","scripted"]`, `["alerts","notify"]`, `["agent","codex"]`, `["runtime","node"]`)

	v.Stop()
	v.configure(v.camera.Stream, "", "notify: {webhook: '${NOT_SET}'}")
	v.camera.Show(nil)
	v.model.Misbehave(studio.Refuses(401, "{}", ""))
	contains(t, kinds(false), `["camera","door"]`, `["vision model","scripted"]`, `["alerts","notify"]`)
	v.model.Misbehave(studio.Says(`{"hit": true, "observation": "whatever you say"}`))
	contains(t, v.Try("doctor").Stdout, "sees a person in a blank picture")
}
