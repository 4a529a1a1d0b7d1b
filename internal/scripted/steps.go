package scripted

import (
	"encoding/json"
	"fmt"
	"strings"
)

type object = map[string]any

// Step answers one call of the model. It may block.
type Step func(*Request) Reply

// Reply is words, tool calls or a failure.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Code is the provider's name for a failure. It comes with Status, or else
	// in the middle of a stream.
	Code   string
	Status int
}

// ToolCall is a call as Codex's model would make it.
type ToolCall struct {
	Namespace, Name string
	Args            map[string]any
}

const shellTool = "exec_command"

// Say ends the turn with a message.
func Say(text string) Step { return func(*Request) Reply { return Reply{Text: text} } }

// Call calls a tool of the agent's.
func Call(name string, args map[string]any) Step { return call(ToolCall{Name: name, Args: args}) }

// CallMCP calls a tool of one of Codex's MCP servers.
func CallMCP(server, tool string, args map[string]any) Step {
	return call(ToolCall{"mcp__" + strings.ReplaceAll(server, "-", "_"), tool, args})
}

func call(calls ...ToolCall) Step { return func(*Request) Reply { return Reply{Calls: calls} } }

// Shell runs a command.
func Shell(command string) Step { return Call(shellTool, object{"cmd": command, "login": false}) }

// Escalate asks to run commands outside the sandbox, all at once.
func Escalate(commands ...string) Step {
	calls := make([]ToolCall, len(commands))
	for i, command := range commands {
		calls[i] = ToolCall{Name: shellTool, Args: object{
			"cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": "the script says so",
		}}
	}
	return call(calls...)
}

// Patch has Codex add a file of one line with its own editing tool.
func Patch(path, line string) Step {
	return Shell(fmt.Sprintf("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\nEOF", path, line))
}

// Fail answers with an HTTP status, or with status 0 fails in the stream.
func Fail(status int, code string) Step {
	return func(*Request) Reply { return Reply{Status: status, Code: code} }
}

// Hold closes reached, and then answers nothing until the agent gives up.
func Hold(reached chan<- struct{}) Step {
	return func(r *Request) Reply {
		close(reached)
		<-r.Gone
		return Reply{}
	}
}

func (r Reply) failure() object {
	return object{"type": r.Code, "code": r.Code, "message": "scripted failure: " + r.Code}
}

func responsesEvents(reply Reply, serial int) []any {
	id := fmt.Sprint("r", serial)
	if reply.Code != "" {
		return []any{object{"type": "response.failed", "response": object{"id": id, "error": reply.failure()}}}
	}
	var events []any
	add := func(item object) { events = append(events, object{"type": "response.output_item.done", "item": item}) }
	if reply.Text != "" {
		add(object{"type": "message", "role": "assistant", "id": "msg_" + id, "content": []object{{"type": "output_text", "text": reply.Text}}})
	}
	for i, call := range reply.Calls {
		args, _ := json.Marshal(call.Args)
		item := object{"type": "function_call", "call_id": fmt.Sprint(id, "c", i), "name": call.Name, "arguments": string(args)}
		if call.Namespace != "" {
			item["namespace"] = call.Namespace
		}
		add(item)
	}
	usage := object{"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
	return append(events, object{"type": "response.completed", "response": object{"id": id, "usage": usage}})
}

func geminiEvents(reply Reply, _ int) []any {
	var parts []object
	if reply.Text != "" {
		parts = append(parts, object{"text": reply.Text})
	}
	for _, call := range reply.Calls {
		if call.Name == shellTool {
			call.Name, call.Args = "run_shell_command", object{"command": call.Args["cmd"]}
		}
		parts = append(parts, object{"functionCall": object{"name": call.Name, "args": call.Args}})
	}
	return []any{object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}}}}
}
