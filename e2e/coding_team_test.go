//go:build unix

package e2e

import (
	"testing"

	"errandry/internal/testbed"
)

func TestCodingOnATeam(t *testing.T) {
	c := newCluster(t, func(bed *testbed.Bed) {
		bed.Write(bed.Home+"/capabilities/executors/played/executor.yaml",
			"{name: played, adapter: codex, roles: [coding], settings: {backend: deterministic, script: [{write: made, content: \"a\\r\\n\\0\"}]}}")
		equal(t, bed.Exec(bed.Program("git", "init")).Code, 0)
	})
	server, worker, mine := c.server(), c.machine(), c.machine()
	c.worker(worker)
	task := server.Expect(c.token, server.Try(c.token, "dispatch", args{"controller": "coding", "instruction": "make it"}), "completed")
	c.worker(c.machine())
	task = server.Expect(c.token, server.Try(c.token, "dispatch", args{"task_id": task.ID(), "controller": "coding", "instruction": "again"}), "completed")
	contains(t, task.Get("worktree").Str, worker.Home)

	mine.Env["ERRANDRY_TOKEN"] = c.token
	mine.Run("apply", task.ID(), "--server", server.URL)
	equal(t, mine.Read("made")+worker.Read("made"), "a\r\n\x00")

	apply, err := server.Decide(c.token, server.Try(c.token, "dispatch", action("apply-changes", args{"task_id": task.ID()})), "approve")
	testbed.Must(t, err)
	server.Expect(c.token, apply, "completed")
	equal(t, worker.Read("made"), "a\r\n\x00")
}
