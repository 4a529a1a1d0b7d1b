package tasks_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/store/sqlite"
	"errandry/internal/tasks"
	"errandry/registry"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "60")
	_ = flag.Set("rapid.steps", "60")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// kind is a block, as the policy of its manifest.
type kind struct {
	asks, readOnly, resumable, exclusive bool
}

var kinds = map[string]kind{
	"deploy": {asks: true}, "migrate": {asks: true, exclusive: true}, "notify": {},
	"lint": {readOnly: true}, "monitor": {asks: true, readOnly: true, resumable: true},
}

// world plans the kinds, and runs each job until the test says how it ends.
type world struct {
	tasks.World
	mu       sync.Mutex
	versions map[string]int
	started  chan *started
}

type started struct {
	job *adapters.Job
	end chan error
}

func (w *world) version(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return fmt.Sprint(w.versions[name])
}

func (w *world) Scope(context.Context, string, string, environ.Env) (*adapters.Scope, error) {
	return &adapters.Scope{Snapshot: &registry.Snapshot{Config: registry.Defaults()}}, nil
}

func (w *world) Plan(_ context.Context, _ *adapters.Scope, request tasks.Request) (*tasks.Plan, error) {
	name := request.Instruction
	k := kinds[name]
	plan := &tasks.Plan{
		Label: name, Executor: &registry.Executor{}, Operation: registry.Operation{ReadOnly: k.readOnly, Resumable: k.resumable},
		Consent: adapters.Consent{Required: k.asks, Version: w.version(name)},
	}
	if k.exclusive {
		plan.Lock = name
	}
	return plan, nil
}

func (w *world) Runner(string) (adapters.Runner, error) { return w, nil }
func (w *world) Observe(*tasks.Task, tasks.Event)       {}

func (w *world) Run(ctx context.Context, job *adapters.Job) (any, error) {
	run := &started{job, make(chan error)}
	w.started <- run
	select {
	case err := <-run.end:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// expected is what the model says of one task.
type expected struct {
	id, name        string
	state           tasks.State
	repeat          bool
	shown, approved string // versions; approved is empty until a person agrees
	starts          int
	run             *started
	over            chan error // Lifecycle.Run has returned
}

// machine drives a real lifecycle on a real store beside a model of the rules.
type machine struct {
	db     *sqlite.Store
	world  *world
	life   *tasks.Lifecycle
	all    []*expected
	fenced map[string]bool
}

func TestTheLifecycleFollowsItsModel(t *testing.T) {
	dir, round := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		round++
		db, err := sqlite.Open(context.Background(), filepath.Join(dir, fmt.Sprint(round)))
		must(t, err)
		m := &machine{db: db, world: &world{versions: map[string]int{}, started: make(chan *started)}, fenced: map[string]bool{}}
		m.life = tasks.New(db, m.world, "", &tasks.Environments{})
		defer func() {
			m.life.Close(ended())
			must(t, db.Close())
		}()
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "submit": m.submit, "decide": m.decide, "deliver": m.deliver, "deliver again": m.deliver,
			"finish": m.finish, "cancel": m.cancel, "edit": m.edit, "crash": m.crash,
		})
	})
}

func must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// pick prefers the newest tasks, which are the likeliest to be live.
func (m *machine) pick(t *rapid.T) (*expected, *tasks.Task) {
	if len(m.all) == 0 {
		t.Skip("no task yet")
	}
	e := m.all[len(m.all)-1-rapid.IntRange(0, min(len(m.all)-1, 3)).Draw(t, "age")]
	task, err := m.db.Task(t.Context(), e.id)
	must(t, err)
	return e, task
}

func drawKind(t *rapid.T) string {
	return rapid.SampledFrom([]string{"deploy", "migrate", "notify", "lint", "monitor"}).Draw(t, "kind")
}

func (m *machine) submit(t *rapid.T) {
	name := drawKind(t)
	scope, _ := m.world.Scope(t.Context(), "", "", nil)
	task, err := m.life.Submit(t.Context(), scope, tasks.Submission{Order: tasks.Order{Request: tasks.Request{Instruction: name, Input: []byte("{}")}}})
	must(t, err)
	e := &expected{id: task.ID, name: name, state: tasks.Queued, repeat: m.fenced[name], shown: m.world.version(name)}
	if kinds[name].asks || e.repeat {
		e.state = tasks.AwaitingApproval
	}
	m.all = append(m.all, e)
}

