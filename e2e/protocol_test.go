package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

type rawJSON = json.RawMessage

var update = flag.Bool("update", false, "rewrite the golden files")

func TestToolSchemasMatchTheGoldenFile(t *testing.T) {
	bed := newBed(t)
	bed.AddToPath("codex")
	bed.Config("cameras: {door: {source: 'http://127.0.0.1:9/door.jpg', snapshot: true}}\nvision: {base_url: 'http://127.0.0.1:9/v1', model: m}")
	tools := bed.Connect(nil).Request("tools/list", args{}).Get("tools")
	if len(tools.Raw) >= 8000 {
		t.Errorf("the tool list takes %d bytes, and its budget is 8 KB", len(tools.Raw))
	}
	lacks(t, tools.Raw, "$ref", "oneOf", "anyOf", "allOf", `"watch"`, "guard")
	const golden = "testdata/tools.json"
	if *update {
		testbed.Must(t, os.WriteFile(golden, []byte(tools.Get("@pretty").Raw), 0o644))
	}
	want, err := os.ReadFile(golden)
	testbed.Must(t, err)
	equal(t, tools.Get("@pretty").Raw, string(want))
}

func TestWithoutControllersOnlyReadOnlyToolsRemain(t *testing.T) {
	bed := newBed(t)
	bed.Config("controllers: {actions: false}")
	equal(t, bed.Connect(nil).Tools(), []string{"catalog", "output", "search", "status"})
}

func TestAConfigurationBrokenAtStartStopsDispatchAndLosesNothing(t *testing.T) {
	bed := deployBed(t)
	client := bed.Connect(nil)
	task := client.Action("deploy", nil)
	bed.Run("stop")
	bed.Config("approvals: {by: anyone}")
	equal(t, client.Try("dispatch", args{"controller": "actions", "action": "echo"}).Code(), "invalid_config")
	equal(t, client.Try("confirm", args{"approval_id": task.Approval(), "accept": true}).Code(), "invalid_config")

	bed.Terminal("y\n", "approve")
	testbed.Eventually(t, "it says what it waits for", func() bool { return strings.Contains(client.Status(task).Get("progress").Str, "config.yaml") })
	bed.Config("approvals: {by: form}")
	client.Expect(task, "completed")
}

func TestBadCallsGetClearErrors(t *testing.T) {
	client := newBed(t).Connect(nil)
	deep := strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100)
	for _, c := range []struct{ tool, arguments, code, says string }{
		{"dispatch", `{}`, "invalid_input", "controller is required"},
		{"dispatch", `{"controller": 7}`, "invalid_input", "controller must be a string"},
		{"dispatch", `[]`, "invalid_input", "must be an object"},
		{"dispatch", `{"controller": "actions", "name": "echo"}`, "invalid_input", "there are: controller, instruction, action"},
		{"dispatch", `{"controller": "actions", "action": "echo", "input": "{}"}`, "invalid_input", "input must be an object"},
		{"dispatch", `{"controller": "actions", "action": "echo", "wait_seconds": "5"}`, "invalid_input", "must be a number"},
		{"dispatch", `{"controller": "actions", "action": "echo", "input": ` + deep + `}`, "too_large", "nested"},
		{"dispatch", `{"controller": "actions", "action": "ecko"}`, "not_found", `"echo"`},
		{"dispatch", `{"controller": "guard"}`, "not_found", "use one of: actions"},
		{"dispatch", `{"controller": "coding", "instruction": "x"}`, "not_found", "not set up"},
		{"status", `{"task_id": "%"}`, "not_found", "there is no task"},
		{"status", `{"cursor": "x"}`, "invalid_input", "cursor"},
		{"cancel", `{}`, "invalid_input", "task_id"},
		{"confirm", `{"approval_id": "x"}`, "invalid_input", "accept"},
		{"confirm", `{"approval_id": "x", "accept": "yes"}`, "invalid_input", "true or false"},
		{"confirm", `{"approval_id": "x", "accept": true}`, "not_found", "no approval"},
		{"output", `{}`, "not_found", "there is no task"},
	} {
		reply := client.Try(c.tool, rawJSON(c.arguments))
		if !reply.Refused() || reply.Code() != c.code || !strings.Contains(reply.Get("error.message").Str, c.says) {
			t.Errorf("%s %.80s: want %s with %q, got %s", c.tool, c.arguments, c.code, c.says, reply.Raw)
		}
	}
	// Asking for one of the protocol's own tasks must not skip the checks.
	reply := testbed.ReplyOf(client.Request("tools/call", args{"name": "dispatch", "arguments": args{"controller": 7}, "task": args{"ttl": 1}}))
	equal(t, reply.Code(), "invalid_input")
	equal(t, client.Call("status", args{}).Get("tasks").Raw, "[]")
}

