// Package service is the one implementation of package api. Every surface
// calls it, so every rule about who may do what is written here, once.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"errandry/adapters"
	"errandry/controllers"
	"errandry/internal/api"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/store"
	"errandry/internal/tasks"
	"errandry/internal/wake"
	"errandry/registry"
)

// registryTopic fires when manifests, configuration or an adapter's tools change.
const registryTopic = "registry"

var registryTopics = []string{registryTopic, tasks.Recorded(tasks.GrantRecord)}

// blockController is the controller that plans blocks.
const blockController = "actions"

// Options are the concrete parts of a service.
type Options struct {
	Home, UserHome string
	Version        string
	OwnEnv         environ.Env // this process's

	Store     *store.DB
	Queue     store.Queue
	StoreName string
	// Machine names this machine where others share the store, and is else empty.
	Machine string
	// PlansOnly makes a team's server, which leaves running tasks to workers.
	PlansOnly bool

	Adapters    []adapters.Adapter
	Controllers controllers.Registry
}

// Service holds the state that all callers share.
type Service struct {
	Options
	life       *tasks.Lifecycle
	registry   *registry.Live
	runners    map[string]adapters.Runner
	toolboxes  map[string]adapters.Toolbox
	workspaces *store.Table[adapters.Workspace]
	grants     *store.Table[registry.Grant]
	tokens     *store.Table[api.Token]
	started    time.Time

	taskChanges, registryChanges *wake.Counter

	// These are set between New and Start.
	served    []adapters.Workspace // the only ones whose tasks a worker takes
	handlers  map[string]Handler
	observers []func(*tasks.Task, tasks.Event)
	needed    []func() bool
	summon    func(env environ.Env, approvalID string) (shown bool)

	naming      sync.Mutex // one workspace is named at a time
	connections sync.Map   // the ids of the open sessions
	urgencies   sync.Map   // of *wake.Counter, by workspace
	backlog     backlog
	stopWork    context.CancelFunc
}

// New returns a service that answers calls, but runs nothing before Start.
func New(options Options) *Service {
	s := &Service{
		Options: options, started: time.Now(), stopWork: func() {},
		runners: map[string]adapters.Runner{}, toolboxes: map[string]adapters.Toolbox{}, handlers: map[string]Handler{},
		workspaces:  store.NewTable[adapters.Workspace](options.Store, workspaceRecord),
		grants:      store.NewTable[registry.Grant](options.Store, tasks.GrantRecord),
		tokens:      store.NewTable[api.Token](options.Store, tokenRecord),
		taskChanges: options.Store.Counter(tasks.AnyTask), registryChanges: options.Store.Counter(registryTopics...),
	}
	var specs []registry.AdapterSpec
	for _, adapter := range s.Adapters {
		spec := adapter.Spec()
		if check := spec.Check; s.PlansOnly && check != nil {
			// A program that is missing here may be on a worker.
			spec.Check = func(executor *registry.Executor, env environ.Env) error {
				if err := check(executor, env); !fault.Is(err, fault.NotInstalled) {
					return err
				}
				return nil
			}
		}
		specs = append(specs, spec)
		if runner, ok := adapter.(adapters.Runner); ok {
			s.runners[spec.Name] = runner
		}
		if toolbox, ok := adapter.(adapters.Toolbox); ok {
			s.toolboxes[spec.Name] = toolbox
		}
	}
	s.life = tasks.New(s.Store, world{s}, s.Machine, &tasks.Environments{Base: s.OwnEnv, Owner: LocalPerson, Shared: s.Machine != ""})
	s.registry = registry.Open(registry.Options{
		Home: s.Home, UserHome: s.UserHome, Adapters: specs, Controllers: s.Controllers.Specs(), OnChange: s.Changed,
	})
	s.Handle(methods...)
	return s
}

// Observe has observer hear of each event that this process commits. It must not block.
func (s *Service) Observe(observer func(*tasks.Task, tasks.Event)) {
	s.observers = append(s.observers, observer)
}

// StayWhile keeps an idle daemon from exiting for as long as needed says so.
func (s *Service) StayWhile(needed func() bool) { s.needed = append(s.needed, needed) }

// OnNoForm has summon bring an approval before the local user when confirm
// could not. It gets their client's environment, and reports whether it did.
func (s *Service) OnNoForm(summon func(env environ.Env, approvalID string) (shown bool)) {
	s.summon = summon
}

// Changed tells clients that what they can use may have changed.
func (s *Service) Changed() {
	s.Store.Fire(registryTopic)
	if err := s.life.Unpark(context.Background()); err != nil {
		slog.Warn("cannot retry the tasks that wait", "error", err)
	}
}

