package main

import (
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"errandry/internal/testbed"
)

func team(b *bench) {
	b.scope(func() { againstRiver(b) })
	b.scope(func() { moreWorkers(b) })
	b.scope(func() { manyWaiting(b) })
}

// cluster is a server on a database of its own.
type cluster struct {
	*testbed.Server
	b               *bench
	database, token string
}

func newCluster(b *bench) cluster {
	c := cluster{b: b, database: testbed.StartPostgres(b).URL}
	bed := c.machine()
	c.token, c.Server = bed.Token("ada", "--database", c.database), bed.Serve("--database", c.database, "--rate", "100000")
	return c
}

func (c cluster) machine() *testbed.Bed {
	bed := testbed.New(c.b)
	bed.GlobalBlock("wait", "confirm: false", "exec sleep 1")
	bed.GlobalBlock("nap", "confirm: false", "exec sleep 600")
	return bed
}

func againstRiver(b *bench) {
	c := newCluster(b)
	c.machine().Work("--database", c.database)
	peer := riverOnPostgres(b, c.database)
	paced := func(sample func() float64) func() float64 {
		return func() float64 { time.Sleep(10 * time.Millisecond); return sample() }
	}
	ms := medians(200, paced(func() float64 {
		start := time.Now()
		task := c.Try(c.token, "dispatch", echoCall(45))
		_, detail, err := c.Fetch(http.MethodPost, "/api/inspect", c.token, `{"task_id":"`+task.ID()+`"}`)
		testbed.Must(b, err)
		return milliseconds(gjson.Get(detail, "started").Time().Sub(start))
	}), paced(peer.latency))
	lower("Dispatch over HTTP to the claim on a worker, p50, against bare River", "ms", ms[0], ms[1], 0.5)
	rates := medians(3,
		func() float64 {
			return rate(3000, 64, func() { completed(b, c.Try(c.token, "dispatch", echoCall(45))) })
		},
		func() float64 { return peer.throughput(3000) })
	higher("`echo` tasks completed over HTTP, 64 in flight, against bare River's no-op jobs", "/s", rates[0], rates[1], 0.5)
}

func moreWorkers(b *bench) {
	c, workers := newCluster(b), 0
	with := func(count int) float64 {
		for ; workers < count; workers++ {
			bed := c.machine()
			bed.Config("concurrency: {actions: 8}")
			bed.Work("--database", c.database)
		}
		call := testbed.Args{"controller": "actions", "action": "wait", "wait_seconds": 45}
		return rate(64*count, 64, func() { completed(b, c.Try(c.token, "dispatch", call)) })
	}
	one := with(1)
	higher("Tasks that wait a second, four workers against one, eight slots each", "/s", with(4), one, 3.5)
}

func manyWaiting(b *bench) {
	const clients = 1000
	c := newCluster(b)
	worker := c.machine()
	worker.Work("--database", c.database)
	start := func() testbed.Reply {
		call := testbed.Args{"controller": "actions", "action": "nap", "wait_seconds": 0}
		return c.Expect(c.token, c.Try(c.token, "dispatch", call), "running")
	}
	cancel := func(task testbed.Reply) float64 {
		return timed(func() { c.Try(c.token, "cancel", testbed.Args{"task_id": task.ID()}) })
	}
	watched := start()
	alone := medians(5, func() float64 { return cancel(start()) })[0]
	var waits sync.WaitGroup
	for range clients {
		waits.Go(func() { c.Try(c.token, "status", testbed.Args{"task_id": watched.ID(), "wait_seconds": 45}) })
	}
	time.Sleep(3 * time.Second)
	under("Server's memory (PSS) with 1,000 HTTP clients waiting", "MB", testbed.Memory(testbed.Process{PID: c.Cmd.Process.Pid}), 150)
	lower("`cancel` meanwhile, against `cancel` with none waiting", "ms", medians(5, func() float64 { return cancel(start()) })[0], alone, 0.5)
	cancel(watched)
	waits.Wait()
}
