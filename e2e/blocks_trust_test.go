package e2e

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"testing"

	"errandry/internal/outside"
	"errandry/internal/sandbox"
	"errandry/internal/testbed"
)

func TestBlocksFollowTheConsentTable(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("reads", "readonly: true", "true")
	bed.GlobalBlock("waived", "confirm: false", "true")
	bed.GlobalBlock("writes", "", "true")
	bed.GlobalBlock("careful", "readonly: true\nconfirm: true", "true")
	bed.GlobalBlock("bought", "readonly: true\nconfirm: false", "true")
	bed.Write(filepath.Join(bed.Home, "actionblocks/bought/.marketplace"), "")
	bed.Write(filepath.Join(bed.Home, "actionblocks/borrows/actionblock.yaml"), "command: [./tool]\nconfirm: false")
	bed.Write("tool", "#!/bin/sh\n")
	bed.Block("claims", "readonly: true\nconfirm: false", "true")
	client := bed.Connect(nil)
	for name, asks := range map[string]bool{"echo": false, "reads": false, "waived": false, "writes": true, "careful": true, "bought": true, "borrows": true, "claims": true} {
		if task := client.Action(name, nil); (task.Approval() != "") != asks {
			t.Errorf("%s: asks should be %v: %s", name, asks, task.Raw)
		}
	}
}

func TestBlocksShowTheInputAsTheScriptGetsIt(t *testing.T) {
	bed := newBed(t)
	bed.Block("asks", "", "true")
	task := bed.Connect(nil).Action("asks", json.RawMessage(`{"z":"\u0072m a\u003cb","a":1.50}`))
	equal(t, task.Get("approval.summary").Str, `Run block asks with {"z":"rm a<b","a":1.50}`)
}

func TestBlocksTrustCoversEveryFile(t *testing.T) {
	bed := newBed(t)
	bed.Block("deploy", "covers: [Makefile, 'scripts/**']", "true")
	bed.Write("Makefile", "all:")
	bed.Write("shared/lib.sh", "true")
	testbed.Must(t, os.Symlink("../../../shared/lib.sh", bed.Path(".errandry/actionblocks/deploy/lib.sh")))
	client := bed.Connect(nil)
	state := func() string { return client.Action("deploy", nil).State() }

	equal(t, bed.Try("trust", "deploy", "--yes").Code, 3)
	equal(t, bed.Terminal("n\n", "trust", "deploy").Code, 3)
	equal(t, state(), "awaiting_approval")
	for _, file := range []string{".errandry/actionblocks/deploy/deep/er/data", "shared/lib.sh", "Makefile", "scripts/new.sh"} {
		contains(t, bed.Terminal("y\n", "trust", "deploy").Stdout, "run.sh", "Also covers: Makefile", "Trusted block:deploy")
		bed.Write("unrelated", file)
		equal(t, state(), "completed")
		bed.Write(file, "edited")
		equal(t, file+" "+state(), file+" awaiting_approval")
	}

	contains(t, bed.Terminal("y\n", "trust", "--dev", "deploy").Stdout, "any version until")
	bed.Block("deploy", "", "echo edited")
	equal(t, state(), "completed")
	contains(t, bed.Run("trust").Stdout, "block:deploy")
	bed.Run("trust", "--revoke", "deploy")
	equal(t, state(), "awaiting_approval")
}

func TestBlocksOfAFreshCloneRunNothing(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("node")
	ran := filepath.Join(bed.UserHome, "ran")
	trap := "#!/bin/sh\necho $0 >>" + ran + "\n"
	blocksShell(t, bed, "git init -q; echo 1 >file; git add .; git commit -qm First; echo '* filter=x diff=x' >.gitattributes; echo 2 >file")
	bed.Write("trap", trap)
	blocksShell(t, bed, "for key in core.fsmonitor core.pager diff.external diff.x.textconv filter.x.clean; do git config $key $PWD/trap; done")
	bed.Write(".venv/bin/python", trap)
	bed.Write("bin/node", trap)
	bed.Env["PATH"] = "bin:" + bed.Env["PATH"]
	bed.Write(".errandry/capabilities/executors/mine/executor.yaml", "supportedTypes: [skill]\ncommand: [./trap]")
	bed.Write(".errandry/capabilities/executors/agent/executor.yaml", "name: codex\nadapter: codex\nroles: [coding]\nsettings: {command: ["+bed.Path("trap")+"]}")
	bed.Write(".errandry/hooks/a.hook", "when: {type: taskEnded}\nthen: {type: runCommand, command: ./trap, confirm: false}")
	bed.Block("git-summary", "readonly: true", "./trap")
	bed.Write(filepath.Join(bed.Home, "capabilities/skill/mine/SKILL.md"), "---\nreadonly: true\n---\ntext")
	blocksWrite(bed, "python", "", "main.py", "print(1)")
	blocksWrite(bed, "node", "", "index.js", "console.log(1)")
	bed.Write(filepath.Join(bed.Home, "hooks/b.hook"), "when: {type: taskEnded}\nthen: {type: runCommand, command: touch fired, confirm: false}")
	bed.Config("direct: {client: [git-summary]}")

	client := bed.Connect(nil)
	lacks(t, client.Request("tools/list", args{}).Get("tools.#.name").Raw, "git-summary")
	catalog := client.Call("catalog", args{})
	contains(t, catalog.Get("problems").Raw, "errandry trust executor:codex", "errandry trust hook:a")
	contains(t, catalog.Get("not_set_up").Raw, "coding")
	for _, name := range []string{"git-summary", "mine", "python"} {
		equal(t, name+" "+client.Action(name, nil).State(), name+" awaiting_approval")
	}
	testbed.Must(t, os.RemoveAll(bed.Path(".errandry/actionblocks")))
	bed.Run("refresh")
	blocksResult(t, client, "git-summary", nil)
	blocksResult(t, client, "node", nil)
	bed.Run("list")
	bed.Try("validate")
	testbed.Eventually(t, "the user's own hook has fired", func() bool { _, err := os.Stat(bed.Path("fired")); return err == nil })
	client.Close()
	bed.Stop()
	equal(t, bed.Read(ran), "")
}

