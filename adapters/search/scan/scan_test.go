package scan

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"errandry/internal/outside"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func search(t *testing.T, root, query string) Result {
	t.Helper()
	result, err := Search(t.Context(), Request{Root: root, Query: query, Limit: 100})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func expect(t *testing.T, root, query string, want ...string) {
	t.Helper()
	var got []string
	for _, match := range search(t, root, query).Matches {
		got = append(got, fmt.Sprintf("%s:%d", match.Path, match.Line))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%q (-want +got):\n%s", query, diff)
	}
}

func TestNeedleAgreesWithAPlainSearch(t *testing.T) {
	letters := rapid.SampledFrom([]rune("aAbB@`{[ \n\x00яЯрРσςΣ語"))
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(rapid.StringOfN(letters, 0, 300, -1).Draw(t, "text"))
		word := rapid.StringOfN(letters, 1, 3, -1).Draw(t, "word")
		n := newNeedle(word)
		for from, want := len(text), -1; from >= 0; from-- {
			if end := from + len(word); end <= len(text) && bytes.EqualFold(text[from:end], []byte(word)) {
				want = from
			}
			if got := n.index(text, from); got != want {
				t.Fatalf("from %d: found it at %d, not %d", from, got, want)
			}
		}
	})
}

func TestRanking(t *testing.T) {
	root := tree(t, map[string]string{
		"phrase.txt":    "intro\nthe retry budget is small\n",
		"reversed.txt":  "a budget for each retry\n",
		"apart.txt":     "retry\n\n\nbudget\n",
		"one-word.txt":  "retry retry retry\n",
		"a/use.go":      "x := Parse(y)\n",
		"b/define.go":   "// see below\nfunc Parse(s string) {}\n",
		"c/partly.go":   "reparsed := true\n",
		"docs/setup.md": "Nothing else.\n",
	})
	expect(t, root, "RETRY budget", "phrase.txt:2", "reversed.txt:1", "apart.txt:4")
	expect(t, root, "Parse", "b/define.go:2", "a/use.go:1", "c/partly.go:1")
	expect(t, root, "setup.md", "docs/setup.md:1")
	expect(t, root, "retry absent")
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	root := tree(t, map[string]string{
		"ru.txt":     "один\nПРИВЕТ, Мир\n",
		"ja.txt":     "これは検索のテストです\n",
		"nfd.txt":    "un cafe\u0301 noir\n",
		"crlf.txt":   "\xef\xbb\xbfone\r\ntwo walrus\r\n",
		"utf16.txt":  "\xff\xfea\x00\n\x00y\x00a\x00k\x00",
		"binary.dat": "walrus\x00",
		"long.js":    strings.Repeat("é", 100_000) + " heron " + strings.Repeat("é", 100_000),
	})
	expect(t, root, "мир привет", "ru.txt:2")
	expect(t, root, "検索", "ja.txt:1")
	expect(t, root, "CAFÉ", "nfd.txt:1")
	expect(t, root, "walrus", "crlf.txt:2")
	expect(t, root, "yak", "utf16.txt:2")
	if text := search(t, root, "heron").Matches[0].Text; len(text) > excerpt+3 || !strings.Contains(text, "é heron é") {
		t.Errorf("the excerpt of a long line is %q", text)
	}
}

func TestSecretsAndLinksAreNeverRead(t *testing.T) {
	elsewhere := tree(t, map[string]string{"private.txt": "hunter2"})
	root := tree(t, map[string]string{
		".gitignore": "!.env\n", "open.txt": "hunter2", ".mcp.json.errandry-20270102-181500123.bak": "hunter2",
		".env": "hunter2", "app/.ENV.production": "hunter2", "prod.env": "hunter2", "tls/server.key": "hunter2",
		".ssh/config": "hunter2", ".git/config": "hunter2", "deploy": "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2",
	})
	for link, target := range map[string]string{"dir": elsewhere, "file.txt": filepath.Join(elsewhere, "private.txt"), "alias.txt": ".env", "loop": "."} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	expect(t, root, "hunter2", "open.txt:1")
}

func TestIgnoreFilesMeanWhatTheyMeanToGit(t *testing.T) {
	git := outside.Program(t, "git")
	files := map[string]string{
		".gitignore":     "\xef\xbb\xbf*.log\r\n!keep.log\r\n/top.txt\r\nbuild/\r\n# a.txt\r\ndocs/**\r\n!docs/index.md\r\n**/gen/*.go\r\n\\#hash\r\nspace.txt  \r\n{a,b}.txt\r\nv[0-9].txt\r\n[\r\n",
		"sub/.gitignore": "!sub.log\n/only-here\ndeep/x?.txt\n",
	}
	for _, name := range strings.Fields(`a.log keep.log sub/b.log sub/sub.log top.txt sub/top.txt build/out sub/build/out file/build a.txt {a,b}.txt
		docs/a.md docs/index.md docs/x/index.md gen/a.go sub/gen/b.go sub/gen/c/d.go #hash space.txt v1.txt vx.txt only-here sub/only-here
		sub/x/only-here sub/deep/x1.txt sub/deep/x12.txt excluded .hidden/file`) {
		files[name] = "marker"
	}
	root := tree(t, files)
	run := func(dir string, args ...string) string {
		cmd := exec.Command(git, args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	run(root, "init", "-q")
	if err := os.WriteFile(filepath.Join(root, ".git", "info", "exclude"), []byte("excluded\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{root, filepath.Join(root, "sub")} {
		want := strings.Fields(run(dir, "ls-files", "--others", "--exclude-standard", "--exclude=.gitignore"))
		var got []string
		for _, match := range search(t, dir, "marker").Matches {
			got = append(got, match.Path)
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("in %s (-git +scan):\n%s", dir, diff)
		}
	}
}

func TestWhatIsTooLargeIsNamed(t *testing.T) {
	deep := strings.Repeat("d/", MaxDepth+1)
	root := tree(t, map[string]string{"huge.txt": strings.Repeat("x", MaxFileSize+1), deep + "f": "x"})
	if diff := cmp.Diff([]string{strings.TrimSuffix(deep, "/"), "huge.txt"}, search(t, root, "x").Skipped); diff != "" {
		t.Error(diff)
	}
}

func TestACancelledScanSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Search(ctx, Request{Root: t.TempDir(), Query: "x", Limit: 1}); err == nil {
		t.Error("a partial result passed for a whole one")
	}
}
