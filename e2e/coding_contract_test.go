package e2e

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"errandry/internal/outside"
	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

// codingBackend is one backend under the contract. Each plays the same cues.
type codingBackend struct {
	backend  string // as results name it
	asks     bool   // it has no sandbox
	delivery string // of a message in mid-turn
	install  func(b *codingBed)
}

var codingBackends = map[string]codingBackend{
	"codex": {"codex", false, "steered", func(*codingBed) {}},
	"codex-acp": {"acp", true, "queued", func(b *codingBed) {
		b.Env["PATH"] += ":" + filepath.Join(outside.Program(b.t, "codex"), "..", "..", "codex-resources") // for bwrap
		b.executor(b.Home, "other", "acp", args{"command": []string{
			outside.Program(b.t, "codex-acp-linux-x64"), "-c", "sandbox_mode=workspace-write", "-c", "approval_policy=on-request",
		}})
	}},
	"deterministic": {"deterministic", false, "steered", func(b *codingBed) {
		when := func(cue string, steps ...args) args { return args{"when": cue, "then": steps} }
		fail := func(code string) args { return when("fail with "+code, args{"fail": code}) }
		write := func(path string) args { return args{"write": path, "content": "made\n"} }
		b.executor(b.Home, "played", "codex", args{"backend": "deterministic", "script": []args{
			when("make one", write("one"), args{"delete": "numbers"}, args{"say": "made it"}),
			when("ask twice", args{"ask": "touch granted", "then": []args{write("granted")}}, args{"ask": "touch refused", "then": []args{write("refused")}}),
			when("take your time", write("early"), args{"wait": "message"}),
			when("make two", write("two")),
			fail("not_logged_in"), fail("rate_limited"), fail("context_full"), fail("model_unreachable"),
			when("claim success", args{"say": "done"}),
		}})
	}},
}

// TestCodingContract holds every backend to the same promises.
func TestCodingContract(t *testing.T) {
	t.Parallel()
	for name, backend := range codingBackends {
		t.Run(name, func(t *testing.T) {
			b := newCodingBed(t)
			backend.install(b)
			c := codingContract{b.connect(), backend}
			c.changesComeFromGit()
			c.aRefusalLetsTheTurnGoOn()
			c.aMessageIsNotLost()
			c.cancelKeepsTheWork()
			c.eightRunAtOnce()
			c.failuresHaveCodes()
		})
	}
}

type codingContract struct {
	*codingBed
	codingBackend
}

func (c codingContract) admitted(task testbed.Reply) testbed.Reply {
	c.t.Helper()
	if c.asks {
		return c.decide(task, "which has no sandbox", true)
	}
	return task
}

func (c codingContract) changesComeFromGit() {
	t := c.t
	c.model.On("make one", scripted.Shell("echo made >one; rm numbers"), scripted.Say("made it"))
	task := c.ended(c.admitted(c.start("--help; make one", nil)), "completed")
	equal(t, codingChanges(task), "unapplied: deleted numbers, added one")
	equal(t, task.Get("[result.backend,result.message,trust]").Raw, `["`+c.backend+`","made it","untrusted"]`)
	equal(t, c.Read(filepath.Join(task.Get("worktree").Str, "one")), "made\n")
	contains(t, c.Output(task, "diff"), "+made", "-9")
	equal(t, c.sh("git status --short"), "")

	// The session outlives the daemon, and with it every agent's process.
	c.Run("stop")
	second := c.model.On("make two", scripted.Shell("echo made >two"))
	next := c.tell(task, "make two")
	equal(t, next.Get("delivery").Str, "continued")
	next = c.ended(c.admitted(next), "completed")
	equal(t, next.Get("session_id").Str, task.Get("session_id").Str)
	equal(t, codingChanges(next), "unapplied: deleted numbers, added one, added two")
	equal(t, c.Status(task).Get("changes.state").Str, "superseded")
	if c.backend != "deterministic" {
		contains(t, string(second.Requests()[0].Body), "--help; make one", "made it")
	}

	idle := c.ended(c.admitted(c.start("claim success", nil)), "completed")
	contains(t, idle.Get("result.message").Str, "done")
	equal(t, codingChanges(idle), "none: ")
}

