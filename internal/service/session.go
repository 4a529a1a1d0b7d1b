package service

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/google/uuid"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/environ"
	"errandry/internal/tasks"
)

// LocalPerson is the user who owns the daemon. Tokens name everyone else.
const LocalPerson = "local"

// The channels through which people and models reach the service.
const (
	ClientChannel   = "client" // an MCP client
	TerminalChannel = "terminal"
	PageChannel     = "page"
)

// Caller is who is on the other end of a connection. The surface that accepted
// the connection vouches for all of it.
type Caller struct {
	Person     string
	Token      string // the name of the one that they gave, if any
	Rights     []api.Right
	Channel    string
	Connection string      // an id; one is made if it is empty
	Workspace  string      // the name of the default one
	Allowed    []string    // the names of those that it may use; nil is all
	Env        environ.Env // nil borrows that of the workspace's latest client
}

// Local returns the daemon's owner as a caller.
func Local(channel, workspace string) Caller {
	return Caller{Person: LocalPerson, Rights: api.Rights, Channel: channel, Workspace: workspace}
}

// Session is one caller's connection to the service. It is an api.Conn.
type Session struct {
	*Service
	Caller
	told told
}

// Open starts a session. Close it when the connection ends.
func (s *Service) Open(ctx context.Context, caller Caller) (*Session, error) {
	caller.Connection = cmp.Or(caller.Connection, uuid.NewString())
	c := &Session{Service: s, Caller: caller}
	if caller.Env != nil && caller.Person == LocalPerson {
		if err := s.life.Attach(ctx, caller.Workspace, caller.Env); err != nil {
			return nil, err
		}
	}
	s.connections.Store(caller.Connection, c)
	return c, nil
}

// Close ends the session. It cancels nothing.
func (c *Session) Close() { c.connections.CompareAndDelete(c.Connection, c) }

// In returns the caller's scope in the named workspace, or in their default one.
func (c *Session) In(ctx context.Context, workspace string) (*adapters.Scope, error) {
	name, err := c.pick(ctx, workspace)
	if err != nil {
		return nil, err
	}
	return c.Scope(ctx, c.Person, name, c.Env)
}

func (c *Caller) allows(workspace string) bool {
	return c.Allowed == nil || slices.Contains(c.Allowed, workspace)
}

// only is the person whose tasks the caller is limited to, if they are.
func (c *Caller) only() string {
	if c.May(api.OthersRight) {
		return ""
	}
	return c.Person
}

func (c *Caller) sees(task *tasks.Task) bool {
	return c.allows(task.Workspace) && (task.Person == c.Person || c.May(api.OthersRight))
}

// task finds a task that the caller may see. Any other does not exist.
func (c *Session) task(ctx context.Context, id string) (*tasks.Task, error) {
	task, err := c.Store.Task(ctx, id)
	if err == nil && !c.sees(task) {
		return nil, tasks.NotFound(id)
	}
	return task, err
}

// list is Store.Tasks, limited to what the caller may see.
func (c *Session) list(ctx context.Context, query tasks.Query) ([]*tasks.Task, error) {
	query.Person, query.Within = cmp.Or(query.Person, c.only()), c.Allowed
	found, err := c.Store.Tasks(ctx, query)
	for i := range found {
		found[i] = c.explained(ctx, found[i])
	}
	return found, err
}

// explained returns the task with why it is not starting, if nobody can take it.
func (s *Service) explained(ctx context.Context, task *tasks.Task) *tasks.Task {
	if task.State != tasks.Queued {
		return task
	}
	shown := *task
	if obstacle := s.Queue.Obstacle(ctx, task); obstacle != "" {
		shown.Parked, shown.Progress = true, obstacle
	} else if shown.Progress == "" && task.Lock != "" {
		shown.Progress = "waiting its turn: such tasks run one at a time"
	}
	return &shown
}

// entry starts a line of the audit record about something that the caller did.
func (c *Caller) entry(what, summary string) tasks.Entry {
	return tasks.Entry{At: time.Now(), What: what, Person: c.Person, Channel: c.Channel, Summary: summary}
}

func (c *Session) info(ctx context.Context, _ api.None) (api.Report, error) {
	place, _ := c.workspace(ctx, c.Workspace) // a caller may have no default
	return api.Report{
		Daemon: api.Daemon{
			PID: os.Getpid(), Version: c.Version, Home: c.Home, Store: c.StoreName, Started: c.started,
			Running: c.life.Running(), Goroutines: runtime.NumGoroutine(),
		},
		Person: c.Person, Rights: c.Rights, Workspace: place.Name, Dir: place.Dir,
	}, nil
}
