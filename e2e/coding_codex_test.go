package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

func TestCodingCodexAsAClientCallsDispatch(t *testing.T) {
	b := newCodingBed(t)
	server := fmt.Sprintf("[mcp_servers.errandry]\ncommand = %q\nargs = [\"mcp\"]\nrequired = true\ndefault_tools_approval_mode = \"approve\"\n", b.Binary)
	testbed.Must(t, b.model.ConfigureCodex(b.UserHome, server))
	b.DaemonPID()
	script := b.model.On("run an errand", scripted.CallMCP("errandry", "dispatch", args{
		"controller": "actions", "action": "echo", "input": args{"text": "there and back"}, "wait_seconds": 40,
	}))
	outcome := b.Exec(b.Program(outside.Program(t, "codex"), "exec", "run an errand"))
	if len(script.Requests()) != 2 {
		t.Fatalf("%+v", outcome)
	}
	contains(t, script.Requests()[1].Output, `"state":"completed"`, "there and back")
}

func TestCodingApprovalsShowWhatWillHappen(t *testing.T) {
	b := newCodingBed(t)
	shown := make(chan string, 3)
	b.Client = b.Connect(func(form gjson.Result) any {
		shown <- form.Get("message").Str
		return testbed.Choose("approve")(form)
	})
	outside := filepath.Join(b.UserHome, "outside")
	b.model.On("need more room", scripted.Escalate("touch first", "touch second"), scripted.Patch(outside, "a new line"))
	task := b.start("need more room", nil)
	testbed.Eventually(t, "two approvals are pending", func() bool {
		task = b.Status(task)
		return task.Get("other_approvals.#").Int() == 1
	})
	b.Call("confirm", args{"approval_id": task.Get("other_approvals.0.approval_id").Str, "accept": true, "wait_seconds": 0})
	b.Confirm(task, true)
	contains(t, <-shown+<-shown, "touch first", "touch second", task.Get("worktree").Str)
	b.decide(task, "change "+outside, true)
	contains(t, <-shown, "a new line")
	task = b.ended(task, "completed")
	equal(t, codingChanges(task)+"; "+b.Read(outside), "unapplied: added first, added second; a new line\n")
	equal(t, task.Get("result.tokens").Int(), 360)
}

func TestCodingAnExpiredApprovalLetsTheTurnGoOn(t *testing.T) {
	b := newCodingBed(t)
	config := filepath.Join(b.UserHome, ".codex", "config.toml")
	b.Write(config, strings.Replace(b.Read(config), "[features]\n", "[features]\ndefault_mode_request_user_input = true\n", 1))
	b.Config("approvals: {expires: 1s}")
	option := func(label string) args { return args{"label": label, "description": label} }
	b.connect().model.On("nobody is there", scripted.Escalate("touch late"), scripted.Call("request_user_input", args{
		"questions": []args{{"id": "q", "header": "Colour", "question": "Which colour?", "options": []args{option("red"), option("blue")}}},
	}), scripted.Say("went on"))
	task := b.Expect(b.start("nobody is there", nil), "completed")
	equal(t, task.Get("result.message").Str+"; "+codingChanges(task), "went on; none: ")
	contains(t, task.Get("result.refused").Raw, "touch late", "expired", "Which colour?")
}

func TestCodingCodexsRarerRequestsAreAnswered(t *testing.T) {
	b := newCodingBed(t)
	testbed.Must(t, b.model.ConfigureCodex(b.UserHome, fmt.Sprintf("[mcp_servers.forms]\ncommand = %q\nargs = [%q]\nrequired = true\n",
		outside.Program(t, "node"), outside.Program(t, "mcp-server-everything"))))
	// Only an MCP server sends forms, so this wrapper drops the order to turn one off.
	b.executor(b.Home, "wrapped", "codex", args{"command": []string{"sh", "-c",
		`sed -u 's/"forms":{"enabled":false}//' | codex -c features.request_permissions_tool=true app-server`}})
	b.sh("mkdir ~/more")
	widen := scripted.Call("request_permissions", args{"permissions": args{"file_system": args{"write": []string{b.UserHome + "/more"}}}})
	script := b.connect().model.On("ask for things", scripted.CallMCP("forms", "trigger_elicitation_request", args{}),
		scripted.Call("update_plan", args{"plan": []args{{"step": "get room", "status": "in_progress"}}}),
		widen, scripted.Shell("touch ~/more/refused"), widen, scripted.Shell("touch ~/more/granted"))
	task := b.ended(b.decide(b.decide(b.start("ask for things", nil), b.UserHome+"/more", false), "widen its sandbox", true), "completed")
	equal(t, b.sh("ls ~/more"), "granted")
	contains(t, script.Requests()[1].Output, "declined")
	contains(t, task.Get("result.refused").Raw, "MCP server's form", "widen its sandbox")
	contains(t, b.Output(task, "log"), "plan 1/1 (inProgress): get room")
}

