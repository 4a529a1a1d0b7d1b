package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// request holds the members of every request that Codex sends.
type request struct {
	ItemID, Command, Cwd, Reason, GrantRoot string
	NetworkApprovalContext                  struct{ Host string }
	Permissions, AdditionalPermissions      json.RawMessage
	Questions                               []struct{ ID, Question string }
	Tool                                    string
	Arguments                               json.RawMessage
}

// prepareAnswer notes what a request refers to, while the reader still has the
// messages in order, and returns the step that may wait for a person. Every
// request gets an answer, or its turn would hang. The thread is nil if no task
// owns the request.
func (t *thread) prepareAnswer(m message) func() object {
	unanswerable := object{"id": m.ID, "error": object{"code": -32601, "message": "Errandry does not answer " + m.Method}}
	if t == nil {
		return func() object { return unanswerable }
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var r request
	current := t.turn
	if json.Unmarshal(m.Params, &r) != nil || current == nil {
		return func() object { return unanswerable }
	}
	ctx, withdraw := context.WithCancel(current.ctx)
	current.asking[string(m.ID)] = withdraw
	edit := current.edits[r.ItemID]
	return func() object {
		defer withdraw()
		if result := t.answer(ctx, m.Method, r, edit); result != nil {
			return object{"id": m.ID, "result": result}
		}
		return unanswerable
	}
}

func (t *thread) answer(ctx context.Context, method string, r request, edit edit) object {
	switch method {
	case "item/commandExecution/requestApproval":
		what, detail := "run outside its sandbox: "+r.Command, r.Command+"\n\nIn: "+r.Cwd
		if host := r.NetworkApprovalContext.Host; host != "" {
			what, detail = "connect to "+host, detail+"\nConnects to: "+host
		}
		if extra := string(r.AdditionalPermissions); extra != "" && extra != "null" {
			detail += "\nWith: " + extra
		}
		return decision(t.letOut(ctx, what, detail, r.Reason))
	case "item/fileChange/requestApproval":
		if edit.diff == "" {
			t.Refuse("change files", "Codex did not say which")
			return decision(false)
		}
		if r.GrantRoot != "" {
			edit.diff += "\nAnd from now on anything under: " + r.GrantRoot
		}
		return decision(t.letOut(ctx, "change "+strings.Join(edit.paths, ", "), edit.diff, r.Reason))
	case "item/permissions/requestApproval":
		if t.letOut(ctx, "widen its sandbox for this turn: "+string(r.Permissions), string(r.Permissions), r.Reason) {
			return object{"permissions": r.Permissions, "scope": "turn"}
		}
		return object{"permissions": object{}, "scope": "turn"}
	case "item/tool/call":
		return t.callTool(ctx, r)
	case "item/tool/requestUserInput":
		answers := object{}
		for _, question := range r.Questions {
			t.Refuse("ask: "+question.Question, "nobody can answer during a turn; dispatch the answer with this task_id")
			answers[question.ID] = object{"answers": []string{"Nobody can answer now. Use your judgement, or end your turn with the question."}}
		}
		return object{"answers": answers}
	case "mcpServer/elicitation/request":
		t.Refuse("fill in an MCP server's form", "a task has no MCP server of Codex's")
		return object{"action": "decline", "content": nil}
	case "currentTime/read":
		return object{"currentTimeAt": time.Now().Unix()}
	}
	return nil
}

// letOut asks a person to allow something that the sandbox does not.
func (t *thread) letOut(ctx context.Context, what, detail, reason string) bool {
	if reason != "" {
		detail += fmt.Sprintf("\nThe agent's reason, unchecked: %q", reason)
	}
	allowed := t.Ask(ctx, what, detail)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.escaped = t.escaped || allowed
	return allowed
}

// decision never says "cancel", so that a refusal lets the turn go on.
func decision(allowed bool) object {
	if allowed {
		return object{"decision": "accept"}
	}
	return object{"decision": "decline"}
}

func (t *thread) callTool(ctx context.Context, r request) object {
	result := t.CallTool(ctx, r.Tool, r.Arguments)
	items := []object{}
	for _, raw := range result.Content {
		var content struct{ Type, Text, MimeType, Data string }
		switch _ = json.Unmarshal(raw, &content); content.Type {
		case "text":
			items = append(items, object{"type": "inputText", "text": content.Text})
		case "image":
			items = append(items, object{"type": "inputImage", "imageUrl": "data:" + content.MimeType + ";base64," + content.Data})
		default:
			items = append(items, object{"type": "inputText", "text": string(raw)})
		}
	}
	if len(items) == 0 {
		items = append(items, object{"type": "inputText", "text": string(result.Structured)})
	}
	return object{"success": !result.IsError, "contentItems": items}
}
