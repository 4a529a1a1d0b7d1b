package e2e

import (
	"net/http"
	"strings"
	"testing"

	"errandry/internal/testbed"
)

func action(name string, input any) args {
	return args{"controller": "actions", "action": name, "input": input, "wait_seconds": 0}
}

// remote is a person's own machine, with their token for a server.
func remote(t *testing.T, server *testbed.Server, token string) *testbed.Bed {
	bed := testbed.New(t)
	bed.Env["ERRANDRY_SERVER"], bed.Env["ERRANDRY_TOKEN"] = server.URL, token
	return bed
}

func TestHTTPLetsInOnlyAValidToken(t *testing.T) {
	bed := newBed(t)
	ada, gone := bed.Token("ada"), bed.Token("gone")
	server := bed.Serve("--host", "errandry.example")
	status := func(method, path, token string, headers ...string) int {
		code, _, err := server.Fetch(method, path, token, "{}", headers...)
		testbed.Must(t, err)
		return code
	}
	equal(t, status("POST", "/api/info", gone), http.StatusOK)
	bed.Run("token", "revoke", "gone")
	for _, token := range []string{"", "ert_WRONG", gone} {
		equal(t, []int{status("POST", "/mcp", token), status("POST", "/api/info", token), status("GET", "/metrics", token)}, []int{401, 401, 401})
	}
	equal(t, status("GET", "/healthz", ""), http.StatusOK)
	equal(t, status("POST", "/mcp", ada, "Origin", "https://other.example"), http.StatusForbidden)
	equal(t, status("POST", "/mcp", ada, "Origin", "null"), http.StatusForbidden)
	equal(t, status("POST", "/mcp", ada, "Host", "other.example"), http.StatusForbidden)
	equal(t, status("POST", "/api/info", ada, "Host", "errandry.example", "Origin", "https://errandry.example"), http.StatusOK)
	code, _, _ := server.Fetch("POST", "/mcp", ada, `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Mcp-Session-Id", "mcp-session-2c1b7a52-3d53-4c0f-9a39-5d0f0c8f3b11")
	equal(t, code, http.StatusNotFound)
	for _, path := range []string{"/mcp", "/api/dispatch"} {
		code, _, err := server.Fetch("POST", path, ada, `{"x":"`+strings.Repeat("x", 8<<20)+`"}`)
		testbed.Must(t, err)
		equal(t, code, http.StatusRequestEntityTooLarge)
	}

	lacks(t, bed.Run("token", "list").Stdout+bed.Read(bed.Home+"/state/errandry.db-wal")+server.Log(), ada)
	contains(t, bed.Try("serve", "--http", "0.0.0.0:0").Stderr, "--behind-proxy")
}

func TestHTTPLimitsEachTokensRate(t *testing.T) {
	bed := newBed(t)
	server := bed.Serve("--rate", "1")
	ada, bob := bed.Token("ada"), bed.Token("bob")
	testbed.Eventually(t, "the limit is reached", func() bool {
		code, _, _ := server.Fetch("POST", "/api/info", ada, "")
		return code == http.StatusTooManyRequests
	})
	equal(t, server.Try(bob, "status", args{}).Refused(), false)
}

func TestPeopleSeeAndTouchOnlyTheirOwn(t *testing.T) {
	bed := deployBed(t)
	bed.Write("../other/file", "")
	server := bed.Serve("--workspace", ".", "--workspace", "../other")
	ada, bob := bed.Token("ada"), bed.Token("bob", "--workspaces", "project")
	task := server.Try(ada, "dispatch", action("deploy", nil))

	for tool, arguments := range map[string]args{
		"status": {"task_id": task.ID()}, "output": {"task_id": task.ID()}, "cancel": {"task_id": task.ID()},
		"confirm": {"approval_id": task.Approval(), "accept": false}, "catalog": {"workspace": "other"},
	} {
		equal(t, server.Try(bob, tool, arguments).Code(), "not_found")
	}
	overview := server.Try(bob, "status", args{})
	equal(t, overview.Get("tasks").Raw+overview.Get("events").Raw, "[][]")
	equal(t, remote(t, server, bob).Run("tasks", "--all", "--json").Get("tasks").Raw, "[]")
	equal(t, remote(t, server, bob).Try("token", "create", "more").Code, 3)
	equal(t, server.Try(bed.Token("eve", "--rights", "read"), "dispatch", action("echo", nil)).Code(), "forbidden")
	equal(t, server.Try(bed.Token("lead", "--rights", "others"), "status", args{"task_id": task.ID()}).State(), "awaiting_approval")

	// What Ada trusts, Bob has not.
	contains(t, remote(t, server, ada).Terminal("a\n", "approve").Stdout, "deploy")
	server.Expect(ada, task, "completed")
	server.Expect(ada, server.Try(ada, "dispatch", action("deploy", nil)), "completed")
	equal(t, server.Try(bob, "dispatch", action("deploy", nil)).State(), "awaiting_approval")

	_, metrics, err := server.Fetch("GET", "/metrics", ada, "")
	testbed.Must(t, err)
	contains(t, metrics, `errandry_tasks_ended_total{controller="actions",state="completed"} 2`, `errandry_tasks{state="awaiting_approval"} 1`)
	contains(t, bed.Run("audit").Stdout, `"what":"always","person":"ada","channel":"terminal"`, `"what":"dispatch","person":"bob"`)
}

func TestAClientsTokenApprovesOnlyInAForm(t *testing.T) {
	bed := deployBed(t)
	bed.Config("approvals: {by: client}")
	server := bed.Serve()
	_, issued, err := server.Fetch("POST", "/api/tokens.client", bed.Token("ada"), `{"name":"codex"}`)
	testbed.Must(t, err)
	token := testbed.Outcome{Stdout: issued}.Get("token").Str
	task := server.Try(token, "dispatch", action("deploy", nil))

	equal(t, remote(t, server, token).Terminal("y\n", "approve").Code, 3)
	for _, method := range []string{"confirm", "form.open"} {
		_, reply, err := server.Fetch("POST", "/api/"+method, token, `{"wait_seconds":0,"accept":true,"approval_id":"`+task.Approval()+`"}`, "Errandry-Channel", "client")
		testbed.Must(t, err)
		lacks(t, reply, `"token"`)
	}
	equal(t, server.Try(token, "status", args{"task_id": task.ID()}).State(), "awaiting_approval")
	_, err = server.Decide(token, task, "approve")
	testbed.Must(t, err)
	server.Expect(token, task, "completed")

	bed.Run("token", "revoke", "ada")
	equal(t, remote(t, server, token).Try("tasks").Code, 3)
}

func TestBackupRestoreAndTheMoveToPostgreSQL(t *testing.T) {
	bed := deployBed(t)
	token := bed.Token("ada", "--rights", "others")
	client := bed.Connect(nil)
	done, pending := client.Action("echo", args{"kept": true}), client.Action("deploy", nil)
	bed.Run("backup", "copy.db")
	contains(t, bed.Try("backup", "copy.db").Stderr, "needs a new file")

	elsewhere := testbed.New(t)
	elsewhere.Run("restore", bed.Path("copy.db"))
	equal(t, elsewhere.Run("tasks", "--json").Get("tasks.#.state").String(), "[]") // another folder is another workspace
	equal(t, elsewhere.Run("tasks", "--all", "--json").Get("tasks.#.state|@ugly").Raw, `["unknown","completed"]`)
	contains(t, elsewhere.Try("restore", bed.Path("copy.db")).Stderr, "already has tasks")

	database := testbed.StartPostgres(t).URL
	bed.Run("restore", "copy.db", "--database", database)
	server := bed.Serve("--database", database)
	equal(t, server.Try(token, "status", args{"task_id": done.ID()}).Get("result.kept").Bool(), true)
	equal(t, server.Try(token, "status", args{"task_id": pending.ID()}).State(), "unknown")
}

func TestTheOperatorsVariablesNeverServeATokensTask(t *testing.T) {
	bed := newBed(t)
	bed.Block("show", "env: [KEY]", `echo "$KEY" >seen`)
	bed.Env["KEY"] = "the server's"
	bob, first := bed.Token("bob"), bed.Serve()
	task := first.Try(bob, "dispatch", action("show", nil))
	bed.Run("stop")
	server := bed.Serve()
	bed.Env["KEY"] = "the operator's"
	bed.Run("tasks")
	_, err := server.Decide(bob, task, "approve")
	testbed.Must(t, err)
	server.Expect(bob, task, "completed")
	equal(t, bed.Read("seen"), "the server's\n")
}