func (c codingContract) aRefusalLetsTheTurnGoOn() {
	c.model.On("ask twice", scripted.Escalate("touch granted"), scripted.Escalate("touch refused"))
	task := c.admitted(c.start("ask twice", nil))
	task = c.ended(c.decide(c.decide(task, "touch granted", true), "touch refused", false), "completed")
	equal(c.t, codingChanges(task), "unapplied: added granted")
	equal(c.t, task.Get("result.refused.#").Int(), 1)
	contains(c.t, task.Get("result.refused.0").Raw, "touch refused", "was refused")
}

// slow starts a task that is in mid-turn until release is called or it is steered.
func (c codingContract) slow() (task testbed.Reply, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	c.model.On("take your time", scripted.Shell("echo made >early"), func(r *scripted.Request) scripted.Reply {
		close(reached)
		select {
		case <-released:
		case <-r.Gone:
		}
		return scripted.Reply{Text: "at last"}
	})
	task = c.admitted(c.start("take your time", nil))
	if c.backend == "deterministic" {
		c.logged(task, "waiting")
	} else {
		codingAwait(c.t, reached)
	}
	return task, func() { close(released) }
}

func (c codingContract) aMessageIsNotLost() {
	task, release := c.slow()
	c.model.On("make two", scripted.Shell("echo made >two"))
	reply := c.tell(task, "make two")
	release()
	equal(c.t, reply.ID()+reply.Get("delivery").Str, task.ID()+c.delivery)
	equal(c.t, codingChanges(c.ended(task, "completed")), "unapplied: added early, added two")
}

func (c codingContract) cancelKeepsTheWork() {
	task, _ := c.slow()
	task = c.Call("cancel", args{"task_id": task.ID()})
	equal(c.t, task.State()+"; "+codingChanges(task), "cancelled; unapplied: added early")
	equal(c.t, c.Running("codex-acp"), 0)
}

func (c codingContract) eightRunAtOnce() {
	var together sync.WaitGroup
	together.Add(8)
	tasks := make([]testbed.Reply, 8)
	for i := range tasks {
		cue := fmt.Sprintf("make two, as task %d", i)
		c.model.On(cue[len("make "):], func(r *scripted.Request) scripted.Reply {
			together.Done()
			together.Wait()
			return scripted.Patch("two", "made")(r)
		})
		tasks[i] = c.admitted(c.start(cue, nil))
	}
	for _, task := range tasks {
		equal(c.t, codingChanges(c.ended(task, "completed")), "unapplied: added two")
	}
	if c.backend == "codex" {
		equal(c.t, c.exactly(outside.Program(c.t, "codex")+" app-server"), 1)
	}
	c.ended(c.review("apply-changes", tasks...), "completed")
	equal(c.t, c.sh("git status --short"), "?? two")
}

func (c codingContract) failuresHaveCodes() {
	fails := func(code, fix string, steps ...scripted.Step) {
		c.t.Helper()
		c.model.On("fail with "+code, steps...)
		task := c.ended(c.admitted(c.start("fail with "+code, nil)), "failed")
		contains(c.t, task.Get("error").Raw, `"code":"`+code+`"`, fix)
	}
	fails("not_logged_in", "log in", scripted.Fail(401, "invalid_api_key"))
	fails("rate_limited", "wait", scripted.Fail(429, "usage_limit_reached"))
	fails("rate_limited", "wait", scripted.Fail(429, "slow_down"))
	fails("context_full", "smaller task", scripted.Fail(0, "context_length_exceeded"))
	fails("model_unreachable", "provider", scripted.Fail(503, "server_is_overloaded"))
	c.model.Close()
	fails("model_unreachable", "network")
}

func codingAwait(t *testing.T, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(testbed.Patience):
		t.Fatal("the agent never called its model")
	}
}
