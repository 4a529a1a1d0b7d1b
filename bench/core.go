package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

func core(b *bench) {
	b.scope(func() { startUp(b) })
	b.scope(func() { acknowledgement(b) })
	b.scope(func() { throughput(b) })
	b.scope(func() { footprint(b) })
}

// npmPeer prepares codex-mcp-server, the most used MCP server that runs an agent.
func npmPeer(bed *testbed.Bed) *exec.Cmd {
	return bed.Program(outside.Program(bed.T, "node"), outside.Program(bed.T, "codex-mcp-server"))
}

// self prepares this program as one of its peers.
func self(bed *testbed.Bed, args ...string) *exec.Cmd {
	path, err := os.Executable()
	testbed.Must(bed.T, err)
	return bed.Program(append([]string{path, "peer"}, args...)...)
}

func echoCall(wait float64) testbed.Args {
	return testbed.Args{"controller": "actions", "action": "echo", "input": testbed.Args{"text": "hello"}, "wait_seconds": wait}
}

func startUp(b *bench) {
	warm, cold, peer := testbed.New(b), testbed.New(b), testbed.New(b)
	warm.DaemonPID()
	cold.DaemonPID()
	toolsList := func(cmd *exec.Cmd) float64 {
		var client *testbed.Client
		defer func() { client.Close() }()
		return timed(func() {
			client = testbed.Dial(b, cmd, nil)
			client.Tools()
		})
	}
	ms := medians(15,
		func() float64 { return toolsList(warm.Command("mcp")) },
		func() float64 { cold.Stop(); return toolsList(cold.Command("mcp")) },
		func() float64 { return toolsList(npmPeer(peer)) })
	lower("Start to `tools/list`, daemon up, against `codex-mcp-server`", "ms", ms[0], ms[2], 10)
	lower("Start to `tools/list`, daemon cold, against `codex-mcp-server`", "ms", ms[1], ms[2], 4)
}

func acknowledgement(b *bench) {
	bed, bare := testbed.New(b), testbed.New(b)
	ours, floor := bed.Connect(nil), testbed.Dial(b, self(bare, "floor", bare.UserHome), nil)
	// Each sample is one call on an idle server: the task before it has ended.
	ms := medians(1500,
		func() float64 {
			var task testbed.Reply
			defer func() { ours.Settle(task) }()
			return timed(func() { task = ours.Call("dispatch", echoCall(0)) })
		},
		timing(func() { floor.Call("dispatch", echoCall(0)) }))
	lower("`dispatch` acknowledged, p50, against bare mcp-go, a socket hop and a synced insert", "ms", ms[0], ms[1], 0.5)
	ms = medians(5,
		func() float64 { return medians(300, timing(func() { ours.Call("dispatch", echoCall(0)) }))[0] },
		func() float64 { return medians(300, timing(func() { floor.Call("dispatch", echoCall(0)) }))[0] })
	lower("The same, back to back, while the earlier tasks run", "ms", ms[0], ms[1], 0.5)
}

func throughput(b *bench) {
	bed := testbed.New(b)
	client := bed.Connect(nil)
	peer := riverOnSQLite(b, filepath.Join(bed.UserHome, "river.db"))
	rates := medians(3,
		func() float64 { return rate(6000, 64, func() { completed(b, client.Call("dispatch", echoCall(45))) }) },
		func() float64 { return peer.throughput(1500) })
	higher("`echo` tasks completed through MCP, 64 in flight, against River's no-op jobs on SQLite", "/s", rates[0], rates[1], 4)
}

func completed(b *bench, task testbed.Reply) {
	if task.State() != "completed" {
		b.Fatalf("a task did not complete: %s", task.Whole.Raw)
	}
}

func footprint(b *bench) {
	bed, peer := testbed.New(b), testbed.New(b)
	for range 4 {
		bed.Connect(nil).Action("echo", nil)
		testbed.Dial(b, npmPeer(peer), nil).Tools()
	}
	daemon := bed.DaemonPID()
	time.Sleep(time.Second)
	lower("Memory (PSS) of the daemon and four `errandry mcp`, against four `codex-mcp-server`", "MB",
		testbed.Memory(bed.Processes()...), testbed.Memory(peer.Processes()...), 3)
	const idle = 20 * time.Second
	before := testbed.CPU(daemon)
	time.Sleep(idle)
	under("Idle daemon with four clients, share of a core", "%", 100*float64(testbed.CPU(daemon)-before)/float64(idle), 0.1)
}
