package acp

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"errandry/adapters/agent"
	"errandry/internal/fault"
	"errandry/internal/proc"
)

// vendorOptions keep Claude's agent, which has no flag for it, from starting the
// user's and the project's MCP servers, and from asking about the lent tools,
// which have their own consent. Agents ignore another vendor's options.
var vendorOptions = sdk.Meta{"claudeCode": json.RawMessage(`{"options": {"strictMcpConfig": true, "allowedTools": ["mcp__` + toolServerName + `"]}}`)}

// session is one task's conversation.
type session struct {
	*agent.Work
	process   *process
	id        sdk.SessionId
	stopTools func()

	mu        sync.Mutex
	turn      context.Context // nil between turns, as when history is replayed
	message   strings.Builder // the one being said
	messageID sdk.MessageId
	calls     map[sdk.ToolCallId]toolCall
}

func openSession(ctx context.Context, launch agent.Launch, work *agent.Work) (agent.Agent, error) {
	work.Redact(launch)
	s := &session{Work: work, stopTools: func() {}}
	var err error
	if s.process, err = start(ctx, work.Job.Executor.Name, launch, work.Dir, s.handle); err != nil {
		return nil, err
	}
	if err := s.load(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) load(ctx context.Context) (err error) {
	p, servers := s.process, []sdk.McpServer{}
	if tools := s.Job.Tools(); len(tools) > 0 && !p.can.McpCapabilities.Http {
		s.Notice("%s cannot reach MCP servers over HTTP, so it has none of the tools allowed to coding agents.", p.name)
	} else if len(tools) > 0 {
		server, stop, err := lendTools(ctx, s.Work, tools)
		if err != nil {
			return err
		}
		servers, s.stopTools = append(servers, server), stop
	}
	if s.id = sdk.SessionId(s.Work.Thread); s.id != "" {
		method := sdk.AgentMethodSessionLoad
		if p.can.SessionCapabilities.Resume != nil {
			method = sdk.AgentMethodSessionResume // the same, without replaying the history
		}
		_, err := call[any](ctx, p, method, sdk.LoadSessionRequest{Meta: vendorOptions, SessionId: s.id, Cwd: s.Dir, McpServers: servers})
		if !fault.Is(err, agent.Failed) {
			return err
		}
		s.Log(err.Error())
	}
	created, err := call[sdk.NewSessionResponse](ctx, p, sdk.AgentMethodSessionNew, sdk.NewSessionRequest{Meta: vendorOptions, Cwd: s.Dir, McpServers: servers})
	s.id = created.SessionId
	return err
}

func (s *session) Thread() string { return string(s.id) }

func (s *session) Start(ctx context.Context, prompt string) (<-chan error, error) {
	turn, end := context.WithCancel(ctx)
	s.mu.Lock()
	s.turn, s.calls = turn, map[sdk.ToolCallId]toolCall{}
	s.mu.Unlock()
	done := make(chan error, 1)
	go func() {
		err := s.prompt(ctx, prompt)
		end()
		s.mu.Lock()
		s.endMessage()
		s.turn = nil
		s.mu.Unlock()
		done <- err
	}()
	return done, nil
}

func (s *session) prompt(ctx context.Context, text string) error {
	p := s.process
	// On a cancel, the agent gets a moment to save its conversation, and is then stopped.
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(proc.Grace, func() { giveUp(); p.stop() })
		_ = p.conn.SendNotification(patient, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: s.id})
	})()
	reply, err := sdk.SendRequest[sdk.PromptResponse](p.conn, patient, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{
		SessionId: s.id, Prompt: []sdk.ContentBlock{sdk.TextBlock(text)},
	})
	if err := p.explain(ctx, err); err != nil {
		return err
	}
	if reply.Usage != nil {
		s.Used(reply.Usage.TotalTokens)
	}
	switch reply.StopReason {
	case sdk.StopReasonEndTurn:
		return nil
	case sdk.StopReasonMaxTokens:
		return agent.Failure(agent.ContextFull, p.name, "it ran out of tokens")
	case sdk.StopReasonCancelled: // how some agents take a refusal
		s.Notice("%s ended its turn early.", p.name)
		return nil
	}
	return agent.Failure(agent.Failed, p.name, "it ended its turn with "+string(reply.StopReason))
}

func (s *session) Close() {
	s.process.stop()
	s.stopTools()
}