func (m *machine) decide(t *rapid.T) {
	e, task := m.pick(t)
	if len(task.Approvals) == 0 {
		t.Skip("it never asked")
	}
	verdict := rapid.SampledFrom([]tasks.Verdict{tasks.Approve, tasks.Approve, tasks.Approve, tasks.Deny}).Draw(t, "verdict")
	_, err := m.life.Decide(t.Context(), task, task.Approvals[len(task.Approvals)-1].ID, tasks.Decision{Verdict: verdict})
	switch {
	case e.state != tasks.AwaitingApproval && !fault.Is(err, fault.Conflict):
		t.Fatalf("a closed approval was decided again: %v", err)
	case e.state != tasks.AwaitingApproval:
	case verdict == tasks.Deny:
		e.state = tasks.Declined
	default:
		e.state, e.approved = tasks.Queued, e.shown
	}
}

// deliver hands over a task in any state, as an unreliable queue might.
func (m *machine) deliver(t *rapid.T) {
	e, _ := m.pick(t)
	k, version := kinds[e.name], m.world.version(e.name)
	mayStart := e.state == tasks.Queued
	if mayStart && (k.asks || e.repeat) && e.approved != version {
		e.state, e.shown, mayStart = tasks.AwaitingApproval, version, false
	}
	for _, other := range m.all {
		mayStart = mayStart && (!k.exclusive || other.name != e.name || other.state != tasks.Running)
	}
	over := make(chan error, 1)
	go func(life *tasks.Lifecycle) { over <- life.Run(e.id) }(m.life)
	select {
	case run := <-m.world.started:
		if e.starts++; !mayStart || e.starts > 1 && !k.resumable || run.job.Version != version {
			t.Fatalf("%s started, and must not have: %+v", e.name, e)
		}
		e.state, e.run, e.over = tasks.Running, run, over
		m.fenced[e.name] = m.fenced[e.name] && !e.repeat
	case err := <-over:
		if mayStart || err != nil {
			t.Fatalf("%s did not start: %v", e.name, err)
		}
	}
}

func (m *machine) finish(t *rapid.T) {
	e, _ := m.pick(t)
	if e.state != tasks.Running {
		t.Skip("it is not running")
	}
	outcomes := map[tasks.State]error{tasks.Completed: nil, tasks.Failed: errors.New("no"), tasks.Unknown: fault.New(fault.Interrupted, "lost")}
	e.state = rapid.SampledFrom([]tasks.State{tasks.Completed, tasks.Failed, tasks.Unknown}).Draw(t, "outcome")
	e.run.end <- outcomes[e.state]
	must(t, <-e.over)
	if e.state == tasks.Unknown {
		m.cutOff(e)
	}
}

func (m *machine) cutOff(e *expected) {
	if e.state = tasks.Failed; !kinds[e.name].readOnly {
		e.state, m.fenced[e.name] = tasks.Unknown, true
	}
}

func (m *machine) cancel(t *rapid.T) {
	e, task := m.pick(t)
	_, err := m.life.Cancel(t.Context(), task, tasks.Entry{})
	must(t, err)
	if e.state == tasks.Running {
		must(t, <-e.over)
	}
	if e.state.Live() {
		e.state = tasks.Cancelled
	}
}

func (m *machine) edit(t *rapid.T) {
	name := drawKind(t)
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	m.world.versions[name]++
}

// crash has another process recover, while the first is still there to try to
// record its own idea of how its tasks ended.
func (m *machine) crash(t *rapid.T) {
	lost := m.life
	m.life = tasks.New(m.db, m.world, "", &tasks.Environments{})
	must(t, m.life.Recover(t.Context(), "crashed", func(string) bool { return false }))
	for _, e := range m.all {
		if e.state != tasks.Running {
			continue
		}
		must(t, <-e.over) // it notices by itself
		if e.state = tasks.Queued; !kinds[e.name].resumable {
			m.cutOff(e)
		}
	}
	lost.Close(ended())
}

func (m *machine) check(t *rapid.T) {
	for _, e := range m.all {
		task, err := m.db.Task(t.Context(), e.id)
		must(t, err)
		if task.State != e.state || task.Attempt != e.starts {
			t.Fatalf("%s is %s after %d starts; the model says %s after %d", e.name, task.State, task.Attempt, e.state, e.starts)
		}
	}
}
