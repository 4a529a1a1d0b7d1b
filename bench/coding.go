package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

func coding(b *bench) {
	model := scripted.Start()
	defer model.Close()
	b.scope(func() { turns(b, model) })
	b.scope(func() { eightAtOnce(b, model) })
	b.scope(func() { largeRepository(b, model) })
}

// repository makes a bed with Codex, and a project with uncommitted work.
func repository(b *bench, model *scripted.Model, files int) *testbed.Bed {
	bed := testbed.New(b)
	bed.AddToPath("codex")
	testbed.Must(b, model.ConfigureCodex(bed.UserHome, ""))
	for i := range files {
		path := bed.Path(fmt.Sprintf("src/%d/%d.txt", i/50, i))
		testbed.Must(b, os.MkdirAll(filepath.Dir(path), 0o700))
		testbed.Must(b, os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintln("a line of file", i), 50)), 0o600))
	}
	const commit = "git init -q; git add .; git -c gc.auto=0 -c user.name=n -c user.email=n@example.com commit -qm first; git repack -adq --window=0"
	// For a second after a file is written, git cannot tell from its time whether it has changed.
	if outcome := bed.Exec(bed.Program("sh", "-ec", commit+"; sleep 1; git status; echo more >>src/0/0.txt; echo new >notes")); outcome.Code != 0 {
		b.Fatalf("%s", outcome.Stderr)
	}
	return bed
}

func codingCall(instruction, taskID string, wait float64) testbed.Args {
	return testbed.Args{"controller": "coding", "instruction": instruction, "task_id": taskID, "wait_seconds": wait}
}

// peerCall runs a turn on codex-mcp-server, in a session if one is named.
func peerCall(peer *testbed.Client, prompt, session string) {
	args := testbed.Args{"prompt": prompt, "model": "mock-model", "sandbox": "workspace-write"}
	if session != "" {
		args["sessionId"] = session
	}
	if said := peer.Call("codex", args).Whole.Get("content.0.text").Str; !strings.Contains(said, "done") {
		peer.T.Fatalf("the peer said: %s", said)
	}
}

func turns(b *bench, model *scripted.Model) {
	ours, peer := repository(b, model, 100).Connect(nil), testbed.Dial(b, npmPeer(repository(b, model, 100)), nil)
	var task testbed.Reply
	dispatch := func(taskID string) {
		task = ours.Call("dispatch", codingCall("hello", taskID, 45))
		completed(b, task)
	}
	peerCall(peer, "hello", "s")
	noted("First task, with Codex cold", "ms", timed(func() { dispatch("") }))
	ms := medians(15, timing(func() { dispatch("") }), timing(func() { peerCall(peer, "hello", "") }))
	lower("New task, with its worktree and diff, against `codex-mcp-server`", "ms", ms[0], ms[1], 2)
	ms = medians(15, timing(func() { dispatch(task.ID()) }), timing(func() { peerCall(peer, "hello", "s") }))
	lower("Follow-up turn with no changes yet, which also refreshes the copy", "ms", ms[0], ms[1], 3)
	model.On("add a file", scripted.Patch("added", "x"))
	task = ours.Call("dispatch", codingCall("add a file", task.ID(), 45))
	model.On("hello")
	ms = medians(15, timing(func() { dispatch(task.ID()) }), timing(func() { peerCall(peer, "hello", "s") }))
	lower("Follow-up turn on earlier changes", "ms", ms[0], ms[1], 3)
}

// eightAtOnce weighs all of a server's processes while eight turns wait for the model.
func eightAtOnce(b *bench, model *scripted.Model) {
	weigh := func(connect func(*testbed.Bed) func(cue string)) (megabytes float64) {
		b.scope(func() {
			bed := repository(b, model, 100)
			run := connect(bed)
			run("hello") // a new Codex home is set up once
			var waiting, calls sync.WaitGroup
			weighed := make(chan struct{})
			for i := range 8 {
				cue := fmt.Sprint("one of eight: ", i)
				waiting.Add(1)
				model.On(cue, func(*scripted.Request) scripted.Reply {
					waiting.Done()
					<-weighed
					return scripted.Reply{Text: "done"}
				})
				calls.Go(func() { run(cue) })
			}
			waiting.Wait()
			megabytes = testbed.Memory(bed.Processes()...)
			close(weighed)
			calls.Wait()
		})
		return megabytes
	}
	ours := weigh(func(bed *testbed.Bed) func(string) {
		client := bed.Connect(nil)
		return func(cue string) { completed(b, client.Call("dispatch", codingCall(cue, "", 45))) }
	})
	peers := weigh(func(bed *testbed.Bed) func(string) {
		peer := testbed.Dial(b, npmPeer(bed), nil)
		return func(cue string) { peerCall(peer, cue, "") }
	})
	lower("Memory (PSS) with eight tasks at once, Codex included, against `codex-mcp-server`", "MB", ours, peers, 2)
}

func largeRepository(b *bench, model *scripted.Model) {
	bed := repository(b, model, 50_000)
	client := bed.Connect(testbed.Choose("approve"))
	completed(b, client.Call("dispatch", testbed.Args{"controller": "coding", "instruction": "hello", "input": testbed.Args{"readonly": true}, "wait_seconds": 45}))
	firstTurn := func() (task testbed.Reply, acknowledged, reached float64) {
		start, asked := time.Now(), make(chan float64, 1)
		model.On("edit a file", func(r *scripted.Request) scripted.Reply {
			asked <- milliseconds(time.Since(start))
			return scripted.Patch("added", "x")(r)
		})
		acknowledged = timed(func() { task = client.Call("dispatch", codingCall("edit a file", "", 0)) })
		completed(b, client.Settle(task))
		return task, acknowledged, <-asked
	}
	task, acknowledged, fresh := firstTurn()
	under("50,000 files: `dispatch` acknowledged", "ms", acknowledged, 50)
	plain := timed(func() {
		bed.Exec(bed.Program("git", "worktree", "add", "--detach", filepath.Join(bed.UserHome, "plain")))
	})
	noted("50,000 files: `git worktree add` alone, for scale", "ms", plain)
	noted("50,000 files: time to the first turn", "ms", fresh)
	completed(b, client.Settle(client.Confirm(client.Action("discard-changes", testbed.Args{"task_id": task.ID()}), true)))
	_, _, reused := firstTurn()
	noted("The same, once an earlier task's worktree is free", "ms", reused)
}
