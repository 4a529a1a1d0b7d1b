package e2e

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/testbed"
)

// deployBed has a project block whose every run leaves a line in the file "effect".
func deployBed(t *testing.T) *testbed.Bed {
	bed := newBed(t)
	bed.Block("deploy", "", "echo ran >>effect")
	return bed
}

func stillPending(t *testing.T, bed *testbed.Bed, client *testbed.Client, task testbed.Reply) {
	t.Helper()
	client.Action("echo", nil) // anything that had been queued would have started by now
	equal(t, client.Status(task).State(), "awaiting_approval")
	equal(t, bed.Read("effect"), "")
}

func TestConfirmWithoutAPersonRunsNothing(t *testing.T) {
	t.Parallel()
	answering := func(result any) testbed.Form { return func(gjson.Result) any { return result } }
	for name, form := range map[string]testbed.Form{
		"no form":               nil,
		"empty form":            answering(args{"action": "accept", "content": args{}}),
		"no content":            answering(args{"action": "accept"}),
		"dismissed":             answering(args{"action": "cancel"}),
		"declined unseen":       answering(args{"action": "decline", "content": args{"decision": "approve"}}),
		"true for a decision":   answering(args{"action": "accept", "content": args{"decision": true}}),
		"a verdict not on show": testbed.Choose("withdrawn"),
	} {
		t.Run(name, func(t *testing.T) {
			bed := deployBed(t)
			client := bed.Connect(form)
			task := client.Confirm(client.Action("deploy", nil), true)
			contains(t, task.Get("next").Str, "errandry approve "+task.ID()[:8])
			contains(t, client.Status(task).Get("next").Str+client.Call("status", args{}).Get("next").Str, "Do not call confirm again")
			stillPending(t, bed, client, task)
		})
	}
}

func TestFormShowsWhatTheHostDerived(t *testing.T) {
	bed := deployBed(t)
	shown := make(chan gjson.Result, 1)
	client := bed.Connect(func(form gjson.Result) any {
		shown <- form
		return testbed.Choose("deny")(form)
	})
	task := client.Call("dispatch", args{"controller": "actions", "action": "deploy", "input": args{"to": "prod\u202e"}})
	equal(t, client.Confirm(task, true).State(), "declined")
	form := <-shown
	contains(t, form.Get("message").Str, "deploy", `prod\u202e`, "project")
	equal(t, form.Get("requestedSchema.required").Raw, `["decision"]`)
	equal(t, form.Get("requestedSchema.properties.decision.enum").Raw, `["approve","always","deny"]`)
	equal(t, form.Get("requestedSchema.properties.decision.default").Exists(), false)
	equal(t, bed.Read("effect"), "")
}

func TestOnlyAnAnswerToAnOpenFormCounts(t *testing.T) {
	bed := deployBed(t)
	client := testbed.Start(t, bed.Command("mcp"), nil)
	call := func(tool string, arguments args, more args) testbed.Reply {
		params := args{"name": tool, "arguments": arguments, "_meta": testbed.ModernMeta}
		for key, value := range more {
			params[key] = value
		}
		return testbed.ReplyOf(client.Request("tools/call", params))
	}
	confirm := func(task testbed.Reply, state, decision string) testbed.Reply {
		return call("confirm", args{"approval_id": task.Approval(), "accept": true, "wait_seconds": 0},
			args{"requestState": state, "inputResponses": args{"decision": testbed.Choose(decision)(task.Result)}})
	}
	first := call("dispatch", args{"controller": "actions", "action": "deploy"}, nil)
	second := call("dispatch", args{"controller": "actions", "action": "deploy"}, nil)

	unasked := confirm(first, "", "approve")
	equal(t, unasked.Whole.Get("resultType").Str, "input_required")
	token := unasked.Whole.Get("requestState").Str
	equal(t, confirm(first, "made-up", "approve").Code(), "forbidden")
	equal(t, confirm(second, token, "approve").Code(), "forbidden")
	equal(t, confirm(first, token, "").State(), "awaiting_approval")
	equal(t, confirm(first, token, "approve").Code(), "forbidden") // the empty answer spent it
	equal(t, bed.Read("effect"), "")

	token = confirm(first, "", "").Whole.Get("requestState").Str
	confirm(first, token, "approve")
	equal(t, call("status", args{"task_id": first.ID(), "wait_seconds": 45}, nil).State(), "completed")
	equal(t, confirm(first, token, "approve").Code(), "conflict")
	equal(t, confirm(second, token, "approve").Code(), "forbidden")
	equal(t, bed.Read("effect"), "ran\n")
}

func TestAResponseThatNobodyAskedForIsDropped(t *testing.T) {
	bed := deployBed(t)
	client := bed.Connect(nil)
	task := client.Action("deploy", nil)
	for id := range 3 {
		client.Send(args{"jsonrpc": "2.0", "id": id, "result": testbed.Choose("approve")(task.Result)})
	}
	stillPending(t, bed, client, task)
}