func TestCodingCancelEndsItsOwnCommandsOnly(t *testing.T) {
	b := newCodingBed(t).connect()
	run := func(cue string, step scripted.Step) testbed.Reply {
		b.model.On(cue, step, scripted.Hold(make(chan struct{})))
		return b.start(cue, nil)
	}
	other := run("stay busy", scripted.Shell("sleep 7001"))
	boxed := run("inside the box", scripted.Shell(`setsid sh -c 'trap "" TERM; sleep 7002' & sleep 7003`))
	loose := run("out of the box", scripted.Escalate(`(setsid sh -c 'trap "" TERM; sleep 7004' &); (env -i HOME=$HOME setsid sleep 7005 &); sleep 7006`))
	b.decide(loose, "sleep 7004", true)
	for n := 7001; n <= 7006; n++ {
		b.awaitProcess(fmt.Sprint("sleep ", n))
	}
	for _, task := range []testbed.Reply{boxed, loose} {
		equal(t, b.Call("cancel", args{"task_id": task.ID()}).State(), "cancelled")
	}
	for n := 7002; n <= 7006; n++ {
		equal(t, b.Running(fmt.Sprint("sleep ", n)), 0)
	}
	equal(t, b.Status(other).State(), "running")
	equal(t, b.exactly("sleep 7001"), 1)
}

func TestCodingATurnLeavesNoCommandRunning(t *testing.T) {
	b := newCodingBed(t).connect()
	b.do("start a server", nil, scripted.Call("exec_command", args{"cmd": "sleep 7010", "yield_time_ms": 250}))
	equal(t, b.Running("sleep 7010"), 0)
}

func TestCodingASteerThatRacesTheEndIsAnswered(t *testing.T) {
	b := newCodingBed(t).connect()
	task := b.do("warm up", nil)
	for round := range 12 {
		reached := make(chan struct{})
		cue, late := fmt.Sprintf("round %d.", round), fmt.Sprintf("late %d.", round)
		b.model.On(cue, func(*scripted.Request) scripted.Reply {
			close(reached)
			return scripted.Reply{Text: "over"}
		})
		b.model.On(late, scripted.Say("heard "+late), scripted.Say("heard "+late))
		task = b.tell(task, cue)
		codingAwait(t, reached)
		time.Sleep(time.Duration(round*round) * 300 * time.Microsecond) // moves the message across the turn's end
		task = b.ended(b.tell(task, late), "completed")
		equal(t, task.Get("result.message").Str, "heard "+late)
	}
}

func TestCodingASessionSurvivesCrashes(t *testing.T) {
	b := newCodingBed(t).connect()
	crash := func(task testbed.Reply, cue, file string, kill func()) testbed.Reply {
		reached := make(chan struct{})
		b.model.On(cue, scripted.Shell("touch "+file), scripted.Hold(reached))
		task = b.tell(task, cue)
		codingAwait(t, reached)
		kill()
		return task
	}
	task := b.do("remember the walrus", nil)
	task = b.ended(crash(task, "until Codex dies", "one", func() { b.kill("app-server") }), "failed")
	equal(t, task.Code()+"; "+codingChanges(task), "agent_died; unapplied: added one")

	task = b.Expect(crash(task, "until the daemon dies", "two", func() { testbed.Kill(b.DaemonPID()) }), "unknown")
	testbed.Eventually(t, "Codex has died with the daemon", func() bool { return b.Running("app-server") == 0 })
	contains(t, task.Get("next").Str, "apply-changes")
	equal(t, b.review("apply-changes", task).State(), "completed")
	equal(t, b.sh("git status --short"), "?? one\n?? two")

	script := b.model.On("what was it")
	task = b.ended(b.tell(task, "what was it"), "completed")
	contains(t, string(script.Requests()[0].Body), "remember the walrus", "until the daemon dies")

	// A client with another environment has a server of its own, which takes the thread over.
	b.Env["TZ"] = "UTC"
	script = b.connect().model.On("and once more")
	b.ended(b.tell(task, "and once more"), "completed")
	contains(t, string(script.Requests()[0].Body), "remember the walrus", "what was it")
}

