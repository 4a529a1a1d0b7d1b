package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"errandry/internal/api"
	"errandry/internal/tasks"
)

const (
	// decisionField is the form's one field. It is required and has no default,
	// because some clients accept an empty form without showing it.
	decisionField = "decision"
	// callLimit keeps the form and the wait after it within what clients allow a call.
	callLimit = 50 * time.Second
)

// confirm shows a person the form, where the client has one, before the service
// says how things stand. Only an answer that carries the form's token counts.
func (s *Server) confirm(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args api.ConfirmArgs
	if err := api.Decode(call.Params.RawArguments, &args); err != nil {
		return nil, err
	}
	_, can := clientOf(ctx)
	hasForm := can.Elicitation != nil && (can.Elicitation.Form != nil || can.Elicitation.URL == nil)

	switch token := call.Params.RequestState; {
	case args.Accept == nil || !*args.Accept || !hasForm:
	case token != "":
		if err := s.answer(ctx, args.ApprovalID, token, server.ElicitationResponse(call.Params.InputResponses, decisionField)); err != nil {
			return nil, err
		}
	default:
		form, err := api.OpenForm.Call(ctx, s.conn, args)
		if err != nil {
			return nil, err
		}
		if form.Token != "" && server.IsModernRequest(ctx) {
			return server.NewInputRequestBuilder(form.Token).Elicit(decisionField, elicitation(form.Question)).ToolResult(), nil
		}
		if asked := time.Now(); form.Token != "" {
			s.elicit(ctx, form)
			if args.WaitSeconds != nil {
				args.WaitSeconds = new(min(*args.WaitSeconds, (callLimit - time.Since(asked)).Seconds()))
			}
		}
	}
	doc, _ := json.Marshal(args)
	reply, err := s.conn.Call(ctx, api.Confirm.Spec, doc)
	return structured(reply), err
}

// elicit asks a client of the earlier protocol era. It returns on an answer, on
// a decision made elsewhere, or when the call can wait no longer; the form then
// stays open, and a late answer still counts.
func (s *Server) elicit(ctx context.Context, form api.Form) {
	approval := api.ConfirmArgs{ApprovalID: form.Question.ApprovalID}
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	meta := api.Meta{Client: api.MetaOf(ctx).Client}
	open, withdraw := context.WithDeadline(api.WithMeta(context.WithoutCancel(ctx), meta), form.Question.ExpiresAt)
	go func() {
		defer stopWaiting()
		defer withdraw()
		result, _ := s.MCP.RequestElicitation(open, mcp.ElicitationRequest{Params: elicitation(form.Question)})
		if result == nil {
			return
		}
		if err := s.answer(context.WithoutCancel(open), approval.ApprovalID, form.Token, result); err != nil {
			slog.Warn("a form's answer did not count", "error", err)
		}
	}()
	if closed, _ := api.Decided.Call(waiting, s.conn, approval); closed {
		withdraw()
	}
}

// answer passes on what came back. Anything but an accepted form with a
// decision is no verdict: clients decline forms that they never showed.
func (s *Server) answer(ctx context.Context, approvalID, token string, result *mcp.ElicitationResult) error {
	answer := api.FormAnswer{ApprovalID: approvalID, Token: token}
	if result != nil && result.Action == mcp.ElicitationResponseActionAccept {
		content, _ := result.Content.(map[string]any)
		decision, _ := content[decisionField].(string)
		answer.Verdict = tasks.Verdict(decision)
	}
	_, err := api.AnswerForm.Call(ctx, s.conn, answer)
	return err
}

func elicitation(question api.Question) mcp.ElicitationParams {
	var message strings.Builder
	fmt.Fprintf(&message, "%s\nWorkspace: %s", question.Summary, question.Workspace)
	if question.Origin != "" {
		fmt.Fprintf(&message, "\nFrom: %s", question.Origin)
	}
	if question.Stream != "" {
		fmt.Fprintf(&message, "\nOnly the start fits here. To see all of it, run `errandry approve %.8s` or open `errandry ui`.", question.TaskID)
	}
	if question.Detail != "" {
		fmt.Fprintf(&message, "\n\n%s", question.Detail)
	}
	help := "approve allows it once."
	if question.Subject != "" {
		help += " always also allows this version from now on, with any input."
	}
	return mcp.ElicitationParams{
		Message: message.String(),
		RequestedSchema: map[string]any{
			"type": "object", "required": []string{decisionField},
			"properties": map[string]any{
				decisionField: map[string]any{"type": "string", "title": "Decision", "description": help, "enum": question.Verdicts()},
			},
		},
	}
}
