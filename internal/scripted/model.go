// Package scripted is a model server on loopback that answers from a script,
// so that tests and benchmarks can run real agents with no hosted model. It
// speaks OpenAI's Responses API, for Codex, and the Gemini API.
package scripted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// Model is a running server.
type Model struct {
	URL string

	server  *httptest.Server
	mu      sync.Mutex
	scripts map[string]*Script
	replies int
}

// Script is the answers to one prompt.
type Script struct {
	model    *Model
	steps    []Step
	requests []*Request
}

// Request is one call of the model.
type Request struct {
	Body []byte // the conversation so far, and the tools on offer
	// Output is what the latest tool call returned.
	Output string
	// Gone is closed when the agent stops waiting for the answer.
	Gone <-chan struct{}
}

// Start serves until Close.
func Start() *Model {
	m := &Model{scripts: map[string]*Script{}}
	m.server = httptest.NewServer(http.HandlerFunc(m.serve))
	m.URL = m.server.URL
	return m
}

// Close stops the server.
func (m *Model) Close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// On gives the answers, one for each call, for as long as cue is the latest cue
// in a conversation. A cue is plain words that no other prompt contains. With no
// cue, or no step left, the model says "done".
func (m *Model) On(cue string, steps ...Step) *Script {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts[cue] = &Script{model: m, steps: steps}
	return m.scripts[cue]
}

// Requests returns the calls that the script has received.
func (s *Script) Requests() []*Request {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	return s.requests
}

// next picks the step for a request, and a serial number for its ids.
func (m *Model) next(request *Request, conversation []byte) (Step, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replies++
	latest, script := -1, &Script{}
	for cue, candidate := range m.scripts {
		if at := bytes.LastIndex(conversation, []byte(cue)); at > latest {
			latest, script = at, candidate
		}
	}
	script.requests = append(script.requests, request)
	if n := len(script.requests); n <= len(script.steps) {
		return script.steps[n-1], m.replies
	}
	return Say("done"), m.replies
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	var events func(Reply, int) []any
	switch {
	case strings.HasSuffix(r.URL.Path, "/responses"):
		events = responsesEvents
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		events = geminiEvents
	default:
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	conversation, output := read(body)
	request := &Request{Body: body, Output: output, Gone: r.Context().Done()}
	step, serial := m.next(request, conversation)
	reply := step(request)
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(object{"error": reply.failure()})
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events(reply, serial) {
		data, _ := json.Marshal(event)
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	}
}

// read returns what the user has said, and the latest output of a tool.
func read(body []byte) (said []byte, output string) {
	var request struct {
		Input, Contents []struct {
			Role            string
			Content, Output json.RawMessage
			Parts           []struct {
				Text             string
				FunctionResponse json.RawMessage
			}
		}
	}
	_ = json.Unmarshal(body, &request)
	for _, item := range append(request.Input, request.Contents...) {
		if item.Output != nil && json.Unmarshal(item.Output, &output) != nil {
			output = string(item.Output)
		}
		if item.Role != "user" {
			continue
		}
		said = append(said, item.Content...)
		for _, part := range item.Parts {
			said = append(said, part.Text...)
			if part.FunctionResponse != nil {
				output = string(part.FunctionResponse)
			}
		}
	}
	return said, output
}