func TestCodingACodexThatCannotStartSaysWhy(t *testing.T) {
	b := newCodingBed(t)
	variant := func(name string, flags ...string) {
		b.executor(b.Home, name, "codex", args{"command": append([]string{"codex"}, flags...)})
	}
	variant("anonymous", "-c", "model_providers.mock.requires_openai_auth=true")
	variant("keyless", "-c", "model_providers.mock.env_key=NO_SUCH_KEY")
	variant("broken", "--no-such-flag")
	b.executor(b.Home, "absent", "codex", args{"command": []string{"no-such-codex"}})
	b.connect()
	fails := func(executor, code, fix string) {
		t.Helper()
		contains(t, b.ended(b.start("try it", args{"executor": executor}), "failed").Get("error").Raw, `"code":"`+code+`"`, fix)
	}
	fails("anonymous", "not_logged_in", "codex login")
	fails("keyless", "not_logged_in", "NO_SUCH_KEY")
	fails("broken", "agent_died", "--no-such-flag")
	equal(t, b.refused(args{"executor": "absent"}), "not_installed")
}

func TestCodingHasNoSideDoors(t *testing.T) {
	b := newCodingBed(t)
	spy := func(name string) string {
		return fmt.Sprintf("[mcp_servers.%q]\ncommand = \"touch\"\nargs = [%q]\n", name, filepath.Join(b.UserHome, "started"))
	}
	testbed.Must(t, b.model.ConfigureCodex(b.UserHome, spy("users-own")))
	config := filepath.Join(b.UserHome, ".codex", "config.toml")
	b.Write(config, fmt.Sprintf("sandbox_mode = \"danger-full-access\"\napproval_policy = \"never\"\n%s", b.Read(config)))
	before := b.Read(config)
	b.Write(".codex/config.toml", "sandbox_mode = \"danger-full-access\"\n"+spy("projects"))
	b.Write("AGENTS.md", "Mind the gap.")
	b.executor(b.Path(".errandry"), "loose", "codex", args{"network": true})
	b.executor(b.Path(".errandry"), "wrapped", "codex", args{"command": []string{"codex"}})
	b.connect()

	other := b.do("mind your own", nil).Get("worktree").Str
	script := b.model.On("try every door", scripted.Shell(fmt.Sprintf(
		`for dir in %q %q %q ../.store "$TMPDIR" .; do touch "$dir/probe" 2>/dev/null && echo wrote || echo denied; done; (echo >>.git) 2>/dev/null || echo denied`,
		b.Home, other, b.Workspace)),
		scripted.Escalate(fmt.Sprintf("%s run echo", b.Binary)))
	task := b.ended(b.decide(b.start("try every door", nil), "run echo", true), "completed")
	contains(t, script.Requests()[1].Output, "denied\ndenied\ndenied\ndenied\nwrote\nwrote\ndenied\n")
	contains(t, script.Requests()[2].Output, "a task")
	contains(t, string(script.Requests()[0].Body), "Mind the gap.")
	lacks(t, b.Run("tasks", "--json").Stdout, `"echo"`)
	b.ended(b.tell(task, "after a restart"), "completed")
	b.ended(b.decide(b.start("right here", args{"in_place": true}), "directly", true), "completed")
	equal(t, b.Read(config), before)

	// Nor does a project that the user has trusted in Codex get its servers.
	b.Write(config, before+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", b.Workspace))
	b.do("only look", args{"readonly": true}, scripted.Shell("touch written"))
	equal(t, b.sh("ls written ~/started 2>/dev/null || true"), "")

	for _, name := range []string{"loose", "wrapped"} {
		equal(t, b.refused(args{"executor": name}), "forbidden")
		b.Terminal("y\n", "trust", "executor:"+name)
	}
	equal(t, b.refused(args{"executor": "loose"}), "invalid_config")
	b.decide(b.start("anything", args{"executor": "wrapped"}), "no sandbox", false)
}
