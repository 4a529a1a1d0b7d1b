package testbed

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

// Server is an `errandry serve` or an `errandry worker` in the foreground.
type Server struct {
	T      T
	Cmd    *exec.Cmd
	URL    string
	Exited chan struct{}

	mu  sync.Mutex
	log strings.Builder
}

// Serve starts a server on a free port of loopback.
func (b *Bed) Serve(flags ...string) *Server {
	b.T.Helper()
	return b.foreground("serving HTTP", append([]string{"serve", "--http", "127.0.0.1:0"}, flags...))
}

// Work starts a worker.
func (b *Bed) Work(flags ...string) *Server {
	b.T.Helper()
	return b.foreground("started", append([]string{"worker"}, flags...))
}

// Token makes a token.
func (b *Bed) Token(name string, flags ...string) string {
	b.T.Helper()
	return strings.TrimSpace(b.Run(append([]string{"token", "create", name}, flags...)...).Stdout)
}

func (b *Bed) foreground(readyLine string, args []string) *Server {
	b.T.Helper()
	s := &Server{T: b.T, Cmd: b.Command(args...), Exited: make(chan struct{})}
	stderr, err := s.Cmd.StderrPipe()
	Must(b.T, err)
	Must(b.T, s.Cmd.Start())
	ready := make(chan string, 1)
	go func() {
		defer close(s.Exited)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			s.mu.Lock()
			s.log.WriteString(lines.Text() + "\n")
			s.mu.Unlock()
			if gjson.Get(lines.Text(), "msg").Str == readyLine {
				ready <- gjson.Get(lines.Text(), "address").Str
			}
		}
		_ = s.Cmd.Wait()
	}()
	b.T.Cleanup(func() {
		// The second signal ends a drain.
		for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
			_ = s.Cmd.Process.Signal(signal)
			select {
			case <-s.Exited:
			case <-time.After(5 * time.Second):
			}
		}
		if log := s.Log(); strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
			b.T.Errorf("the log of errandry %s:\n%s", args[0], log)
		}
	})
	select {
	case address := <-ready:
		s.URL = "http://" + address
	case <-s.Exited:
		b.T.Fatalf("errandry %s exited:\n%s", args[0], s.Log())
	}
	return s
}

// Log returns what the process has logged.
func (s *Server) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2000}, Timeout: Patience}

// Fetch makes a request. Headers come in pairs of name and value.
func (s *Server) Fetch(method, path, token, body string, headers ...string) (status int, reply string, err error) {
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := web.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

// ModernMeta is what each request carries in the protocol of 2026-07-28, from a
// client that has a form.
var ModernMeta = Args{
	"io.modelcontextprotocol/protocolVersion":    "2026-07-28",
	"io.modelcontextprotocol/clientInfo":         Args{"name": "testbed", "version": "1"},
	"io.modelcontextprotocol/clientCapabilities": Args{"elicitation": Args{"form": Args{}}},
}

// Exchange calls a tool over HTTP. Params has at least its name.
func (s *Server) Exchange(token string, params Args) (Reply, error) {
	params["_meta"] = ModernMeta
	status, body, err := s.Fetch(http.MethodPost, "/mcp", token, encode(Args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", params["name"].(string))
	result := gjson.Get(body, "result")
	if err == nil && !result.Exists() {
		err = fmt.Errorf("HTTP %d: %s", status, body)
	}
	return ReplyOf(result), err
}

// Try calls a tool that may refuse.
func (s *Server) Try(token, tool string, args any) Reply {
	s.T.Helper()
	reply, err := s.Exchange(token, Args{"name": tool, "arguments": args})
	Must(s.T, err)
	return reply
}

// Decide calls confirm for the task's approval, and answers the form if one comes.
func (s *Server) Decide(token string, task Reply, decision string) (Reply, error) {
	params := Args{"name": "confirm", "arguments": Args{"approval_id": task.Approval(), "accept": true, "wait_seconds": 0}}
	reply, err := s.Exchange(token, params)
	if state := reply.Whole.Get("requestState"); state.Exists() {
		params["requestState"], params["inputResponses"] = state.Str, Args{"decision": Choose(decision)(state)}
		return s.Exchange(token, params)
	}
	return reply, err
}

// Expect waits until the task is in a state, and fails if it ends in another.
func (s *Server) Expect(token string, task Reply, state string) Reply {
	s.T.Helper()
	return expect(s.T, task, state, func() Reply { return s.Try(token, "status", Args{"task_id": task.ID()}) })
}
