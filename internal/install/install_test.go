package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var ours = &Entry{Command: `C:\Program Files\errandry "é".exe`, Args: []string{"mcp"}, Env: map[string]string{"PATH": "/a&b:/it's"}}

func clientWith(t *testing.T, name, content string) Client {
	t.Helper()
	chosen, err := Choose(nil, []string{name})
	if err != nil {
		t.Fatal(err)
	}
	chosen[0].File = filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(chosen[0].File, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return chosen[0]
}

// write edits the client's file, and returns what is then in it.
func write(t *testing.T, c Client, entry *Entry) string {
	t.Helper()
	if _, err := c.Write(entry); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(c.File)
	return string(content)
}

func TestUninstallRestoresEveryByte(t *testing.T) {
	samples := map[string][]string{
		"cursor": {
			`{"mcpServers":{}}`,
			`{"big": 12345678901234567890, "mcpServers": {"a": {"command": "x"}}}`,
			"// mine\n{\n\t\"mcpServers\": {\n\t\t/* first */\n\t\t\"a\": {\"url\": \"http://x//y\"}, // why\n\t},\n}\n",
		},
		"codex": {
			"",
			"# mine\nmodel = \"m\" # why\n\n[mcp_servers.a]\ncommand = 'x'\nargs = [\n  'y', # z\n]\n",
			"a = 1\r\nb = 2\n",
			"notes = \"\"\"\n[mcp_servers.errandry]\n\"\"\"\n",
		},
	}
	for name, contents := range samples {
		for _, plain := range contents {
			for _, content := range []string{plain, byteOrderMark + strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(plain)} {
				c := clientWith(t, name, content)
				installed := write(t, c, ours)
				if entry, _ := c.Entry(); entry == nil || entry.Command != ours.Command {
					t.Errorf("the entry did not come back from:\n%s", installed)
				}
				if content != plain && strings.Contains(content, "\r") && strings.Count(installed, "\n") != strings.Count(installed, "\r\n") {
					t.Errorf("line ends are mixed: %q", installed)
				}
				if diff, err := c.Preview(ours); diff != "" || err != nil {
					t.Errorf("a second install would change something: %s %v", diff, err)
				}
				if restored := write(t, c, nil); restored != content {
					t.Errorf("%q came back as %q", content, restored)
				}
			}
		}
	}
}

func TestAnOldEntryKeepsItsSettingsAndItsNeighboursComments(t *testing.T) {
	for name, c := range map[string]struct{ before, removed string }{
		"gemini": {
			"{\"mcpServers\": {\n  \"a\": {} /* about a */,\n  // about ours\n  \"errandry\": {\"command\": \"old\", \"env\": {\"MINE\": \"kept\"}}\n}}",
			"{\"mcpServers\": {\n  \"a\": {} /* about a */\n  // about ours\n\n}}",
		},
		"codex": {
			"[mcp_servers.\"errandry\"]\ncommand = 'old'\nargs = [\n 'x',\n]\n\n# about a\n[mcp_servers.a]\ncommand = 'a'\n\n[mcp_servers.errandry.env]\nMINE = 'kept'\n# the end\n",
			"\n# about a\n[mcp_servers.a]\ncommand = 'a'\n# the end\n",
		},
	} {
		client := clientWith(t, name, c.before)
		if got := write(t, client, ours); strings.Contains(got, "old") || !strings.Contains(got, "kept") || !strings.Contains(got, "about a") {
			t.Errorf("%s:\n%s", name, got)
		}
		if got := write(t, client, nil); got != c.removed {
			t.Errorf("%s: removal left %q", name, got)
		}
	}
}

func TestFilesWithNoServersYet(t *testing.T) {
	for _, content := range []string{"", " \n", "// only a comment", "{}", `{"theme": "dark"}`} {
		c := clientWith(t, "vscode", content)
		got := write(t, c, ours)
		if entry, _ := c.Entry(); entry == nil || !strings.Contains(got, strings.Trim(content, "{} \n")) {
			t.Errorf("%q became:\n%s", content, got)
		}
	}
}

func TestWhatCannotBeEditedSafelyIsLeftAlone(t *testing.T) {
	for name, contents := range map[string][]string{
		"cursor": {`{"mcpServers": {`, `[]`, `{"mcpServers": []}`, "\xff\xfe{\x00}\x00", `{"mcpServers": {}, "mcpServers": {}}`},
		"codex":  {"model = ", "mcp_servers = 3", "mcp_servers = {a = {command = 'x'}}", "[mcp_servers]\nerrandry.command = 'x'"},
	} {
		for _, content := range contents {
			c := clientWith(t, name, content)
			_, err := c.Write(ours)
			after, _ := os.ReadFile(c.File)
			if err == nil || !strings.Contains(err.Error(), "left as it is") || string(after) != content {
				t.Errorf("%q became %q, with the error: %v", content, after, err)
			}
		}
	}
}

func TestALinkStaysALink(t *testing.T) {
	c := clientWith(t, "cursor", "{}")
	target := c.File
	c.File += ".link"
	if err := os.Symlink(target, c.File); err != nil {
		t.Skip(err)
	}
	written := write(t, c, ours)
	if behind, _ := os.ReadFile(target); string(behind) != written {
		t.Errorf("the link's target holds %s", behind)
	}
}

func TestPackagedClaudeDesktopHasItsOwnFolder(t *testing.T) {
	local := t.TempDir()
	folder := filepath.Join(local, "Packages", "Claude_abc", "LocalCache", "Roaming", "Claude")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	chosen, err := Choose(map[string]string{"LOCALAPPDATA": local}, []string{"claude-desktop"})
	if err != nil || filepath.Dir(chosen[0].File) != folder {
		t.Errorf("got %+v, %v", chosen, err)
	}
}
