package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"errandry/internal/outside"
	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

// codingBed is a repository with real agents on a scripted model, and a client
// whose person approves whatever confirm shows them.
type codingBed struct {
	*testbed.Bed
	*testbed.Client
	t     *testing.T
	model *scripted.Model
}

// newCodingBed installs Codex.
func newCodingBed(t *testing.T) *codingBed {
	t.Helper()
	b := &codingBed{Bed: newBed(t), t: t, model: scripted.Start()}
	t.Cleanup(b.model.Close)
	b.AddToPath("codex")
	testbed.Must(t, b.model.ConfigureCodex(b.UserHome, ""))
	b.Write(filepath.Join(b.UserHome, ".gitconfig"), "[user]\nname = n\nemail = n@example.com\n[protocol \"file\"]\nallow = always\n")
	b.sh("git init -q; seq 9 >numbers; git add .; git commit -qm first")
	return b
}

func (b *codingBed) connect() *codingBed {
	b.Client = b.Connect(testbed.Choose("approve"))
	return b
}

func (b *codingBed) sh(script string) string {
	b.t.Helper()
	outcome := b.Exec(b.Program("sh", "-ec", script))
	if outcome.Code != 0 {
		b.t.Fatalf("%s: %s%s", script, outcome.Stdout, outcome.Stderr)
	}
	return strings.TrimSpace(outcome.Stdout)
}

// executor writes a coding executor into a source.
func (b *codingBed) executor(source, name, adapter string, settings args) {
	doc, _ := json.Marshal(args{"name": name, "adapter": adapter, "roles": []string{"coding"}, "settings": settings})
	b.Write(filepath.Join(source, "capabilities", "executors", name, "executor.yaml"), string(doc))
}

// useGemini puts the Gemini CLI on PATH, where its preset finds it.
func (b *codingBed) useGemini() {
	env, err := b.model.ConfigureGemini(b.UserHome)
	testbed.Must(b.t, err)
	for name, value := range env {
		b.Env[name] = value
	}
	b.Env["PATH"] += ":" + filepath.Dir(outside.Program(b.t, "gemini")) + ":" + filepath.Dir(outside.Program(b.t, "node"))
}

// start dispatches a coding task, and does not wait.
func (b *codingBed) start(instruction string, input args) testbed.Reply {
	b.t.Helper()
	return b.Call("dispatch", args{"controller": "coding", "instruction": instruction, "input": input, "wait_seconds": 0})
}

// refused returns the code with which a dispatch is turned away.
func (b *codingBed) refused(input args) string {
	return b.Client.Try("dispatch", args{"controller": "coding", "instruction": "anything", "input": input, "wait_seconds": 0}).Code()
}

// tell steers or continues a task.
func (b *codingBed) tell(task testbed.Reply, instruction string) testbed.Reply {
	b.t.Helper()
	return b.Call("dispatch", args{"controller": "coding", "task_id": task.ID(), "instruction": instruction, "wait_seconds": 0})
}

// do runs a task that asks for nothing to its end.
func (b *codingBed) do(instruction string, input args, steps ...scripted.Step) testbed.Reply {
	b.t.Helper()
	b.model.On(instruction, steps...)
	return b.ended(b.start(instruction, input), "completed")
}

// ended waits for a task that has nothing more to ask.
func (b *codingBed) ended(task testbed.Reply, state string) testbed.Reply {
	b.t.Helper()
	if task = b.Settle(b.Status(task)); task.State() != state {
		b.t.Fatalf("the task is not %s: %s\n%s", state, task.Raw, b.Output(task, "log"))
	}
	return task
}

// decide waits for the task to ask about something, and answers.
func (b *codingBed) decide(task testbed.Reply, about string, accept bool) testbed.Reply {
	b.t.Helper()
	task = b.ended(task, "awaiting_approval")
	contains(b.t, task.Get("approval.summary").Str, about)
	return b.Confirm(task, accept)
}

// review runs apply-changes or discard-changes, and approves it.
func (b *codingBed) review(block string, tasks ...testbed.Reply) testbed.Reply {
	b.t.Helper()
	var ids []string
	for _, task := range tasks {
		ids = append(ids, task.ID())
	}
	return b.Settle(b.decide(b.Action(block, args{"task_id": ids}), "the changes to", true))
}

// logged waits until the task's log has the text.
func (b *codingBed) logged(task testbed.Reply, text string) {
	b.t.Helper()
	testbed.Eventually(b.t, "the log has "+text, func() bool {
		now, log := b.Status(task), b.Output(task, "log")
		if !now.Live() {
			contains(b.t, log+now.Raw, text)
		}
		return strings.Contains(log, text)
	})
}

// kill sends SIGKILL to the processes whose command has the text, supervisors apart.
func (b *codingBed) kill(text string) {
	for _, p := range b.Processes() {
		if strings.Contains(p.Command, text) && !strings.HasPrefix(p.Command, "errandry-supervisor") {
			testbed.Kill(p.PID)
		}
	}
}

func (b *codingBed) awaitProcess(command string) {
	b.t.Helper()
	testbed.Eventually(b.t, command+" runs", func() bool { return b.exactly(command) > 0 })
}

func (b *codingBed) exactly(command string) (count int) {
	for _, p := range b.Processes() {
		if p.Command == command {
			count++
		}
	}
	return count
}

// codingChanges spells a task's changes as "state: status path, status path".
func codingChanges(task testbed.Reply) string {
	var files []string
	for _, file := range task.Get("changes.files").Array() {
		files = append(files, file.Get("status").Str+" "+file.Get("path").Str)
	}
	return task.Get("changes.state").Str + ": " + strings.Join(files, ", ")
}
