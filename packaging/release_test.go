//go:build release

// Package packaging tests what a release ships. It builds from a clone of the last
// commit, so it runs only when asked: go test -tags release ./packaging
package packaging

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

const tag = "v9.8.7"

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOBIN="+filepath.Join(dir, "bin"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// clone checks out the committed tree somewhere else.
func clone(t *testing.T) string {
	dir := t.TempDir()
	run(t, dir, "git", "clone", "-q", "file://"+filepath.Clean(testbed.Root()), ".")
	return dir
}

// mainJob has a person approve one task, and cancels another.
func mainJob(t *testing.T, binary string) {
	bed := testbed.New(t)
	bed.Binary = binary
	bed.Block("deploy", "", "echo deployed")
	bed.GlobalBlock("slow", "confirm: false", "sleep 600")
	client := bed.Connect(testbed.Choose("approve"))
	task := client.Expect(client.Confirm(client.Action("deploy", nil), true), "completed")
	if !strings.Contains(task.Get("result").Raw, "deployed") {
		t.Errorf("the task ended as %s", task.Raw)
	}
	task = client.Expect(client.Call("dispatch", testbed.Args{"controller": "actions", "action": "slow", "wait_seconds": 0}), "running")
	client.Expect(client.Call("cancel", testbed.Args{"task_id": task.ID()}), "cancelled")
}

func TestGoInstall(t *testing.T) {
	dir, binary := clone(t), filepath.Join(t.TempDir(), "errandry")
	run(t, dir, "go", "install", "./cmd/errandry")
	testbed.Must(t, os.Rename(filepath.Join(dir, "bin", "errandry"), binary))
	testbed.Must(t, os.RemoveAll(dir))
	mainJob(t, binary)
}

// TestRelease builds this machine's target, or every one under ERRANDRY_ALL_TARGETS=1.
func TestRelease(t *testing.T) {
	dir, target, config := clone(t), "linux_"+runtime.GOARCH, filepath.Join(t.TempDir(), "goreleaser.yaml")
	settings, err := os.ReadFile(filepath.Join(dir, ".goreleaser.yaml"))
	testbed.Must(t, err)
	if os.Getenv("ERRANDRY_ALL_TARGETS") == "" {
		settings = regexp.MustCompile(`targets: .*`).ReplaceAll(settings, []byte("targets: ["+target+"]"))
		settings = bytes.Replace(settings, []byte("-trimpath"), nil, 1) // with it, every library is compiled again
	}
	testbed.Must(t, os.WriteFile(config, settings, 0o600))
	run(t, dir, "git", "tag", tag)
	run(t, dir, outside.Program(t, "goreleaser"), "release", "--snapshot", "--timeout", "1h", "--config", config)
	t.Log(run(t, dir, "cat", "dist/release/checksums.txt"))

	built := func(t *testing.T, extension string) string {
		found, _ := filepath.Glob(filepath.Join(dir, "dist", "release", "*_"+target+extension))
		if len(found) != 1 {
			t.Fatalf("the %s files are %v", extension, found)
		}
		return found[0]
	}
	built(t, ".rpm")
	t.Run("archive", func(t *testing.T) {
		into := t.TempDir()
		run(t, into, "tar", "xzf", built(t, ".tar.gz"))
		run(t, into, "ls", "LICENSE", "docs/install.md", "service/errandry.plist", "service/errandry.service")
		if version := run(t, into, "./errandry", "version"); !strings.Contains(version, tag[1:]) {
			t.Errorf("it calls itself %s", version)
		}
		mainJob(t, filepath.Join(into, "errandry"))
	})
	t.Run("deb", func(t *testing.T) {
		into := t.TempDir()
		run(t, into, outside.Program(t, "dpkg-deb"), "--extract", built(t, ".deb"), ".")
		run(t, into, "ls", "usr/lib/systemd/user/errandry.service")
		mainJob(t, filepath.Join(into, "usr", "bin", "errandry"))
	})
	t.Run("bundle", func(t *testing.T) {
		into := t.TempDir()
		run(t, into, outside.Program(t, "unzip"), "-q", built(t, ".mcpb"))
		command := gjson.Get(run(t, into, "cat", "manifest.json"), "server.mcp_config.command").Str
		mainJob(t, strings.Replace(command, "${__dirname}", into, 1))
	})
}
