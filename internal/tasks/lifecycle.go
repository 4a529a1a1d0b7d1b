package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/registry"
)

// World is what the lifecycle needs from the layers above it.
type World interface {
	Scope(ctx context.Context, person, workspace string, env environ.Env) (*adapters.Scope, error)
	Plan(ctx context.Context, scope *adapters.Scope, request Request) (*Plan, error)
	// PlanBlock plans a run of the block with this name.
	PlanBlock(ctx context.Context, scope *adapters.Scope, name string, input json.RawMessage) (*Plan, error)
	Runner(adapter string) (adapters.Runner, error)
	Tools(scope *adapters.Scope, consumer registry.Consumer) ([]registry.Tool, []registry.Problem)
	CallTool(ctx context.Context, scope *adapters.Scope, tool registry.Tool, args json.RawMessage) (*adapters.ToolResult, error)
	// Observe hears of each event that this process commits. It must not block.
	Observe(task *Task, event Event)
}

// Lifecycle moves tasks through their states.
type Lifecycle struct {
	*Environments
	store Store
	world World

	// worker names this machine from one run to the next; holder, this process.
	worker, holder string

	parked atomic.Bool  // a task may be waiting for Unpark
	offers atomic.Int64 // counts the calls of Unpark

	mu      sync.Mutex
	runs    map[*run]struct{}
	timers  map[string]*time.Timer // by approval id
	closing bool                   // it takes no more tasks
	stopped bool                   // it tries nothing again
	running sync.WaitGroup
}

// New returns a lifecycle that runs tasks as the named worker.
func New(store Store, world World, worker string, envs *Environments) *Lifecycle {
	return &Lifecycle{
		Environments: envs, store: store, world: world, worker: worker, holder: uuid.NewString(),
		runs: map[*run]struct{}{}, timers: map[string]*time.Timer{},
	}
}

// Holder is what Task.Holder says while this process runs a task.
func (l *Lifecycle) Holder() string { return l.holder }

// errNoChange ends an update that found nothing to do.
var errNoChange = errors.New("no change")

// update applies edit to a copy of the task and commits it. If someone else got
// there first, it rereads the task and edits again. It returns the latest task
// that it knows, also beside an error.
func (l *Lifecycle) update(ctx context.Context, task *Task, edit func(*Change) error) (*Task, error) {
	for {
		change := &Change{Task: task.clone()}
		if err := edit(change); errors.Is(err, errNoChange) {
			return task, nil
		} else if err != nil {
			return task, err
		}
		err := l.commit(ctx, change)
		if err == nil {
			return change.Task, nil
		}
		if !errors.Is(err, ErrStale) {
			return task, err
		}
		fresh, err := l.store.Task(ctx, task.ID)
		if err != nil {
			return task, err
		}
		task = fresh
	}
}

func (l *Lifecycle) commit(ctx context.Context, change *Change) error {
	task := change.Task
	task.Rev++
	if err := l.store.Commit(ctx, change); err != nil {
		return err
	}
	l.timeApprovals(task)
	if !task.State.Live() {
		l.forget(task.ID)
	}
	for _, event := range change.Events {
		l.world.Observe(task, event)
	}
	return nil
}

// await rereads a task whenever the topic fires, until done accepts it.
func (l *Lifecycle) await(ctx context.Context, topic, id string, done func(*Task) bool) (*Task, error) {
	watcher := l.store.Watch(topic)
	defer watcher.Stop()
	for {
		// A store that is briefly away is asked again, and not given up on.
		var retry <-chan time.Time
		if task, err := l.store.Task(ctx, id); err != nil {
			retry = time.After(retryEvery)
		} else if done(task) {
			return task, nil
		}
		select {
		case <-watcher.C:
		case <-retry:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// retryEvery is the pause between tries at a store that is failing.
const retryEvery = 500 * time.Millisecond
