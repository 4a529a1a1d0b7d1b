//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"errandry/internal/testbed"
)

// cluster is machines that share a database, each with its own copy of the blocks.
type cluster struct {
	t        *testing.T
	postgres *testbed.Postgres
	token    string
	blocks   func(*testbed.Bed)
}

func newCluster(t *testing.T, blocks func(*testbed.Bed)) *cluster {
	t.Parallel()
	c := &cluster{t: t, postgres: testbed.StartPostgres(t), blocks: blocks}
	c.token = testbed.New(t).Token("ada", "--database", c.postgres.URL)
	return c
}

func (c *cluster) machine() *testbed.Bed {
	bed := testbed.New(c.t)
	c.blocks(bed)
	return bed
}

func (c *cluster) server() *testbed.Server {
	return c.machine().Serve("--database", c.postgres.URL, "--rate", "100000")
}

func (c *cluster) worker(bed *testbed.Bed, flags ...string) *testbed.Server {
	return bed.Work(append(flags, "--database", c.postgres.URL)...)
}

func TestAnyServerAnswersForAnyTask(t *testing.T) {
	c := newCluster(t, func(bed *testbed.Bed) { bed.Block("nap", "", "echo dozing >&2; sleep 600") })
	one, other := c.server(), c.server()
	task := one.Try(c.token, "dispatch", action("nap", nil))
	task, err := other.Decide(c.token, task, "approve")
	testbed.Must(t, err)
	contains(t, task.Get("progress").Str, "no worker can take it")

	// A worker whose copy differs from what was approved does not run it.
	bed := c.machine()
	bed.Write(".errandry/actionblocks/nap/extra", "")
	c.worker(bed)
	task = one.Expect(c.token, task, "awaiting_approval")
	equal(t, bed.Running("sleep 600"), 0)
	_, err = one.Decide(c.token, task, "approve")
	testbed.Must(t, err)
	testbed.Eventually(t, "its log shows", func() bool {
		return other.Try(c.token, "output", args{"task_id": task.ID(), "stream": "log"}).Get("text").Str == "dozing\n"
	})
	equal(t, other.Try(c.token, "cancel", args{"task_id": task.ID()}).State(), "cancelled")
	equal(t, bed.Running("sleep 600"), 0)
}

func TestWorkGoesToAWorkerThatFits(t *testing.T) {
	c := newCluster(t, func(bed *testbed.Bed) {
		bed.Write(bed.Home+"/actionblocks/where/actionblock.yaml", "name: where\nreadonly: true\nentryPoint: index.js")
		bed.Write(bed.Home+"/actionblocks/where/index.js", "module.exports = (_, context) => context.projectPath")
	})
	server, bare, fitting := c.server(), c.machine(), c.machine()
	bare.Env["PATH"] = "/nowhere"
	c.worker(bare)
	c.worker(c.machine(), "--workspace", "another=.")
	task := server.Try(c.token, "dispatch", action("where", nil))
	contains(t, task.Get("progress").Str, "none offers runtime:node")
	server.Expect(c.token, server.Try(c.token, "dispatch", action("echo", nil)), "completed")
	fitting.AddToPath("node")
	c.worker(fitting)
	equal(t, server.Expect(c.token, task, "completed").Get("result").Str, fitting.Workspace)
}

func TestExclusiveRunsNeverOverlapAndShutdownDrains(t *testing.T) {
	shared := t.TempDir()
	c := newCluster(t, func(bed *testbed.Bed) {
		bed.GlobalBlock("solo", "confirm: false\nexclusive: true", "mkdir "+shared+"/in && sleep 0.05 && rmdir "+shared+"/in")
		bed.GlobalBlock("gate", "confirm: false", "until [ -e "+shared+"/open ]; do sleep 0.02; done")
	})
	server, bed := c.server(), c.machine()
	draining := c.worker(bed)
	gate := server.Expect(c.token, server.Try(c.token, "dispatch", action("gate", nil)), "running")
	c.worker(c.machine())
	var all []testbed.Reply
	for range 10 {
		all = append(all, server.Try(c.token, "dispatch", action("solo", nil)))
	}
	for _, task := range all {
		server.Expect(c.token, task, "completed")
	}

	testbed.Must(t, draining.Cmd.Process.Signal(syscall.SIGTERM))
	testbed.Eventually(t, "it is stopping", func() bool { return strings.Contains(draining.Log(), "stopping") })
	server.Expect(c.token, server.Try(c.token, "dispatch", action("echo", nil)), "completed")
	bed.Write(shared+"/open", "")
	server.Expect(c.token, gate, "completed")
	<-draining.Exited
}

