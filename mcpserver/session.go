package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"errandry/internal/fault"
	"errandry/internal/outbox"
)

// stdioSession is the client on the other end of standard input and output.
type stdioSession struct {
	out           *outbox.Outbox
	notifications chan mcp.JSONRPCNotification

	mu           sync.Mutex
	initialized  bool
	handshook    bool // it is of the era in which notifications need no subscription
	subscription any  // the id of its subscription to changes of the tools
	client       mcp.Implementation
	capabilities mcp.ClientCapabilities
	asked        int
	questions    map[string]chan envelope
}

var (
	_ server.SessionWithClientInfo  = (*stdioSession)(nil)
	_ server.SessionWithElicitation = (*stdioSession)(nil)
)

func newStdioSession(out io.Writer) *stdioSession {
	return &stdioSession{out: outbox.New(out), notifications: make(chan mcp.JSONRPCNotification, 256), questions: map[string]chan envelope{}}
}

func (s *stdioSession) SessionID() string                                   { return "stdio" }
func (s *stdioSession) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }

func (s *stdioSession) Initialize()                           { s.with(func() { s.initialized = true }) }
func (s *stdioSession) SetClientInfo(info mcp.Implementation) { s.with(func() { s.client = info }) }

func (s *stdioSession) SetClientCapabilities(can mcp.ClientCapabilities) {
	s.with(func() { s.capabilities = can })
}

func (s *stdioSession) Initialized() (yes bool) {
	s.with(func() { yes = s.initialized })
	return yes
}

func (s *stdioSession) GetClientInfo() (info mcp.Implementation) {
	s.with(func() { info = s.client })
	return info
}

func (s *stdioSession) GetClientCapabilities() (can mcp.ClientCapabilities) {
	s.with(func() { can = s.capabilities })
	return can
}

func (s *stdioSession) with(locked func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	locked()
}

func (s *stdioSession) send(message any) {
	doc, err := json.Marshal(message)
	if err != nil {
		slog.Error("cannot encode a message", "error", err)
		return
	}
	_ = s.out.Send(doc, []byte("\n")) // a client that has left ends the input too
}

// reply sends a response, after the progress that led to it.
func (s *stdioSession) reply(response mcp.JSONRPCMessage) {
	for {
		select {
		case notification := <-s.notifications:
			s.notify(notification)
		default:
			s.send(response)
			return
		}
	}
}

func (s *stdioSession) refuse(id json.RawMessage, code fault.Code, message string) {
	s.send(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "error": map[string]any{
		"code": mcp.INVALID_REQUEST, "message": fmt.Sprintf("%s: %s", code, message), "data": map[string]any{"code": code},
	}})
}

func (s *stdioSession) forwardNotifications(ctx context.Context) {
	for {
		select {
		case notification := <-s.notifications:
			s.notify(notification)
		case <-ctx.Done():
			return
		}
	}
}

func (s *stdioSession) notify(notification mcp.JSONRPCNotification) {
	wanted := true
	s.with(func() {
		switch notification.Method {
		case mcp.MethodNotificationSubscriptionsAcknowledged:
			if filter, _ := notification.Params.AdditionalFields["notifications"].(mcp.SubscriptionFilter); filter.ToolsListChanged {
				s.subscription = notification.Params.Meta[mcp.MetaKeySubscriptionID]
			}
		case mcp.MethodNotificationToolsListChanged:
			if wanted = s.handshook || s.subscription != nil; s.subscription != nil {
				notification.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: s.subscription}
			}
		}
	})
	if wanted {
		s.send(notification)
	}
}

// RequestElicitation shows the client's form, and withdraws it when ctx ends.
func (s *stdioSession) RequestElicitation(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	var id int
	answer := make(chan envelope, 1)
	s.with(func() {
		s.asked++
		id, s.questions[strconv.Itoa(s.asked)] = s.asked, answer
	})
	defer s.with(func() { delete(s.questions, strconv.Itoa(id)) })
	s.send(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "method": mcp.MethodElicitationCreate, "params": request.Params})
	select {
	case response := <-answer:
		if response.Error != nil {
			return nil, fmt.Errorf("the client could not show the form: %s", response.Error)
		}
		result := &mcp.ElicitationResult{}
		return result, json.Unmarshal(response.Result, result)
	case <-ctx.Done():
		s.send(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "method": mcp.MethodNotificationCancelled, "params": map[string]any{"requestId": id}})
		return nil, context.Cause(ctx)
	}
}

// answered takes a response to a request of ours. Any other is dropped.
func (s *stdioSession) answered(response envelope) {
	s.with(func() {
		if answer, ok := s.questions[string(response.ID)]; ok {
			delete(s.questions, string(response.ID))
			answer <- response
		}
	})
}