func TestALateAnswerStillCounts(t *testing.T) {
	bed := deployBed(t)
	shown, answer := make(chan bool), make(chan bool)
	client := bed.Connect(func(form gjson.Result) any {
		shown <- true
		<-answer
		return testbed.Choose("approve")(form)
	})
	task := client.Action("deploy", nil)
	client.Send(args{"jsonrpc": "2.0", "id": "slow", "method": "tools/call",
		"params": args{"name": "confirm", "arguments": args{"approval_id": task.Approval(), "accept": true}}})
	<-shown
	client.Send(args{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": args{"requestId": "slow"}})
	client.Notified("") // the call is over
	stillPending(t, bed, client, task)
	close(answer)
	client.Expect(task, "completed")
}

func TestADecisionElsewhereEndsAnUnansweredForm(t *testing.T) {
	bed := deployBed(t)
	var task testbed.Reply
	client := bed.Connect(func(gjson.Result) any {
		bed.Terminal("y\n", "approve", task.ID())
		return nil
	})
	task = client.Action("deploy", nil)
	client.Confirm(task, true)
	client.Notified("notifications/cancelled")
	client.Expect(task, "completed")
}

func TestAnApprovalExpiresToARefusal(t *testing.T) {
	bed := deployBed(t)
	bed.Config("approvals: {by: client, expires: 1s}")
	client := bed.Connect(nil)
	task := client.Call("dispatch", args{"controller": "actions", "action": "deploy", "wait_seconds": 0})
	contains(t, client.Expect(task, "declined").Get("error.message").Str, "expired")
	equal(t, client.Confirm(task, true).State(), "declined")
	equal(t, bed.Read("effect"), "")
}

func TestAnEditAfterTheQuestionAsksAgain(t *testing.T) {
	bed := deployBed(t)
	client := bed.Connect(testbed.Choose("always"))
	task := client.Action("deploy", nil)
	bed.Write(".errandry/actionblocks/deploy/run.sh", "#!/bin/sh\necho other >>effect\n")
	again := client.Settle(client.Confirm(task, true))
	contains(t, again.Get("approval.summary").Str, "Changed since")
	stillPending(t, bed, client, task)
	client.Confirm(again, true)
	client.Expect(task, "completed")
	equal(t, bed.Read("effect"), "other\n")
}

func TestAlwaysRemembersOneVersion(t *testing.T) {
	bed := deployBed(t)
	client := bed.Connect(testbed.Choose("always"))
	client.Expect(client.Confirm(client.Action("deploy", nil), true), "completed")
	bed.Run("stop")
	equal(t, client.Action("deploy", args{"again": true}).State(), "completed")
	bed.Write(".errandry/actionblocks/deploy/helper.sh", "")
	equal(t, client.Action("deploy", nil).State(), "awaiting_approval")
	equal(t, bed.Read("effect"), "ran\nran\n")
}

func TestApprovalModes(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"approvals: {by: local}":                              "awaiting_approval",
		"approvals: {by: client}":                             "completed",
		"approvals: {by: local, clients: {testbed: client}}":  "completed",
		"approvals: {by: local, clients: {somebody: client}}": "awaiting_approval",
	} {
		t.Run(config, func(t *testing.T) {
			bed := deployBed(t)
			bed.Config(config)
			client := bed.Connect(func(gjson.Result) any {
				t.Error("a form was shown")
				return args{"action": "cancel"}
			})
			equal(t, client.Settle(client.Confirm(client.Action("deploy", nil), true)).State(), want)
			equal(t, client.Confirm(client.Action("deploy", nil), false).State(), "declined")
		})
	}
}

func TestTheTerminalDecidesAndTheRecordSaysSo(t *testing.T) {
	bed := deployBed(t)
	client := bed.Connect(testbed.Choose("approve"))
	task := client.Action("deploy", args{"to": "production"})

	piped := bed.Try("approve", "--yes", task.Approval())
	equal(t, piped.Code, 3)
	contains(t, piped.Stderr, "needs a terminal")
	bed.Terminal("\n", "approve")
	stillPending(t, bed, client, task)

	contains(t, bed.Terminal("y\n", "approve", task.ID()[:8]).Stdout, "production", "[a]lways")
	client.Expect(task, "completed")
	equal(t, bed.Run("deny", "--json", client.Action("deploy", nil).Approval()).Get("state").Str, "declined")
	client.Expect(client.Confirm(client.Action("deploy", nil), true), "completed")

	var decisions []string
	for line := range strings.Lines(bed.Run("audit").Stdout) {
		if entry := gjson.Parse(line); entry.Get("what").Str != "dispatch" {
			decisions = append(decisions, entry.Get("what").Str+" by "+entry.Get("person").Str+" in "+entry.Get("channel").Str)
		}
	}
	equal(t, decisions, []string{"approve by local in terminal", "deny by local in terminal", "approve by local in form"})
}

func TestATaskCannotDecideOrDispatch(t *testing.T) {
	bed := deployBed(t)
	// Even from a detached grandchild, with a terminal of its own making.
	bed.GlobalBlock("helper", "confirm: false", `export ERRANDRY_HOME=`+bed.Home+`
		(setsid sh -c 'script -qec "`+bed.Binary+` approve --yes $(cat id)" /dev/null; `+bed.Binary+` run echo; touch over' >said 2>&1 &)
		until [ -e over ]; do sleep 0.02; done`)
	client := bed.Connect(nil)
	task := client.Action("deploy", nil)
	bed.Write("id", task.ID())
	client.Action("helper", nil)
	equal(t, strings.Count(bed.Read("said"), "own processes cannot use Errandry"), 2)
	stillPending(t, bed, client, task)
}
