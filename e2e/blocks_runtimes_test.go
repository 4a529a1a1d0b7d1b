package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

// blocksWrite writes a global block that runs unasked, whose entry point is the file.
func blocksWrite(bed *testbed.Bed, name, manifest, file, source string) string {
	dir := filepath.Join(bed.Home, "actionblocks", name)
	bed.Write(filepath.Join(dir, file), source)
	bed.Write(filepath.Join(dir, "actionblock.yaml"), "confirm: false\nentryPoint: "+file+"\n"+manifest)
	return dir
}

// blocksResult runs an action that must complete, approving it if it asks.
func blocksResult(t *testing.T, client *testbed.Client, name string, input any) testbed.Reply {
	t.Helper()
	task := client.Action(name, input)
	if task.Approval() != "" {
		task = client.Settle(client.Confirm(task, true))
	}
	if task.State() != "completed" {
		t.Fatalf("%s did not complete: %s", name, task.Raw)
	}
	return task
}

func TestBlocksRunInEveryStyle(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("node")
	styles := map[string]string{
		"function.js": `console.log("chat"); module.exports = async (p) => ({n: p.n + 1}); setInterval(() => {}, 1e3)`,
		"execute.js":  `exports.execute = (p) => { console.log("chat"); return {n: p.n + 1} }; if (require.main === module) throw "ran twice"`,
		"default.mjs": `import "node:fs"; await 0; export default (p) => { console.log("chat"); return {n: p.n + 1} }`,
		"named.js":    "import {execSync} from 'node:child_process'\nexport function execute(p) { execSync('echo chat', {stdio: 'inherit'}); return {n: p.n + 1} }",
		"stdin.js":    `if (require.main === module) { console.error("chat"); console.log(JSON.stringify({n: JSON.parse(require("fs").readFileSync(0)).params.n + 1})) }`,
		"stream.mjs":  `let s = ""; for await (const c of process.stdin) s += c; console.error("chat"); console.log(JSON.stringify({n: JSON.parse(s).params.n + 1}))`,
		"function.py": "print('chat')\ndef execute(params, context):\n    return {'n': params['n'] + 1}\nif __name__ == '__main__':\n    raise SystemExit('ran twice')\n",
		"async.py":    "\ufeffasync def execute(params):\r\n    print('chat')\r\n    return {'n': params['n'] + 1}\r\n",
		"stdin.py":    "import json, sys\nif __name__ == '__main__':\n    print('chat', file=sys.stderr)\n    print(json.dumps({'n': json.load(sys.stdin)['params']['n'] + 1}))\n",
		"plain.sh":    `read -r doc; echo chat >&2; case $doc in *'"n":41'*) echo '{"n":42}'; esac`,
		"program":     "#!/usr/bin/env perl\n<STDIN> =~ /\"n\":(\\d+)/; warn 'chat'; print '{\"n\":', $1 + 1, '}';",
	}
	for file, source := range styles {
		blocksWrite(bed, file, "readonly: true\noutputs: {n: integer}", file, source)
	}
	client := bed.Connect(nil)
	for file := range styles {
		task := blocksResult(t, client, file, args{"n": 41})
		equal(t, file+" "+task.Get("result").Raw, file+` {"n":42}`)
		contains(t, client.Output(task, "log"), "chat")
	}
}

func TestBlocksGetTheWholeContext(t *testing.T) {
	bed := newBed(t)
	dir := blocksWrite(bed, "mirror", "inputs:\n- {name: depth, type: integer, default: 3}\n- {name: how, type: object, default: {}, properties: {mode: {type: string, default: 1.10}}}", "run.sh", "cat")
	client := bed.Connect(nil)
	task := client.Settle(client.Call("dispatch", args{"controller": "actions", "action": "mirror", "thread_id": "t-1", "messages": []args{{"role": "user", "content": "é $(x)"}}}))
	equal(t, task.Get("result.params").Raw, `{"depth":3,"how":{"mode":"1.10"}}`)
	for path, want := range map[string]string{
		"threadId": "t-1", "parentAgentId": "testbed", "executionId": task.ID(),
		"messages.0.content": "é $(x)", "projectPath": bed.Workspace, "blockPath": dir,
	} {
		equal(t, task.Get("result.context."+path).Str, want)
	}
	second := blocksResult(t, client, "mirror", nil).Get("result.context")
	equal(t, second.Get("threadId").Str, task.Get("result.context.parentAgentInstanceId").Str)
	equal(t, second.Get("messages").Raw, "[]")
}

