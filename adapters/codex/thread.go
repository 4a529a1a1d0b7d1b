package codex

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"errandry/adapters/agent"
	"errandry/internal/fault"
)

// interruptWithin is how long a turn may take to stop before its server is stopped.
const interruptWithin = 10 * time.Second

// thread is one task's conversation.
type thread struct {
	*agent.Work
	server   *server
	release  func()
	id       string
	settings string
	network  bool

	// steering keeps a turn from ending while a steer is on its way.
	steering sync.Mutex
	turnID   string

	mu       sync.Mutex
	turn     *turn
	commands bool // one has run since the last clean-up
	escaped  bool // one has run outside the sandbox
}

// turn is what is known of the turn under way, under the thread's lock.
type turn struct {
	ctx      context.Context // ends with the turn
	end      context.CancelFunc
	outcome  chan error
	unread   []steer
	edits    map[string]edit // by item
	streamed map[string]bool // the commands whose output is already logged
	asking   map[string]context.CancelFunc
}

// steer is a message that the model has not answered yet.
type steer struct {
	id, text string
	recorded bool // it is in the conversation
}

func (t *thread) Thread() string { return t.id }

func (t *thread) Start(ctx context.Context, prompt string) (<-chan error, error) {
	current, err := t.begin(ctx, prompt)
	if err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	go func() { done <- t.finish(ctx, current) }()
	return done, nil
}

func (t *thread) begin(ctx context.Context, prompt string) (*turn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	current := &turn{outcome: make(chan error, 1), edits: map[string]edit{}, streamed: map[string]bool{}, asking: map[string]context.CancelFunc{}}
	current.ctx, current.end = context.WithCancel(ctx)
	t.mu.Lock()
	t.turn = current
	t.mu.Unlock()

	// Errandry's state and other worktrees may well be under /tmp, so the agent
	// gets a temporary folder of its own in its place.
	policy := object{"type": "workspaceWrite", "writableRoots": []string{t.Temp}, "excludeSlashTmp": true, "excludeTmpdirEnvVar": true}
	if t.ReadOnly {
		policy = object{"type": "readOnly"}
	}
	policy["networkAccess"] = t.network
	var reply struct{ Turn struct{ ID string } }
	// A turn that may have started has to be known, to be interrupted.
	err := t.server.call(context.WithoutCancel(ctx), "turn/start", object{"threadId": t.id, "input": input(prompt), "sandboxPolicy": policy}, &reply)
	if t.turnID = reply.Turn.ID; err != nil {
		current.end()
	}
	return current, explain(err)
}

func input(text string) []object { return []object{{"type": "text", "text": text}} }

// finish waits for the turn. Codex can accept a steer and still end the turn
// without showing it to the model; another turn then does.
func (t *thread) finish(ctx context.Context, current *turn) error {
	defer t.cleanUp(ctx)
	for {
		err := t.await(ctx, current)
		current.end()
		t.steering.Lock()
		t.mu.Lock()
		var unread []string
		for _, steer := range current.unread {
			unread = append(unread, steer.text)
		}
		t.turn, t.turnID = nil, ""
		t.mu.Unlock()
		if err == nil && len(unread) > 0 {
			current, err = t.begin(ctx, strings.Join(unread, "\n\n"))
		}
		t.steering.Unlock()
		if err != nil || len(unread) == 0 {
			t.Unheard(unread...)
			return err
		}
	}
}

func (t *thread) await(ctx context.Context, current *turn) error {
	select {
	case err := <-current.outcome:
		if fault.Is(err, agent.NotLoggedIn) {
			t.server.spent.Store(true) // it would not see a new login
		}
		return err
	case <-t.server.gone:
		return context.Cause(t.server.lost)
	case <-ctx.Done():
	}
	limit, cancel := context.WithTimeout(t.server.lost, interruptWithin)
	defer cancel()
	// A turn that was only just started cannot be interrupted yet.
	for {
		_ = t.server.call(limit, "turn/interrupt", object{"threadId": t.id, "turnId": t.turnID}, nil)
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-current.outcome:
		case <-limit.Done():
			t.server.stop()
		}
		return context.Cause(ctx)
	}
}

// cleanUp ends the turn's commands, which outlive both its end and an interrupt.
func (t *thread) cleanUp(ctx context.Context) {
	t.mu.Lock()
	commands, escaped := t.commands || ctx.Err() != nil, t.escaped
	t.commands = false
	t.mu.Unlock()
	if !commands {
		return
	}
	kill := func() { t.server.cmd.KillMarked(sessionVariable, t.Job.Session, t.Dir) }
	kill() // first, while the children that lost the mark still have parents
	err := t.server.call(context.Background(), "thread/backgroundTerminals/clean", object{"threadId": t.id}, nil)
	kill()
	// Outside the sandbox a process can shed every trace of its task, and then
	// only the end of the whole server is sure to end it.
	if err != nil || escaped {
		t.server.spent.Store(true)
	}
}

func (t *thread) Steer(ctx context.Context, text string) bool {
	t.steering.Lock()
	defer t.steering.Unlock()
	id := uuid.NewString()
	t.mu.Lock()
	current := t.turn
	if current != nil {
		current.unread = append(current.unread, steer{id: id, text: text})
	}
	t.mu.Unlock()
	if current == nil {
		return false
	}
	err := t.server.call(ctx, "turn/steer", object{"threadId": t.id, "expectedTurnId": t.turnID, "clientUserMessageId": id, "input": input(text)}, nil)
	if err != nil {
		t.mu.Lock()
		current.unread = slices.DeleteFunc(current.unread, func(s steer) bool { return s.id == id })
		t.mu.Unlock()
	}
	return err == nil
}

func (t *thread) Close() {
	t.server.detach(t)
	t.release()
}
