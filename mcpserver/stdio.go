package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"errandry/internal/api"
	"errandry/internal/fault"
)

const (
	callsAtOnce = 10_000
	// lastWords is how long calls have to finish after the input has ended.
	lastWords = time.Second
	edge      = 512 // of a message that is too large, searched for its id
)

// ServeStdio serves one client until its input ends. It replaces mcp-go's own
// loop, whose few workers a handful of waiting calls would starve, and which
// puts no limit on a message's size.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.load(ctx, false) // before there is a session, to which the first list is no change
	session := newStdioSession(out)
	if err := s.MCP.RegisterSession(ctx, session); err != nil {
		return err
	}
	ctx = s.MCP.WithContext(ctx, session)
	go session.forwardNotifications(ctx)

	handle := func(message []byte) {
		if reply := s.MCP.HandleMessage(ctx, message); reply != nil {
			session.reply(reply)
		}
	}
	calls := make(chan struct{}, callsAtOnce)
	lines := bufio.NewReaderSize(in, 64<<10)
	for {
		message, oversized, err := readMessage(lines)
		var head envelope
		switch {
		case oversized:
			session.refuse(idAtEdges(message), fault.TooLarge, fmt.Sprintf("a request takes at most %d MiB; put large content in a file and name that", api.MessageLimit>>20))
		case len(bytes.TrimSpace(message)) == 0:
		case json.Unmarshal(message, &head) != nil || head.ID == nil:
			handle(message) // malformed, or a notification
		case head.Method == mcp.MethodInitialize:
			session.with(func() { session.handshook = true })
			handle(message) // later messages depend on it
		case head.Method == "" && (head.Result != nil || head.Error != nil):
			session.answered(head)
		case head.Method == mcp.MethodSubscriptionsListen:
			go handle(message) // lasts as long as the client does
		case len(calls) == callsAtOnce:
			session.refuse(head.ID, fault.RateLimited, fmt.Sprintf("%d calls are already under way", callsAtOnce))
		default:
			calls <- struct{}{}
			go func() {
				defer func() { <-calls }()
				handle(message)
			}()
		}
		if errors.Is(err, io.EOF) {
			awaitCalls(calls)
			return nil
		} else if err != nil {
			return err
		}
	}
}

// envelope is as much of a message as it takes to route it.
type envelope struct {
	ID     json.RawMessage `json:"id"`
	Method mcp.MCPMethod   `json:"method"`
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

// awaitCalls returns when it has taken every slot, or has waited long enough.
func awaitCalls(calls chan struct{}) {
	over := time.After(lastWords)
	for range callsAtOnce {
		select {
		case calls <- struct{}{}:
		case <-over:
			return
		}
	}
}

// readMessage reads a line. Of one that is too large it keeps only the edges.
func readMessage(lines *bufio.Reader) (message []byte, oversized bool, err error) {
	for {
		piece, err := lines.ReadSlice('\n')
		message = append(message, piece...)
		if oversized = oversized || len(message) > api.MessageLimit+len("\r\n"); oversized {
			message = append(message[:edge], message[len(message)-edge:]...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return message, oversized, err
		}
	}
}

// idAtEdges finds a request's id before or after its params, so that the client
// learns which call was refused instead of waiting for it.
func idAtEdges(edges []byte) json.RawMessage {
	const member, id = `\s*"\w+"\s*:\s*"[^"\\]*"\s*`, `\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`
	for _, pattern := range []string{`^\s*\{(?:` + member + `,)*` + id, `,` + id + `(?:,` + member + `)*\}\s*$`} {
		if match := regexp.MustCompile(pattern).FindSubmatch(edges); match != nil && json.Valid(match[1]) {
			return match[1]
		}
	}
	return nil
}