func TestBlocksFailClearly(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("node")
	blocksWrite(bed, "typed", "inputs:\n- name: files\n  type: string[]\n  required: true", "run.sh", "touch ran")
	blocksWrite(bed, "deaf", "", "run.sh", "echo done")
	failures := map[string][4]string{
		"exit":        {"run.sh", "echo no disk >&2; exit 3", "script_failed", "exit status 3: no disk"},
		"throws":      {"a.js", "module.exports = () => { throw new Error('no disk') }", "script_failed", "Error: no disk"},
		"raises":      {"a.py", "def execute(p, c):\n    raise OSError('no disk')", "script_failed", "OSError: no disk"},
		"quits":       {"a.js", "module.exports = () => process.exit(0)", "script_failed", "before its function returned"},
		"reports":     {"run.sh", `echo '{"success":false,"error":"no disk"}'`, "script_failed", "no disk"},
		"output":      {"run.sh", `echo '{"n":"one"}'`, "invalid_output", "n: got string"},
		"flood":       {"run.sh", "yes", "too_large", "16 MiB"},
		"interpreter": {"a.x", "#!/usr/bin/env no-such-language\n", "not_installed", "no-such-language was not found"},
	}
	for name, f := range failures {
		blocksWrite(bed, name, "outputs: {n: integer}", f[0], f[1])
	}
	blocksWrite(bed, "escape", "", "../deaf/run.sh", "echo done")
	blocksWrite(bed, "crlf", "", "run.sh", "#!/bin/sh\r\necho\r\n")
	client := bed.Connect(nil)
	for name, f := range failures {
		task := client.Action(name, nil)
		equal(t, name+" "+task.State()+" "+task.Code(), name+" failed "+f[2])
		contains(t, task.Get("error.message").Str, f[3])
	}
	for _, refusal := range []struct {
		action string
		input  args
		says   string
	}{
		{"typed", args{}, "missing property 'files'"},
		{"typed", args{"files": []int{1}}, "files.0: got number, want string"},
		{"typed", args{"files": []string{}, "fils": 1}, "'fils' not allowed"},
		{"typd", nil, `did you mean "typed"`},
		{"escape", nil, "outside the manifest's folder"},
		{"crlf", nil, "Windows line endings"},
	} {
		reply := client.Try("dispatch", args{"controller": "actions", "action": refusal.action, "input": refusal.input})
		contains(t, reply.Get("error.message").Str, refusal.says)
	}
	equal(t, bed.Exec(bed.Program("test", "-e", "ran")).Code, 1)
	equal(t, blocksResult(t, client, "deaf", args{"unread": strings.Repeat("x", 1<<20)}).Get("result").Str, "done\n")
}

func TestBlocksShareNoStateThroughSpares(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("node")
	source := `module.exports = () => ({%s: globalThis.runs = (globalThis.runs ?? 0) + 1, pid: process.pid})`
	dir := blocksWrite(bed, "count", "", "index.js", fmt.Sprintf(source, "first"))
	client := bed.Connect(nil)
	equal(t, blocksResult(t, client, "count", nil).Get("result.first").Int(), 1)

	spare := 0
	testbed.Eventually(t, "a spare waits", func() bool {
		for _, p := range bed.Processes() {
			if program, rest, _ := strings.Cut(p.Command, " "); filepath.Base(program) == "node" && strings.HasPrefix(rest, "-e") {
				spare = p.PID
			}
		}
		return spare != 0
	})
	bed.Write(filepath.Join(dir, "index.js"), fmt.Sprintf(source, "second"))
	equal(t, blocksResult(t, client, "count", nil).Get("result").Raw, fmt.Sprintf(`{"second":1,"pid":%d}`, spare))
}

func TestBlocksFollowAWorkspaceThatIsReplaced(t *testing.T) {
	bed := newBed(t)
	blocksWrite(bed, "read", "", "main.py", "print(open('file').read(), end='')")
	client := bed.Connect(nil)
	bed.Write("file", "old")
	equal(t, blocksResult(t, client, "read", nil).Get("result").Str, "old")
	testbed.Eventually(t, "a spare waits", func() bool { return bed.Running("python3") > 0 })
	testbed.Must(t, os.Rename(bed.Workspace, bed.Workspace+".old"))
	bed.Write("file", "new")
	equal(t, blocksResult(t, client, "read", nil).Get("result").Str, "new")
}

func TestBlocksRunInParallelUnlessExclusive(t *testing.T) {
	bed := newBed(t)
	blocksWrite(bed, "meet", "", "run.sh", `touch here.$$; until [ "$(ls here.* | wc -l)" -ge 4 ]; do sleep 0.02; done`)
	blocksWrite(bed, "alone", "exclusive: true", "run.sh", "mkdir lock && sleep 0.05 && rmdir lock")
	client := bed.Connect(nil)
	var runs sync.WaitGroup
	states := make([]string, 8)
	for i := range states {
		runs.Go(func() { states[i] = client.Action([]string{"meet", "alone"}[i%2], args{"i": i}).State() })
	}
	runs.Wait()
	equal(t, strings.Join(states, ""), strings.Repeat("completed", 8))
}