func TestADeliveryThatNeverReachedItsWorkerIsMadeAgain(t *testing.T) {
	c := newCluster(t, func(bed *testbed.Bed) {
		bed.Config("concurrency: {actions: 1}")
		bed.GlobalBlock("gate", "confirm: false", gateScript)
	})
	server, bed := c.server(), c.machine()
	c.worker(bed)
	server.Expect(c.token, server.Try(c.token, "dispatch", action("gate", nil)), "running")
	task := server.Try(c.token, "dispatch", action("gate", args{"n": 2}))

	// This is what a fetch leaves, when the database dies between its commit and its answer.
	conn, err := pgx.Connect(t.Context(), c.postgres.URL)
	testbed.Must(t, err)
	defer conn.Close(t.Context())
	fetched, err := conn.Exec(t.Context(), `UPDATE river_job SET state = 'running', attempt = 1, attempted_at = now(),
		attempted_by = ARRAY(SELECT holder FROM leases) WHERE state = 'available'`)
	testbed.Must(t, err)
	equal(t, fetched.RowsAffected(), 1)
	bed.Write("open", "")
	server.Expect(c.token, task, "completed")
}

func TestAClusterUnderLoadSurvivesItsFaults(t *testing.T) {
	effects := t.TempDir() + "/effects"
	c := newCluster(t, func(bed *testbed.Bed) {
		bed.GlobalBlock("effect", "confirm: false", `sed 's/.*"executionId":"\([^"]*\)".*/\1\n/' >>`+effects+"; sleep 0.1")
		bed.GlobalBlock("nap", "confirm: false", "sleep 600")
	})
	servers := []*testbed.Server{c.server(), c.server()}
	survivor := servers[1]
	nap := func(n int) testbed.Reply {
		return survivor.Expect(c.token, survivor.Try(c.token, "dispatch", action("nap", args{"n": n})), "running")
	}
	frozenBed, killedBed := c.machine(), c.machine()
	frozen := c.worker(frozenBed)
	naps := []testbed.Reply{nap(0)}
	killed := c.worker(killedBed)
	for n := 1; killedBed.Running("sleep 600") == 0; n++ {
		naps = append(naps, nap(n))
	}
	c.worker(c.machine())

	var acknowledged sync.Map
	var count atomic.Int64
	stop := make(chan struct{})
	var load sync.WaitGroup
	for caller := range 4 {
		load.Go(func() {
			for n := 0; ; n++ {
				request := action("effect", args{"n": fmt.Sprint(caller, "-", n)})
				if task, err := servers[caller%2].Exchange(c.token, args{"name": "dispatch", "arguments": request}); err == nil && !task.Refused() {
					acknowledged.Store(task.ID(), task)
					count.Add(1)
				}
				select {
				case <-stop:
					return
				case <-time.After(200 * time.Millisecond):
				}
			}
		})
	}
	underLoad := func(fault func()) {
		before := count.Load()
		testbed.Eventually(t, "more tasks are acknowledged", func() bool { return count.Load() > before+12 })
		fault()
	}
	underLoad(func() { testbed.Kill(killed.Cmd.Process.Pid) })
	underLoad(func() { testbed.Must(t, frozen.Cmd.Process.Signal(syscall.SIGSTOP)) })
	underLoad(func() { testbed.Kill(servers[0].Cmd.Process.Pid) })
	underLoad(c.postgres.Crash)
	for _, task := range naps {
		contains(t, survivor.Expect(c.token, task, "unknown").Get("error.message").Str, "worker")
	}
	testbed.Must(t, frozen.Cmd.Process.Signal(syscall.SIGCONT))
	testbed.Eventually(t, "both workers' processes are gone", func() bool { return frozenBed.Running("sleep 600")+killedBed.Running("sleep 600") == 0 })
	underLoad(func() { close(stop) })
	load.Wait()

	outcomes := map[string]int{}
	for _, value := range acknowledged.Range {
		task := value.(testbed.Reply)
		testbed.Eventually(t, "this task ends: "+task.ID(), func() bool {
			task = survivor.Try(c.token, "status", args{"task_id": task.ID(), "wait_seconds": 5})
			return !task.Live()
		})
		runs := strings.Count(frozenBed.Read(effects), task.ID())
		if outcomes[task.State()]++; runs > 1 || task.State() != "unknown" && (runs == 0 || task.State() != "completed") {
			t.Errorf("the effect ran %d times for %s", runs, task.Whole.Raw)
		}
	}
	t.Logf("outcomes: %v", outcomes)
}

func TestAWorkerThatSharesAHomeLendsItsTasksNothing(t *testing.T) {
	c := newCluster(t, func(bed *testbed.Bed) {
		bed.GlobalBlock("reach", "confirm: false", "ERRANDRY_HOME="+bed.Home+" "+bed.Binary+" info")
	})
	bed := c.machine()
	server := bed.Serve("--database", c.postgres.URL)
	c.worker(bed)
	task := server.Expect(c.token, server.Try(c.token, "dispatch", action("reach", nil)), "failed")
	contains(t, server.Try(c.token, "output", args{"task_id": task.ID(), "stream": "log"}).Get("text").Str, "own processes cannot use Errandry")
}
