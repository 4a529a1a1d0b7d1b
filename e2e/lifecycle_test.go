package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"errandry/internal/testbed"
)

// gateScript runs until the test writes the file "open".
const gateScript = "echo started >>starts; until [ -e open ]; do sleep 0.02; done; echo '\"through\"'"

// stubbornScript has a grandchild that leaves its session and ignores SIGTERM.
const stubbornScript = `(setsid sh -c 'trap "" TERM; touch ready; exec sleep 700' &); trap 'echo polite >told; exit' TERM; sleep 600 & wait`

func launch(client *testbed.Client, action string, input any) testbed.Reply {
	return client.Call("dispatch", args{"controller": "actions", "action": action, "input": input, "wait_seconds": 0})
}

func TestAShortTaskCostsOneCall(t *testing.T) {
	client := newBed(t).Connect(nil)
	input := args{"text": "<b>héllo</b>", "n": 1.5}
	task := client.Call("dispatch", args{"controller": "actions", "action": "echo", "input": input, "wait_seconds": 45})
	equal(t, task.State(), "completed")
	equal(t, task.Get("result").Value(), any(input))
	equal(t, task.Get("label").Str, "echo")
}

func TestATaskOutlivesItsClient(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	first := bed.Connect(nil)
	task := first.Expect(launch(first, "gate", nil), "running")
	first.Send(args{"jsonrpc": "2.0", "id": "w", "method": "tools/call", "params": args{"name": "status", "arguments": args{"task_id": task.ID(), "wait_seconds": 45}}})
	first.Close()

	second := bed.Connect(nil)
	found := second.Call("status", args{}).Get("tasks.0")
	equal(t, []string{found.Get("task_id").Str, found.Get("label").Str, found.Get("state").Str}, []string{task.ID(), "gate", "running"})
	bed.Write("open", "")
	equal(t, second.Expect(task, "completed").Get("result").Str, "through")
}

func TestCancelAndTimeoutEndTheWholeTree(t *testing.T) {
	t.Parallel()
	for state, manifest := range map[string]string{"cancelled": "confirm: false", "timeout": "confirm: false\ntimeout: 3s"} {
		t.Run(state, func(t *testing.T) {
			bed := newBed(t)
			bed.GlobalBlock("stubborn", manifest, stubbornScript)
			client := bed.Connect(nil)
			task := launch(client, "stubborn", nil)
			testbed.Eventually(t, "the tree is up", func() bool { return bed.Running("sleep 700") == 1 && bed.Running("sleep 600") == 1 })
			if state == "cancelled" {
				equal(t, client.Call("cancel", args{"task_id": task.ID()}).State(), state)
			}
			client.Expect(task, state)
			equal(t, bed.Running("sleep"), 0)
			equal(t, bed.Read("told"), "polite\n")
		})
	}
}

func TestAKilledSupervisorLeavesNothingBehind(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("stubborn", "confirm: false", stubbornScript)
	client := bed.Connect(nil)
	task := launch(client, "stubborn", nil)
	testbed.Eventually(t, "the tree is up", func() bool { return bed.Running("sleep 700") == 1 })
	for _, p := range bed.Processes() {
		if strings.HasPrefix(p.Command, "errandry-supervisor") {
			testbed.Kill(p.PID)
		}
	}
	equal(t, client.Settle(task).Live(), false)
	equal(t, bed.Running("sleep"), 0)
}

