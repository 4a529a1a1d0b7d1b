package install

import (
	"os"
	"testing"
)

// A file is left as it is, or gets an entry that reads back and can be removed.
func FuzzWrite(f *testing.F) {
	f.Add(false, "// a\n{\"mcpServers\": {\"errandry\": {\"env\": 1}, /* b */ \"a\": {},},}")
	f.Add(true, "a = '''\n[x]'''\n[mcp_servers.errandry]\nenv_vars = [{name = 'A'}]\n[[b]]\n")
	f.Fuzz(func(t *testing.T, toml bool, content string) {
		c := clientWith(t, map[bool]string{false: "cursor", true: "codex"}[toml], content)
		if _, err := c.Write(&Entry{Command: "errandry", Pass: []string{"A"}}); err != nil {
			if after, _ := os.ReadFile(c.File); string(after) != content {
				t.Fatalf("a refusal left %q", after)
			}
			return
		}
		if entry, err := c.Entry(); entry == nil || entry.Command != "errandry" {
			t.Fatalf("got %+v, %v", entry, err)
		}
		if _, err := c.Write(nil); err != nil {
			t.Error(err)
		}
	})
}
