package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"errandry/adapters/agent"
	"errandry/internal/proc"
	"errandry/internal/scrub"
)

// keptWarm is how many conversations a server keeps ready for a follow-up.
const keptWarm = 16

// server is one `codex app-server`.
type server struct {
	conn
	lease
	cmd   *proc.Cmd
	ready chan struct{} // closed when it is initialised, or lost
	gone  chan struct{} // closed when its last process is
	// spent marks a server to stop as soon as no task uses it.
	spent    atomic.Bool
	hasLogin atomic.Bool

	mu     sync.Mutex
	active map[string]*thread
	loaded map[string]bool // every thread that it has the right to write
	warm   []warmThread    // oldest first
}

// warmThread is a thread that needs no resuming, so long as its settings are the same.
type warmThread struct{ id, settings string }

func startServer(launch agent.Launch) *server {
	s := &server{ready: make(chan struct{}), gone: make(chan struct{}), active: map[string]*thread{}, loaded: map[string]bool{}}
	s.lost, s.lose = context.WithCancelCause(context.Background())
	// It starts in no project, whose configuration would then hold for all.
	s.cmd = proc.Command(s.lost, filepath.VolumeName(os.TempDir())+string(filepath.Separator), launch.Env, launch.Argv...)
	go s.serve()
	return s
}

func (s *server) serve() {
	defer close(s.gone)
	var stderr scrub.Tail
	s.cmd.Stderr = &stderr
	in, inErr := s.cmd.StdinPipe()
	out, outErr := s.cmd.StdoutPipe()
	s.out = json.NewEncoder(in)
	if err := cmp.Or(inErr, outErr, s.cmd.Start()); err != nil {
		s.lose(agent.Failure(agent.Died, name, err.Error()))
		close(s.ready)
		return
	}
	go s.initialize()
	if err := s.read(out, s.route); err != nil {
		s.lose(agent.Failure(agent.Died, name, err.Error()))
	}
	ended := cmp.Or(s.cmd.Wait(), errors.New("it exited"))
	s.lose(agent.Failure(agent.Died, name, fmt.Sprintf("%v: %s", ended, stderr.Last(500))))
}

func (s *server) initialize() {
	defer close(s.ready)
	err := s.call(s.lost, "initialize", object{
		"clientInfo": object{"name": "errandry", "version": "1"},
		// Ending a turn's commands and lending tools are both experimental.
		"capabilities": object{"experimentalApi": true, "optOutNotificationMethods": []string{
			"item/agentMessage/delta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta", "turn/diff/updated",
		}},
	}, nil)
	if err != nil {
		s.lose(agent.Failure(agent.Failed, name, "it refused to start; update it: "+err.Error()))
		return
	}
	s.send(object{"method": "initialized"})
}

func (s *server) stop() {
	s.lose(agent.Failure(agent.Died, name, "it was stopped"))
	<-s.gone
}

// loggedIn waits for the server, and checks the login: without one, a turn
// would start anyway.
func (s *server) loggedIn(ctx context.Context) error {
	select {
	case <-s.ready:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.hasLogin.Load() {
		return context.Cause(s.lost)
	}
	var status struct {
		Account            any
		RequiresOpenaiAuth bool
	}
	if err := cmp.Or(context.Cause(s.lost), s.call(ctx, "account/read", object{}, &status)); err != nil {
		return err
	}
	if status.Account == nil && status.RequiresOpenaiAuth {
		s.spent.Store(true) // it would not see a new login
		return agent.Failure(agent.NotLoggedIn, name, "run `codex login`")
	}
	s.hasLogin.Store(true)
	return nil
}

// route hands a message to the task whose thread it names.
func (s *server) route(m message) {
	var about struct{ ThreadID string }
	_ = json.Unmarshal(m.Params, &about) // then it is about no thread
	s.mu.Lock()
	t := s.active[about.ThreadID]
	s.mu.Unlock()
	switch {
	case m.ID != nil:
		answer := t.prepareAnswer(m)
		go func() { s.send(answer()) }()
	case t != nil:
		t.observe(m)
	}
}

func (s *server) attach(t *thread) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active[t.id], s.loaded[t.id] = t, true
}

// detach keeps a thread warm, and lets Codex unload the one that has waited longest.
func (s *server) detach(t *thread) {
	s.mu.Lock()
	delete(s.active, t.id)
	s.warm = append(s.warm, warmThread{t.id, t.settings})
	cold := s.warm[:max(len(s.warm)-keptWarm, 0)]
	s.warm = s.warm[len(cold):]
	s.mu.Unlock()
	for _, thread := range cold {
		s.unsubscribe(thread.id)
	}
}

func (s *server) unsubscribe(id string) {
	_ = s.call(s.lost, "thread/unsubscribe", object{"threadId": id}, nil) // it only frees memory
}

// takeWarm returns the settings that a thread is ready with, if it is.
func (s *server) takeWarm(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.warm, func(thread warmThread) bool { return thread.id == id })
	if i < 0 {
		return ""
	}
	settings := s.warm[i].settings
	s.warm = slices.Concat(s.warm[:i], s.warm[i+1:])
	return settings
}

// yield lets another server resume a thread. Only one may write it, and
// archiving is the one way to make Codex let go at once.
func (s *server) yield(ctx context.Context, id string) {
	s.takeWarm(id)
	s.mu.Lock()
	loaded := s.loaded[id]
	delete(s.loaded, id)
	s.mu.Unlock()
	ctx = context.WithoutCancel(ctx)
	if loaded && s.call(ctx, "thread/archive", object{"threadId": id}, nil) == nil {
		_ = s.call(ctx, "thread/unarchive", object{"threadId": id}, nil) // resuming says so if it failed
	}
}