func TestACrashLosesNothingAndRepeatsNothing(t *testing.T) {
	bed := newBed(t)
	bed.Config("concurrency: {actions: 3}")
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	bed.GlobalBlock("look", "readonly: true", "sleep 600")
	bed.GlobalBlock("stubborn", "confirm: false", stubbornScript)
	bed.Block("deploy", "", "echo ran >>effect")
	client := bed.Connect(testbed.Choose("approve"))
	effectful, reading, stubborn := launch(client, "gate", nil), launch(client, "look", nil), launch(client, "stubborn", nil)
	testbed.Eventually(t, "all three run", func() bool {
		return bed.Running("sleep 600") == 2 && bed.Running("sleep 700") == 1 && bed.Read("starts") != ""
	})
	queued, pending := launch(client, "echo", nil), launch(client, "deploy", nil)
	equal(t, client.Status(queued).State(), "queued")

	testbed.Kill(bed.DaemonPID())
	testbed.Eventually(t, "the processes die with the daemon", func() bool { return bed.Running("sleep") == 0 })
	client.Expect(effectful, "unknown")
	client.Expect(stubborn, "unknown")
	equal(t, client.Expect(reading, "failed").Code(), "interrupted")
	client.Expect(queued, "completed")
	client.Expect(client.Confirm(pending, true), "completed")
	equal(t, bed.Read("starts"), "started\n")

	// A repeat asks, although the block never does, until a person has let one run.
	bed.Write("open", "")
	equal(t, client.Confirm(client.Action("gate", nil), false).State(), "declined")
	repeat := client.Action("gate", nil)
	contains(t, repeat.Get("approval.summary").Str, "interrupted")
	client.Expect(client.Confirm(repeat, true), "completed")
	equal(t, client.Action("gate", nil).State(), "completed")
}

func TestRecoveredWorkWaitsForTheVariablesThatItLost(t *testing.T) {
	bed := newBed(t)
	bed.Block("deploy", "env: [DEPLOY_KEY]", `echo "$DEPLOY_KEY" >effect`)
	bed.Env["DEPLOY_KEY"] = "first-secret"
	client := bed.Connect(nil)
	task := client.Action("deploy", nil)
	client.Close()
	bed.Run("stop")
	lacks(t, bed.Read(bed.Home+"/state/errandry.db")+bed.Read(bed.Home+"/daemon.log"), "first-secret")

	delete(bed.Env, "DEPLOY_KEY")
	bed.Terminal("y\n", "approve")
	client = bed.Connect(nil)
	testbed.Eventually(t, "it says what it waits for", func() bool { return strings.Contains(client.Status(task).Get("progress").Str, "DEPLOY_KEY") })
	bed.Env["DEPLOY_KEY"] = "second-secret"
	bed.Connect(nil)
	client.Expect(task, "completed")
	equal(t, bed.Read("effect"), "second-secret\n")
}

func TestEachClientsEnvironmentServesItsOwnTasks(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("show", "confirm: false\nenv: [COLOUR]", `echo "$COLOUR$OTHER" >>seen`)
	bed.Env["COLOUR"], bed.Env["OTHER"] = "red", "leak"
	first := bed.Connect(nil)
	delete(bed.Env, "COLOUR")
	second := bed.Connect(nil)
	second.Action("show", nil)
	first.Action("show", nil)
	equal(t, bed.Read("seen"), "\nred\n")
}

func TestRequestIDReturnsTheSameTask(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("count", "confirm: false", "echo ran >>effect")
	client := bed.Connect(nil)
	request := func(input string) []byte {
		return []byte(`{"controller":"actions","action":"count","request_id":"r1","input":` + input + `}`)
	}
	ids := make([]string, 8)
	var calls sync.WaitGroup
	for i := range ids {
		calls.Go(func() { ids[i] = client.Try("dispatch", rawJSON(request(`{"a":1,"b":2}`))).ID() })
	}
	calls.Wait()
	bed.Run("stop")
	again := bed.Connect(nil).Call("dispatch", rawJSON(request(`{"b":2, "a":1}`)))
	for _, id := range ids {
		equal(t, id, again.ID())
	}
	equal(t, bed.Read("effect"), "ran\n")
	equal(t, client.Try("dispatch", rawJSON(request(`{"a":2}`))).Code(), "conflict")
}

func TestOnlySoManyRunAndTheRestQueue(t *testing.T) {
	bed := newBed(t)
	bed.Config("concurrency: {actions: 2}")
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	client := bed.Connect(nil)
	var all []testbed.Reply
	for n := range 5 {
		all = append(all, launch(client, "gate", args{"n": n}))
	}
	client.Expect(all[0], "running")
	client.Expect(all[1], "running")
	equal(t, client.Status(all[2]).State(), "queued")
	equal(t, client.Try("cancel", args{"controller": "actions"}).Code(), "ambiguous")
	equal(t, bed.Connect(nil).Try("cancel", args{"controller": "actions"}).Code(), "not_found")
	equal(t, client.Call("cancel", args{"task_id": all[4].ID()}).State(), "cancelled")
	bed.Write("open", "")
	for _, task := range all[:4] {
		client.Expect(task, "completed")
	}
	equal(t, strings.Count(bed.Read("starts"), "\n"), 4)
}

