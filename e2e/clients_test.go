package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

// toolCaller calls a tool through some client, whose user approves every form.
type toolCaller func(tool string, arguments args) testbed.Reply

// officialClients connect to a target: the binary's path, or a URL.
var officialClients = map[string]func(t *testing.T, bed *testbed.Bed, era, target string) toolCaller{
	"TypeScript": func(t *testing.T, bed *testbed.Bed, era, target string) toolCaller {
		return relayed(t, bed, outside.Program(t, "node"), relayScript("relay.mjs"), outside.Installed(t, "npm"), era, target)
	},
	"Python": func(t *testing.T, bed *testbed.Bed, era, target string) toolCaller {
		return relayed(t, bed, outside.Installed(t, "python", "bin", "python"), relayScript("relay.py"), era, target)
	},
	"Go": goClient,
}

func relayScript(name string) string {
	return filepath.Join(testbed.Root(), "e2e", "testdata", "clients", name)
}

func relayed(t *testing.T, bed *testbed.Bed, argv ...string) toolCaller {
	cmd := bed.Program(argv...)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	testbed.Must(t, err)
	out, err := cmd.StdoutPipe()
	testbed.Must(t, err)
	testbed.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = in.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("the client did not end cleanly: %v", err)
		}
	})
	lines := bufio.NewReader(out)
	return func(tool string, arguments args) testbed.Reply {
		testbed.Must(t, json.NewEncoder(in).Encode(args{"name": tool, "arguments": arguments}))
		line, err := lines.ReadString('\n')
		testbed.Must(t, err)
		return testbed.ReplyOf(gjson.Parse(line))
	}
}

type bearer string

func (token bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

func goClient(t *testing.T, bed *testbed.Bed, era, target string) toolCaller {
	session := goSession(t, bed, era, target, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: args{"decision": "approve"}}, nil
		},
	})
	return func(tool string, arguments args) testbed.Reply {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		testbed.Must(t, err)
		doc, _ := json.Marshal(result)
		return testbed.ReplyOf(gjson.ParseBytes(doc))
	}
}

func goSession(t *testing.T, bed *testbed.Bed, era, target string, options *mcp.ClientOptions) *mcp.ClientSession {
	var transport mcp.Transport = &mcp.CommandTransport{Command: bed.Command("mcp")}
	if strings.HasPrefix(target, "http") {
		transport = &mcp.StreamableClientTransport{Endpoint: target, HTTPClient: &http.Client{Transport: bearer(bed.Env["ERRANDRY_TOKEN"])}}
	}
	version := map[string]string{"legacy": "2025-06-18", "modern": "2026-07-28"}[era]
	session, err := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1"}, options).
		Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	testbed.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	equal(t, session.InitializeResult().ProtocolVersion, version)
	return session
}

func TestOfficialClientsDoTheMainJob(t *testing.T) {
	t.Parallel()
	for name, connect := range officialClients {
		for _, era := range []string{"legacy", "modern"} {
			for _, transport := range []string{"stdio", "HTTP"} {
				t.Run(name+"/"+era+"/"+transport, func(t *testing.T) {
					bed := newBed(t)
					bed.Block("greet", "", `echo done >>effect; echo '{"greeting": "hello"}'`)
					bed.Block("nap", "", "sleep 600")
					target := bed.Binary
					if transport == "HTTP" {
						target = bed.Serve().URL + "/mcp"
						bed.Env["ERRANDRY_TOKEN"] = bed.Token("ada", "--rights", "dispatch,form")
					}
					mainJob(t, bed, connect(t, bed, era, target))
				})
			}
		}
	}
}

func mainJob(t *testing.T, bed *testbed.Bed, call toolCaller) {
	task := call("dispatch", args{"controller": "actions", "action": "greet"})
	equal(t, task.State(), "awaiting_approval")
	equal(t, bed.Read("effect"), "")
	task = call("confirm", args{"approval_id": task.Approval(), "accept": true, "wait_seconds": 40})
	equal(t, task.State(), "completed")
	equal(t, task.Get("result.greeting").Str, "hello")
	equal(t, gjson.Get(task.Whole.Get("content.0.text").Str, "result.greeting").Str, "hello")
	equal(t, bed.Read("effect"), "done\n")

	task = call("dispatch", args{"controller": "actions", "action": "nap"})
	call("confirm", args{"approval_id": task.Approval(), "accept": true, "wait_seconds": 0})
	testbed.Eventually(t, "the script runs", func() bool { return bed.Running("sleep 600") == 1 })
	equal(t, call("cancel", args{"controller": "actions"}).State(), "cancelled")
	equal(t, bed.Running("sleep 600"), 0)

	refused := call("dispatch", args{"controller": "nobody"})
	equal(t, []any{refused.Refused(), refused.Code()}, []any{true, "not_found"})
}

func TestBothErasHearOfProgressAndOfChangedTools(t *testing.T) {
	t.Parallel()
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			bed := newBed(t)
			bed.GlobalBlock("gate", "confirm: false", "until [ -e open ]; do sleep 0.02; done")
			changed := make(chan bool, 16)
			session := goSession(t, bed, era, bed.Binary, &mcp.ClientOptions{
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- true },
				ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
					if note.Params.Message == "gate: running" {
						_ = os.WriteFile(bed.Path("open"), nil, 0o600)
					}
				},
			})
			call := &mcp.CallToolParams{Name: "dispatch", Arguments: args{"controller": "actions", "action": "gate", "wait_seconds": 45}}
			call.SetProgressToken("p")
			result, err := session.CallTool(t.Context(), call)
			testbed.Must(t, err)
			equal(t, result.StructuredContent.(args)["state"], any("completed"))

			equal(t, len(changed), 0)
			bed.Config("controllers: {actions: false}")
			testbed.Eventually(t, "the client is told", func() bool { return len(changed) > 0 })
		})
	}
}