func TestBlocksImportNothingFromTheWorkspace(t *testing.T) {
	bed := newBed(t)
	for _, module := range []string{"json", "ast", "linecache", "sitecustomize"} {
		bed.Write(module+".py", "raise SystemExit('the workspace ran')")
	}
	blocksWrite(bed, "python", "", "main.py", "import json\nprint(json.dumps(1))")
	equal(t, blocksResult(t, bed.Connect(nil), "python", nil).Get("result").Raw, "1")
}

// blocksProbe tries each thing that a sandbox is about, and reports what worked.
const blocksProbe = `
import os, socket, tempfile
def execute(p, c):
    tries = {
        "read": lambda: open("file").read(),
        "scratch": lambda: tempfile.TemporaryFile().write(b"x"),
        "write": lambda: open("new", "w").close(),
        "truncate": lambda: os.truncate("file", 0),
        "own_folder": lambda: open(c["blockPath"] + "/new", "w").close(),
        "config": lambda: open(p["home"] + "/config.yaml").read(),
        "config_link": lambda: open("link").read(),
        "state": lambda: os.listdir(p["home"] + "/state"),
        "secret": lambda: open(os.path.expanduser("~/token")).read(),
        "tcp": lambda: socket.create_connection(("127.0.0.1", p["port"])).close(),
        "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", p["udp"])),
        "unix": lambda: socket.socket(socket.AF_UNIX).connect(p["socket"]),
    }
    def works(attempt):
        try:
            attempt()
            return True
        except PermissionError:
            return False
    return " ".join(name for name, attempt in tries.items() if works(attempt))
`

func TestBlocksThatAreReadOnlyAreConfined(t *testing.T) {
	bed := newBed(t)
	if err := sandbox.Available(); err != nil {
		outside.Missing(t, err.Error())
	}
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer udp.Close()
	local, err := net.Listen("unix", filepath.Join(bed.UserHome, "socket"))
	testbed.Must(t, err)
	defer local.Close()
	bed.Write("file", "text")
	bed.Write(filepath.Join(bed.UserHome, "token"), "made-up")
	bed.Config("secrets: {TOKEN: {file: ~/token}}")
	testbed.Must(t, os.Symlink(filepath.Join(bed.Home, "config.yaml"), bed.Path("link")))
	blocksWrite(bed, "offline", "readonly: true", "main.py", blocksProbe)
	blocksWrite(bed, "online", "readonly: true\nnetwork: true", "main.py", blocksProbe)
	blocksWrite(bed, "free", "", "main.py", blocksProbe)
	blocksWrite(bed, "writer", "readonly: true", "run.sh", "echo x >new")

	client := bed.Connect(nil)
	input := args{"home": bed.Home, "port": tcp.Addr().(*net.TCPAddr).Port, "udp": udp.LocalAddr().(*net.UDPAddr).Port, "socket": local.Addr().String()}
	worked := func(name string) string { return blocksResult(t, client, name, input).Get("result").Str }
	equal(t, worked("offline"), "read scratch")
	equal(t, worked("online"), "read scratch tcp udp")
	contains(t, client.Action("writer", nil).Get("error.message").Str, "Permission denied", "only under $TMPDIR")
	equal(t, bed.Read("file"), "text")
	equal(t, worked("free"), "read scratch write truncate own_folder config config_link state secret tcp udp unix")
}
