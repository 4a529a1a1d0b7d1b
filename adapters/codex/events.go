package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"errandry/adapters/agent"
	"errandry/internal/fault"
)

// event holds the members of every notification that a task follows.
type event struct {
	Item       item
	ItemID     string
	Delta      string
	Plan       []agent.PlanStep
	RequestID  json.RawMessage
	Error      turnError
	WillRetry  bool
	TokenUsage struct{ Last struct{ TotalTokens int64 } }
	Turn       struct {
		Status string
		Error  turnError
	}
}

type item struct {
	Type, ID, ClientID, Text  string
	Command, AggregatedOutput string
	ExitCode                  int
	Changes                   []struct {
		Path, Diff string
		Kind       struct {
			Type     string
			MovePath string `json:"move_path"`
		}
	}
}

// observe follows a notification. It runs on the server's one reader, so it never waits.
func (t *thread) observe(m message) {
	var e event
	_ = json.Unmarshal(m.Params, &e) // a member of another type leaves the others usable
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.turn
	if current == nil {
		return
	}
	switch m.Method {
	case "item/started":
		t.started(e.Item)
	case "item/completed":
		t.completed(e.Item)
	case "item/commandExecution/outputDelta":
		current.streamed[e.ItemID] = true
		_, _ = io.WriteString(t.Job.Log(), e.Delta)
	case "turn/plan/updated":
		t.Planned(e.Plan)
	case "thread/tokenUsage/updated":
		t.Used(e.TokenUsage.Last.TotalTokens)
	case "serverRequest/resolved":
		if withdraw := current.asking[string(e.RequestID)]; withdraw != nil {
			withdraw()
		}
	case "error":
		if e.WillRetry {
			t.Doing("retrying: " + e.Error.Message)
		}
	case "turn/completed":
		var err error
		if e.Turn.Status != "completed" {
			err = e.Turn.Error.failure(e.Turn.Status)
		}
		select {
		case current.outcome <- err:
		default:
		}
	}
}

func (t *thread) started(it item) {
	current := t.turn
	if it.Type == "userMessage" {
		if i := slices.IndexFunc(current.unread, func(s steer) bool { return s.id == it.ClientID }); i >= 0 {
			current.unread[i].recorded = true
		}
		return
	}
	// The model has spoken, so it has seen all that was recorded before.
	current.unread = slices.DeleteFunc(current.unread, func(s steer) bool { return s.recorded })
	switch it.Type {
	case "commandExecution":
		t.commands = true
		t.Doing("$ " + it.Command)
	case "fileChange":
		edit := edit{}
		for _, change := range it.Changes {
			edit.paths = append(edit.paths, change.Path)
			edit.diff += strings.TrimSuffix(fmt.Sprintf("%s %s -> %s", change.Kind.Type, change.Path, change.Kind.MovePath), " -> ") + "\n" + change.Diff + "\n"
		}
		current.edits[it.ID] = edit
		t.Doing("editing " + strings.Join(edit.paths, ", "))
	}
}

// edit is a file change. The request to approve one says only which it is.
type edit struct {
	paths []string
	diff  string
}

func (t *thread) completed(it item) {
	switch it.Type {
	case "agentMessage":
		t.Said(it.Text)
	case "commandExecution":
		if !t.turn.streamed[it.ID] {
			t.Log(it.AggregatedOutput)
		}
		if it.ExitCode != 0 {
			t.Log(fmt.Sprint("exit code ", it.ExitCode))
		}
	}
	delete(t.turn.edits, it.ID)
	delete(t.turn.streamed, it.ID)
}

type turnError struct {
	Message        string
	CodexErrorInfo json.RawMessage // a word, or an object with that word as its one key
}

var codes = map[string]fault.Code{
	"unauthorized":                   agent.NotLoggedIn,
	"usageLimitExceeded":             fault.RateLimited,
	"rateLimitExceeded":              fault.RateLimited,
	"contextWindowExceeded":          agent.ContextFull,
	"serverOverloaded":               agent.ModelUnreachable,
	"internalServerError":            agent.ModelUnreachable,
	"httpConnectionFailed":           agent.ModelUnreachable,
	"responseStreamConnectionFailed": agent.ModelUnreachable,
	"responseStreamDisconnected":     agent.ModelUnreachable,
	"responseTooManyFailedAttempts":  agent.ModelUnreachable,
}

func (e turnError) failure(status string) error {
	var word string
	var detailed map[string]struct{ HTTPStatusCode int }
	_, _ = json.Unmarshal(e.CodexErrorInfo, &word), json.Unmarshal(e.CodexErrorInfo, &detailed)
	code := codes[word]
	for word, detail := range detailed {
		if code = codes[word]; detail.HTTPStatusCode != 0 {
			code = agent.CodeOfStatus(detail.HTTPStatusCode)
		}
	}
	switch { // Codex files these under "other"
	case strings.Contains(e.Message, "Missing environment variable"):
		code = agent.NotLoggedIn
	case code == "" && strings.Contains(e.Message, "stream disconnected"):
		code = agent.ModelUnreachable
	}
	return agent.Failure(cmp.Or(code, agent.Failed), name, cmp.Or(e.Message, "the turn was "+status))
}
