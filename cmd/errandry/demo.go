package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"errandry/internal/api"
	"errandry/internal/daemon"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/tasks"
	"errandry/internal/terminal"
)

//go:embed all:demo
var demoFiles embed.FS

func demoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "demo", GroupID: setupGroup, Short: "See dispatch, confirm and cancel at work, in a scratch home", Args: cobra.NoArgs,
		Long: "Starts the real server and talks to it as an MCP client. It needs no model, no\nnetwork and no set-up, and leaves nothing behind.",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			scratch, err := os.MkdirTemp("", "errandry-demo")
			if err != nil {
				return err
			}
			t := &tour{app: a, ctx: cmd.Context(), home: filepath.Join(scratch, "home"), project: filepath.Join(scratch, "shop")}
			defer func() {
				_, _ = api.Stop.Call(context.WithoutCancel(t.ctx), &daemon.Client{Home: t.home, Passive: true}, api.None{})
				err = errors.Join(err, os.RemoveAll(scratch))
			}()
			files, _ := fs.Sub(demoFiles, "demo")
			if err := errors.Join(os.CopyFS(scratch, files), t.connect()); err != nil {
				return err
			}
			defer t.client.Close()
			t.show()
			return t.failure
		},
	}
}

// tour plays the model's part. After a failure its steps do nothing.
type tour struct {
	*app
	ctx           context.Context
	home, project string
	client        *client.Client
	failure       error
}

type object = map[string]any

func (t *tour) show() {
	t.heading("1. The model dispatches a script from the project. It has effects, so nothing runs yet.")
	task := t.call("dispatch", object{"controller": "actions", "action": "release", "input": object{"version": "1.4.0"}}, tasks.AwaitingApproval)
	t.heading("2. confirm asks a person. The model cannot answer for them.")
	t.confirm(task)

	t.heading("3. Long work runs beside the conversation, and cancel ends all of its processes.")
	task = t.call("dispatch", object{"controller": "actions", "action": "dev-server", "wait_seconds": 1}, tasks.Running)
	t.call("cancel", object{"task_id": task.TaskID}, tasks.Cancelled)

	t.heading("4. A coding agent works on a copy. Git says what changed, and applying that asks too.\n   Here a script plays the agent, so that no model is needed.")
	task = t.call("dispatch", object{"controller": "coding", "instruction": "Add a README", "wait_seconds": 30}, tasks.Completed)
	t.confirm(t.call("dispatch", object{"controller": "actions", "action": "apply-changes", "input": object{"task_id": task.TaskID}}, tasks.AwaitingApproval))

	t.heading("Next: `errandry install` adds Errandry to your client, and `errandry new block` starts a script of your own.")
}

func (t *tour) connect() error {
	env := environ.Current().Minimal()
	env["ERRANDRY_HOME"], env["HOME"], env["USERPROFILE"] = t.home, t.home, t.home
	repository := exec.CommandContext(t.ctx, "git", "init", "--quiet", t.project)
	if repository.Env = env.List(); repository.Run() != nil {
		return fault.New(fault.NotInstalled, "the demo needs git; install it, or add it to PATH")
	}
	stdio := transport.NewStdioWithOptions(t.build.Path, nil, []string{"mcp", "--workspace", t.project},
		transport.WithCommandFunc(func(_ context.Context, program string, _, args []string) (*exec.Cmd, error) {
			cmd := exec.Command(program, args...)
			cmd.Env = env.List()
			return cmd, nil
		}))
	t.client = client.NewClient(stdio, client.WithElicitationHandler(t))
	if err := t.client.Start(t.ctx); err != nil {
		return err
	}
	_, err := t.client.Initialize(t.ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "demo", Version: version}}})
	return err
}

func (t *tour) heading(text string) {
	if t.failure == nil {
		t.out.Line("\n%s", t.out.Paint(terminal.Bold, text))
	}
}

func (t *tour) confirm(task api.Task) {
	if task.Approval != nil {
		t.call("confirm", object{"approval_id": task.Approval.ApprovalID, "accept": true, "wait_seconds": 30}, tasks.Completed, tasks.Declined)
	}
}

// call shows a tool call and its reply, which must be in one of the states.
func (t *tour) call(tool string, args object, states ...tasks.State) (task api.Task) {
	if t.failure != nil {
		return task
	}
	shown, _ := plainjson.Marshal(args)
	t.out.Line("   %s %s %s", t.out.Paint(terminal.Faint, "model   "), t.out.Paint(terminal.Cyan, tool), shown)
	result, err := t.client.CallTool(t.ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
	if t.failure = err; err != nil {
		return task
	}
	if json.Unmarshal(result.RawStructuredContent, &task) != nil || !slices.Contains(states, task.State) {
		t.failure = fault.New(fault.Internal, "the demo did not expect this reply: %s", result.RawStructuredContent)
		return task
	}
	t.out.Line("   %s %s %s", t.out.Paint(terminal.Faint, "errandry"), t.out.Paint(stateStyles[task.State], string(task.State)), cmp.Or(string(task.Result), task.Next))
	if changes, ok := task.Facts["changes"]; ok {
		t.out.Line("            changes %s", changes)
	}
	return task
}

// Elicit shows the client's form, to the person if there is one.
func (t *tour) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	t.out.Line("\n     │ %s\n", strings.ReplaceAll(strings.TrimSpace(request.Params.Message), "\n", "\n     │ "))
	verdict := tasks.Approve
	if !terminal.IsTerminal(os.Stdin) {
		t.out.Line("   %s approve (there is no terminal, so the demo plays the person too)", t.out.Paint(terminal.Faint, "person  "))
	} else if answer, err := t.ask(ctx, "   Approve? [Y/n]"); err != nil {
		return nil, err
	} else if answer != "" && !typedVerdicts[answer].Allows() {
		verdict = tasks.Deny
	}
	return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{
		Action: mcp.ElicitationResponseActionAccept, Content: object{"decision": verdict},
	}}, nil
}
