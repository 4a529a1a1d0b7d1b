package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"errandry/internal/testbed"
)

func TestTenClientsAtOnceShareOneDaemon(t *testing.T) {
	bed := newBed(t)
	var clients sync.WaitGroup
	for range 10 {
		clients.Go(func() { bed.Connect(nil).Action("echo", nil) })
	}
	clients.Wait()
	equal(t, bed.Running("errandry serve"), 1)
	equal(t, strings.Count(bed.Read(bed.Home+"/daemon.log"), `"started"`), 1)
	equal(t, bed.Run("tasks", "--json").Get("tasks.#").Int(), 10)
}

func TestALongAndNonASCIIHome(t *testing.T) {
	bed := newBed(t)
	bed.Home = filepath.Join(bed.UserHome, strings.Repeat("très long 目录 #?%/", 12))
	bed.GlobalBlock("greet", "readonly: true", "echo hello")
	equal(t, bed.Connect(nil).Action("greet", nil).State(), "completed")
	info, err := os.Stat(filepath.Join(bed.Home, "daemon.sock"))
	testbed.Must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
}

func TestStopStaysStoppedUntilTheNextCall(t *testing.T) {
	bed := newBed(t)
	client := bed.Connect(nil)
	task := client.Action("echo", nil)
	bed.Run("stop")
	testbed.Eventually(t, "the daemon exits", func() bool { return bed.Running("errandry serve") == 0 })
	bed.Run("stop")
	equal(t, strings.Count(bed.Read(bed.Home+"/daemon.log"), `"started"`), 1)
	equal(t, client.Status(task).State(), "completed")
}

func TestACallThatMeetsAStoppingDaemonGoesToTheNext(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("slow", "confirm: false", `trap 'touch stopping' TERM; touch ready; while :; do sleep 0.05; done`)
	client := bed.Connect(nil)
	launch(client, "slow", nil)
	exists := func(name string) func() bool {
		return func() bool { _, err := os.Stat(bed.Path(name)); return err == nil }
	}
	testbed.Eventually(t, "the script runs", exists("ready"))
	stop := bed.Command("stop")
	testbed.Must(t, stop.Start())
	testbed.Eventually(t, "the daemon is stopping", exists("stopping"))
	equal(t, client.Action("echo", nil).State(), "completed")
	testbed.Must(t, stop.Wait())
}

func TestANewerBinaryTakesOverWhenNoTaskRuns(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	client := bed.Connect(nil)
	task := client.Expect(launch(client, "gate", nil), "running")
	old := bed.DaemonPID()

	newer := filepath.Join(bed.UserHome, "newer")
	equal(t, bed.Exec(bed.Program("cp", bed.Binary, newer)).Code, 0)
	equal(t, int(bed.Exec(bed.Program(newer, "info", "--json")).Get("daemon.pid").Int()), old)
	bed.Write("open", "")
	client.Expect(task, "completed")
	testbed.Eventually(t, "the newer binary serves", func() bool { return bed.Running("newer serve") == 1 && bed.Running("errandry serve") == 0 })
	equal(t, client.Action("echo", nil).State(), "completed")
}

func TestServeTakesOverAnIdleDaemonAndNoOther(t *testing.T) {
	bed := newBed(t)
	client := bed.Connect(nil)
	server := bed.Serve()
	equal(t, bed.DaemonPID(), server.Cmd.Process.Pid)
	equal(t, client.Action("echo", nil).State(), "completed")
	contains(t, bed.Try("serve").Stderr, "already running")
}

func TestADaemonThatCannotStartSaysWhy(t *testing.T) {
	bed := newBed(t)
	bed.Write(bed.Home+"/state/errandry.db", strings.Repeat("not a database", 100))
	reply := bed.Connect(nil).Try("dispatch", args{"controller": "actions", "action": "echo"})
	equal(t, reply.Code(), "unavailable")
	contains(t, reply.Get("error.message").Str, "not a database")
	equal(t, bed.Read(bed.Home+"/state/errandry.db"), strings.Repeat("not a database", 100))
}

func TestWorkspaces(t *testing.T) {
	bed := newBed(t)
	bed.Write(".git/HEAD", "")
	bed.Write("deep/er/file", "")
	testbed.Must(t, os.Mkdir(bed.Path("deep/.git"), 0o700)) // as Codex's sandbox leaves one
	bed.GlobalBlock("where", "readonly: true", "pwd")
	from := func(dir string) *testbed.Client {
		cmd := bed.Command("mcp")
		cmd.Dir = dir
		return testbed.Dial(t, cmd, nil)
	}
	where := func(client *testbed.Client, workspace string) string {
		task := client.Call("dispatch", args{"controller": "actions", "action": "where", "workspace": workspace})
		return strings.TrimSpace(client.Settle(task).Get("result").Str)
	}
	equal(t, where(from(bed.Path("deep/er")), ""), bed.Workspace)
	private := filepath.Join(bed.Home, "workspaces", "default")
	equal(t, where(from("/"), ""), private)
	desktop := from(bed.UserHome)
	equal(t, where(desktop, ""), private)

	equal(t, where(desktop, "project"), bed.Workspace)
	equal(t, desktop.Try("status", args{"workspace": bed.Workspace}).Code(), "not_found")
	bed.Run("workspace", "add", "inner", "deep")
	equal(t, where(desktop, "inner"), bed.Path("deep"))
	equal(t, bed.Run("workspace", "list", "--json").Get("workspaces.#.name").Raw, `["default","inner","project"]`)
	contains(t, bed.Try("workspace", "add", "inner", "deep/er").Stderr, "already the workspace")
	bed.Run("workspace", "remove", "inner")
	equal(t, desktop.Try("status", args{"workspace": "inner"}).Code(), "not_found")
}