func TestBlocksChooseTheirPython(t *testing.T) {
	bed := newBed(t)
	const prefix = "import sys\ndef execute(p, c):\n    return sys.prefix\n"
	venv := func(dir string) string {
		equal(t, bed.Exec(bed.Program("/usr/bin/python3", "-m", "venv", "--without-pip", dir)).Code, 0)
		return dir
	}
	own := venv(filepath.Join(blocksWrite(bed, "own", "", "main.py", prefix), ".venv"))
	blocksWrite(bed, "borrower", "readonly: true", "main.py", prefix)
	workspace := venv(bed.Path(".venv"))
	client := bed.Connect(testbed.Choose("always"))
	equal(t, client.Action("own", nil).Get("result").Str, own)

	equal(t, client.Action("borrower", args{"n": 1}).State(), "awaiting_approval")
	equal(t, blocksResult(t, client, "borrower", nil).Get("result").Str, workspace)
	equal(t, client.Action("borrower", nil).State(), "completed")
	packages, _ := filepath.Glob(bed.Path(".venv/lib/*/site-packages"))
	bed.Write(filepath.Join(packages[0], "startup.pth"), "import os")
	equal(t, client.Action("borrower", nil).State(), "awaiting_approval")
}

func TestBlocksInstallInlineDependencies(t *testing.T) {
	bed := newBed(t)
	bed.Env["PATH"] += ":" + filepath.Dir(outside.Program(t, "uv"))
	bed.Write("wheel/greeting.py", "WORD = 'hello'\n")
	bed.Write("wheel/greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
	bed.Write("wheel/greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	bed.Write("wheel/greeting-1.0.dist-info/RECORD", "")
	equal(t, bed.Exec(bed.Program("/bin/sh", "-c", "cd wheel && python3 -m zipfile -c ../greeting-1.0-py3-none-any.whl *")).Code, 0)
	bed.Env["UV_FIND_LINKS"], bed.Env["UV_OFFLINE"] = bed.Workspace, "1"
	blocksWrite(bed, "inline", "readonly: true", "main.py", "# /// script\n# dependencies = ['greeting']\n# ///\nimport greeting\ndef execute(p, c):\n    return greeting.WORD\n")
	equal(t, blocksResult(t, bed.Connect(nil), "inline", nil).Get("result").Str, "hello")
}

func TestBlocksGetOnlyTheSecretsThatTheyName(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("node")
	bed.Env["OTHER_TOKEN"], bed.Env["STAGE"], bed.Env["API_KEY"] = "made-up-other", "staging", "made-up-key"
	bed.Write(filepath.Join(bed.UserHome, "token"), "made-up-file\r\n")
	bed.Config("secrets:\n  FROM_FILE: {file: ~/token}\n  FROM_COMMAND: {command: [echo, made-up-command]}\n  BROKEN: {command: [\"false\"]}")
	const names = "env: [FROM_FILE, FROM_COMMAND, STAGE, API_KEY]"
	blocksWrite(bed, "shell", names, "run.sh", `env >&2; echo "$FROM_FILE $FROM_COMMAND" >got; env`)
	blocksWrite(bed, "node", names, "index.js", `module.exports = () => { console.log(process.env); return JSON.stringify(process.env) }`)
	blocksWrite(bed, "nameless", "", "index.js", `module.exports = () => Object.keys(process.env)`)
	blocksWrite(bed, "broken", "env: BROKEN", "run.sh", "true")
	client := bed.Connect(nil)
	for _, name := range []string{"shell", "node"} {
		task := blocksResult(t, client, name, nil)
		for _, text := range []string{task.Raw, client.Output(task, "log")} {
			contains(t, text, "FROM_COMMAND", "staging", "[redacted]")
			lacks(t, text, "made-up", "OTHER_TOKEN")
		}
	}
	equal(t, bed.Read("got"), "made-up-file made-up-command\n")
	lacks(t, blocksResult(t, client, "nameless", nil).Raw, "FROM_", "STAGE", "API_KEY")
	contains(t, client.Action("broken", nil).Get("error.message").Str, "the secret BROKEN cannot be read")
}

func TestBlocksGitSummary(t *testing.T) {
	bed := newBed(t)
	client := bed.Connect(nil)
	contains(t, client.Action("git-summary", nil).Get("error.message").Str, "not a git repository")
	blocksShell(t, bed, "git init -qb trunk")
	equal(t, blocksResult(t, client, "git-summary", nil).Get("result").Raw, `{"branch":"trunk","changed":0,"changes":[],"commits":[]}`)
	blocksShell(t, bed, "echo 1 >'a b'; echo 1 >gone; git add .; git commit -qm First; echo 2 >'a b'; git rm -q gone; echo >é")
	summary := blocksResult(t, client, "git-summary", args{"commits": 1}).Get("result")
	equal(t, summary.Get("changes").Raw, `[{"path":"a b","status":"modified"},{"path":"gone","status":"deleted","staged":true},{"path":"é","status":"untracked"}]`)
	equal(t, summary.Get("commits.#.subject").Raw, `["First"]`)
}

// blocksShell runs a line in the workspace, as a person with a git identity.
func blocksShell(t *testing.T, bed *testbed.Bed, line string) {
	t.Helper()
	bed.Write(filepath.Join(bed.UserHome, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
	if outcome := bed.Exec(bed.Program("/bin/sh", "-ec", line)); outcome.Code != 0 {
		t.Fatalf("%s: %s", line, outcome.Stderr)
	}
}
