package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	sdk "github.com/coder/acp-go-sdk"

	"errandry/adapters/agent"
)

// maxMessage bounds one message of an agent's.
const maxMessage = 1 << 20

// toolCall is what an agent has said so far of one of its calls. A request for
// permission may add nothing to it.
type toolCall struct {
	title   string
	kind    sdk.ToolKind
	input   json.RawMessage
	content []sdk.ToolCallContent
}

func refuseAll(_ context.Context, method string, _ json.RawMessage) (any, *sdk.RequestError) {
	return nil, sdk.NewMethodNotFound(method)
}

// handle answers what the agent sends.
func (s *session) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	switch method {
	case sdk.ClientMethodSessionUpdate:
		var notification sdk.SessionNotification
		if json.Unmarshal(params, &notification) == nil {
			s.update(notification.Update)
		}
		return nil, nil
	case sdk.ClientMethodSessionRequestPermission:
		var request sdk.RequestPermissionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, sdk.NewInvalidParams(err.Error())
		}
		return sdk.RequestPermissionResponse{Outcome: s.permit(ctx, request)}, nil
	}
	return refuseAll(ctx, method, params)
}

func (s *session) update(u sdk.SessionUpdate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.turn == nil:
	case u.AgentMessageChunk != nil:
		if id := u.AgentMessageChunk.MessageId; id != nil && *id != s.messageID {
			s.endMessage()
			s.messageID = *id
		}
		if text := u.AgentMessageChunk.Content.Text; text != nil && s.message.Len() < maxMessage {
			s.message.WriteString(text.Text)
		}
	case u.ToolCall != nil:
		s.endMessage()
		s.calls[u.ToolCall.ToolCallId] = toolCall{u.ToolCall.Title, u.ToolCall.Kind, u.ToolCall.RawInput, u.ToolCall.Content}
		s.Doing(u.ToolCall.Title)
	case u.ToolCallUpdate != nil:
		v := u.ToolCallUpdate
		title := s.calls[v.ToolCallId].title
		call := s.merge(sdk.ToolCallUpdate{ToolCallId: v.ToolCallId, Title: v.Title, Kind: v.Kind, RawInput: v.RawInput, Content: v.Content})
		if call.title != title { // some announce a call before they know its command
			s.Doing(call.title)
		}
		if status, _ := v.Status.Value(); status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed {
			s.Log(describe(call.content))
			delete(s.calls, v.ToolCallId)
		}
	case u.Plan != nil:
		var steps []agent.PlanStep
		for _, entry := range u.Plan.Entries {
			steps = append(steps, agent.PlanStep{Step: entry.Content, Status: string(entry.Status)})
		}
		s.Planned(steps)
	}
}

func (s *session) endMessage() {
	if s.message.Len() > 0 {
		s.Said(s.message.String())
		s.message.Reset()
	}
}

func (s *session) merge(u sdk.ToolCallUpdate) toolCall {
	call := s.calls[u.ToolCallId]
	call = toolCall{
		*cmp.Or(u.Title.Ptr(), &call.title), *cmp.Or(u.Kind.Ptr(), &call.kind),
		*cmp.Or(u.RawInput.Ptr(), &call.input), *cmp.Or(u.Content.Ptr(), &call.content),
	}
	s.calls[u.ToolCallId] = call
	return call
}

func (s *session) permit(ctx context.Context, request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	s.mu.Lock()
	turn, call := s.turn, toolCall{}
	if turn != nil {
		s.endMessage()
		call = s.merge(request.ToolCall)
	}
	s.mu.Unlock()
	if turn == nil {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	defer context.AfterFunc(turn, withdraw)()

	// Only "once" is ever chosen: "always" would last in the agent's own settings.
	what, wanted := "go ahead with: "+call.title, sdk.PermissionOptionKindRejectOnce
	if s.ReadOnly && slices.Contains([]sdk.ToolKind{sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove}, call.kind) {
		s.Refuse(what, "the task is read-only")
	} else if s.Ask(ctx, what, strings.TrimSpace(call.title+"\n"+string(call.input)+"\n"+describe(call.content))) {
		wanted = sdk.PermissionOptionKindAllowOnce
	}
	for _, option := range request.Options {
		if option.Kind == wanted && turn.Err() == nil {
			return sdk.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

func describe(contents []sdk.ToolCallContent) string {
	var parts []string
	for _, content := range contents {
		if edit := content.Diff; edit != nil {
			parts = append(parts, udiff.Unified(edit.Path, edit.Path, *cmp.Or(edit.OldText, new("")), edit.NewText))
		} else if content.Content != nil && content.Content.Content.Text != nil {
			parts = append(parts, content.Content.Content.Text.Text)
		}
	}
	return strings.Join(parts, "\n")
}