func TestBadMessagesLeaveTheServerUp(t *testing.T) {
	client := newBed(t).Connect(nil)
	for _, line := range []string{`{"jsonrpc":`, "\xff\x00", `[]`, `"text"`, `{"jsonrpc":"2.0","id":"x"}`, `{"id":"x","method":7}`} {
		client.Send([]byte(line))
		equal(t, client.Notified("").Get("error.code").Int() < 0, true)
	}
	for _, call := range []args{{"name": "nope"}, {"name": 7}} {
		response, err := client.Exchange("tools/call", call)
		testbed.Must(t, err)
		equal(t, response.Get("error").Exists(), true)
	}

	huge := strings.Repeat("x", 9<<20)
	response, err := client.Exchange("tools/call", args{"name": "dispatch", "arguments": args{"instruction": huge}})
	testbed.Must(t, err)
	contains(t, response.Get("error.message").Str, "too_large", "8 MiB")
	client.Send([]byte(`{"method":"tools/call","params":{"id":1,"x":"` + huge + `"},"jsonrpc":"2.0","id":"last"}`))
	equal(t, client.Notified("").Get("id").Str, "last")

	task := client.Action("echo", args{"text": huge[:7<<20]})
	equal(t, []any{task.State(), task.Get("truncated").Bool()}, []any{"completed", true})
}

func TestLongOutputIsBoundedAndPagedWhole(t *testing.T) {
	bed := newBed(t)
	var text strings.Builder
	for n := range 6000 {
		fmt.Fprintf(&text, "%d \"é\"\t日本\n", n)
	}
	bed.Write("text", text.String()+"end")
	bed.GlobalBlock("tell", "readonly: true", "cat text; cat text >&2")
	client := bed.Connect(nil)
	task := client.Action("tell", nil)
	equal(t, task.Get("truncated").Bool(), true)
	for _, reply := range []testbed.Reply{task, client.Call("output", args{"task_id": task.ID()})} {
		equal(t, len(reply.Whole.Get("content.0.text").Str) < 16_000, true)
	}
	equal(t, client.Output(task, "result"), text.String()+"end")
	equal(t, client.Output(task, "log"), text.String()+"end")
	equal(t, bed.Run("logs", task.ID()[:6]).Stdout, text.String()+"end")
	equal(t, client.Call("output", args{"task_id": task.ID(), "stream": "log", "offset": -6}).Get("text").Str, "\nend")
}

func TestFloodsAndBinaryOutput(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("flood-result", "readonly: true", "yes | head -c 1000000000")
	bed.GlobalBlock("flood-log", "readonly: true", "yes flood | head -c 1000000000 >&2; echo the end >&2")
	bed.GlobalBlock("binary", "readonly: true", `printf 'a\377\000\033[31mb\033]0;title\007c'; printf '\376\033[2Jd' >&2`)
	client := bed.Connect(nil)

	task := client.Action("flood-result", nil)
	equal(t, []string{task.State(), task.Code()}, []string{"failed", "too_large"})
	task = client.Action("flood-log", nil)
	equal(t, task.State(), "completed")
	tail := client.Call("output", args{"task_id": task.ID(), "stream": "log", "offset": -100})
	contains(t, tail.Get("text").Str, "the end")
	equal(t, tail.Get("size").Int() < 65<<20, true)

	task = client.Action("binary", nil)
	equal(t, task.Get("result").Str, "a"+string(utf8.RuneError)+"bc")
	equal(t, client.Output(task, "log"), string(utf8.RuneError)+"d")
}

func TestAFullDiskRefusesClearlyAndLosesNothing(t *testing.T) {
	bed := newBed(t)
	state := bed.Home + "/state"
	testbed.Must(t, os.MkdirAll(state, 0o700))
	if os.Geteuid() != 0 || exec.Command("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", state).Run() != nil {
		outside.Missing(t, "mounting a small disk needs root on Linux")
	}
	t.Cleanup(func() { _ = exec.Command("umount", "--lazy", state).Run() })
	bed.GlobalBlock("gate", "confirm: false", gateScript+"; touch over")
	client := bed.Connect(nil)
	running := client.Expect(launch(client, "gate", nil), "running")
	pid := bed.DaemonPID()

	_ = os.WriteFile(state+"/filler", make([]byte, 4<<20), 0o600) // it takes what room there is
	refused := client.Try("dispatch", args{"controller": "actions", "action": "echo"})
	equal(t, refused.Code(), "unavailable")
	contains(t, refused.Get("error.message").Str, "disk is full")
	bed.Write("open", "")
	testbed.Eventually(t, "the script ends", func() bool { return bed.Running("run.sh") == 0 })

	testbed.Must(t, os.Remove(state+"/filler"))
	equal(t, client.Expect(running, "completed").Get("result").Str, "through")
	equal(t, gjson.Get(client.Call("status", args{}).Raw, "tasks.#").Int(), 1)
	equal(t, bed.DaemonPID(), pid)
}