func TestAWaitEndsOnlyOnNews(t *testing.T) {
	bed := deployBed(t)
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	client := bed.Connect(nil)
	client.Action("echo", nil)
	client.Action("deploy", nil)
	task := launch(client, "gate", nil)
	equal(t, client.Call("status", args{"task_id": task.ID(), "wait_seconds": 0.05}).Live(), true)

	// The echo's end and the approval have been told, so only the gate can end this.
	waited := make(chan testbed.Reply)
	go func() { waited <- client.Try("status", args{"cursor": "0", "wait_seconds": 45}) }()
	client.Expect(task, "running")
	client.Call("catalog", args{})
	bed.Write("open", "")
	overview := <-waited
	equal(t, overview.Get("events.#.kind").Raw, `["ended","approval","ended"]`)
	equal(t, overview.Get("tasks.#.label").Raw, `["deploy","gate","echo"]`)
	equal(t, client.Call("status", args{"cursor": overview.Get("cursor").Str}).Get("events").Raw, "[]")
}

func TestCancelIsAnsweredBehindFiveHundredWaits(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	client := bed.Connect(nil)
	watched, other := launch(client, "gate", args{"n": 1}), launch(client, "gate", args{"n": 2})
	for n := range 500 {
		client.Send(args{"jsonrpc": "2.0", "id": fmt.Sprint("wait-", n), "method": "tools/call",
			"params": args{"name": "status", "arguments": args{"task_id": watched.ID(), "wait_seconds": 45}}})
	}
	equal(t, client.Call("cancel", args{"task_id": other.ID()}).State(), "cancelled")
	equal(t, len(client.Notifications), 0) // none of the waits had to end first
	client.Call("cancel", args{"task_id": watched.ID()})
	for range 500 {
		equal(t, client.Notified("").Get("result.structuredContent.state").Str, "cancelled")
	}
}

func TestAStopDuringADispatchStillAnswersWithTheTask(t *testing.T) {
	bed := newBed(t)
	bed.Config("concurrency: {actions: 1}")
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	client := bed.Connect(nil)
	launch(client, "gate", nil)
	answered := make(chan testbed.Reply)
	go func() {
		answered <- client.Try("dispatch", args{"controller": "actions", "action": "echo", "wait_seconds": 45})
	}()
	testbed.Eventually(t, "it is committed", func() bool { return bed.Run("tasks", "--json").Get("tasks.#").Int() == 2 })
	bed.Run("stop")
	client.Expect(<-answered, "completed")
}

func TestALineForALockSurvivesAnEditOfTheManifest(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("gate", "confirm: false\nexclusive: true", gateScript)
	client := bed.Connect(nil)
	all := []testbed.Reply{client.Expect(launch(client, "gate", nil), "running"), launch(client, "gate", nil), launch(client, "gate", nil)}
	contains(t, client.Status(all[2]).Get("progress").Str, "one at a time")
	client.Action("echo", nil) // by now both have been turned away from the lock
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	bed.Run("refresh")
	bed.Write("open", "")
	for _, task := range all {
		client.Expect(task, "completed")
	}
}

func TestAHooksQuietEndStillEndsAWaitOnIt(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("gate", "confirm: false", gateScript)
	bed.Write(bed.Home+"/hooks/after.hook", "when: {type: taskEnded}\nthen: {type: runActionBlock, actionBlockId: gate}")
	client := bed.Connect(nil)
	client.Action("echo", nil)
	testbed.Eventually(t, "the hook runs", func() bool { return bed.Read("starts") != "" })
	id := bed.Run("tasks", "--hooks", "--live", "--json").Get("tasks.0.task_id").Str
	client.Send(args{"jsonrpc": "2.0", "id": "w", "method": "tools/call", "params": args{"name": "status", "arguments": args{"task_id": id, "wait_seconds": 45}}})
	client.Call("catalog", args{})
	bed.Write("open", "")
	equal(t, client.Notified("").Get("result.structuredContent.state").Str, "completed")
}