// Start recovers what a crash left behind, and starts running tasks.
func (s *Service) Start() error {
	ctx, stop := context.WithCancel(context.Background())
	s.stopWork = stop
	go s.keepWithinRetention(ctx)
	worker := store.Worker{Lifecycle: s.life, Slots: s.slots}
	if !s.PlansOnly {
		worker.Routes = s.routes
	}
	return s.Queue.Work(ctx, worker)
}

// routes lists what this machine can run.
func (s *Service) routes(ctx context.Context) (routes []store.Route) {
	for _, place := range s.served {
		scope, err := s.Scope(ctx, "", place.Name, s.OwnEnv)
		if err != nil {
			continue
		}
		for _, controller := range s.Controllers {
			if name := controller.Spec().Name; scope.Snapshot.Registered(name) {
				routes = append(routes, store.Route{Workspace: place.Name, Controller: name, Worker: s.Machine})
				for _, need := range append(controller.Offers(scope), "") {
					routes = append(routes, store.Route{Workspace: place.Name, Controller: name, Need: need})
				}
			}
		}
	}
	return routes
}

func (s *Service) slots(controller string) int {
	if n := s.registry.Config().Concurrency[controller]; n > 0 {
		return n
	}
	for _, c := range s.Controllers {
		if spec := c.Spec(); spec.Name == controller && spec.Slots > 0 {
			return spec.Slots
		}
	}
	return 8
}

// Idle reports whether there is no live task and nothing else to stay for.
func (s *Service) Idle(ctx context.Context) bool {
	for _, needed := range s.needed {
		if needed() {
			return false
		}
	}
	live, err := s.Store.Tasks(ctx, tasks.Query{Live: true, Limit: 1})
	return err == nil && len(live) == 0
}

// Retire makes sure that no more tasks start here, provided that none is running.
func (s *Service) Retire() bool { return s.life.CloseIfIdle() }

// Close lets running tasks go on until ctx ends, then interrupts the rest.
func (s *Service) Close(ctx context.Context) error {
	s.stopWork()
	s.life.Close(ctx)
	failures := []error{s.registry.Close()}
	for _, adapter := range s.Adapters {
		if closer, ok := adapter.(io.Closer); ok {
			failures = append(failures, closer.Close())
		}
	}
	return errors.Join(failures...)
}

// Scope returns what a person has in a workspace. With a nil env it borrows the
// environment of the workspace's latest client.
func (s *Service) Scope(ctx context.Context, person, workspace string, env environ.Env) (*adapters.Scope, error) {
	place, err := s.workspace(ctx, workspace)
	if err != nil {
		return nil, err
	}
	all, err := s.grants.All(ctx)
	if err != nil {
		return nil, err
	}
	grants, prefix := registry.Grants{}, tasks.GrantKey(person, workspace, "")
	for key, grant := range all {
		if subject, ok := strings.CutPrefix(key, prefix); ok {
			grants[subject] = grant
		}
	}
	if env == nil {
		env = s.life.Latest(workspace)
	}
	return &adapters.Scope{
		Person: person, Workspace: place, Env: env, Home: s.Home, Ledger: s.life.Ledger(person),
		Snapshot: s.registry.Snapshot(place.Dir, env, grants),
	}, nil
}

// ScopeOf returns the scope that a task runs in.
func (s *Service) ScopeOf(ctx context.Context, task *tasks.Task) (*adapters.Scope, error) {
	return s.Scope(ctx, task.Person, task.Workspace, s.life.EnvOf(task))
}

// world is the service as the lifecycle sees it.
type world struct{ *Service }

func (w world) Plan(ctx context.Context, scope *adapters.Scope, request tasks.Request) (*tasks.Plan, error) {
	return w.Controllers.Plan(ctx, scope, request)
}

func (w world) PlanBlock(ctx context.Context, scope *adapters.Scope, name string, input json.RawMessage) (*tasks.Plan, error) {
	return w.Plan(ctx, scope, tasks.Request{Controller: blockController, Action: name, Input: input})
}

func (w world) Runner(adapter string) (adapters.Runner, error) {
	if runner, ok := w.runners[adapter]; ok {
		return runner, nil
	}
	return nil, fault.New(fault.InvalidConfig, "the %s adapter runs no tasks; give the executor another adapter", adapter)
}

func (w world) Observe(task *tasks.Task, event tasks.Event) {
	for _, observer := range w.observers {
		observer(task, event)
	}
}
