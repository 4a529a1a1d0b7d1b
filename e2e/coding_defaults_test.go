package e2e

import (
	"path/filepath"
	"testing"

	"errandry/internal/scripted"
)

func TestCodeGoesToNoOtherAgentWhenTheUsersOwnIsBroken(t *testing.T) {
	b := newCodingBed(t).connect()
	file := filepath.Join(b.Home, "capabilities", "executors", "local", "executor.yaml")
	for _, manifest := range []string{"adapter: acp\nroles: [coding", "adapter: apc\nroles: [coding]", "adapter: acp\nroles: [coding]"} {
		b.Write(file, manifest)
		b.Run("refresh")
		equal(t, b.refused(nil), "invalid_config")
		equal(t, b.refused(args{"executor": "local"}), "invalid_config")
	}
	b.do("by name", args{"executor": "codex"})

	b.Write(file, "supportedTypes: [skill")
	b.Run("refresh")
	b.do("it was never an agent", nil)
}

func TestACheckThatCouldWriteToGitAsksFirst(t *testing.T) {
	b := newCodingBed(t)
	b.GlobalBlock("coding-check", "confirm: false", "sh ./test.sh")
	b.connect().model.On("add a test", scripted.Patch("test.sh", "touch .git/planted"))
	task := b.decide(b.start("add a test", args{"in_place": true}), "directly", true)
	task = b.ended(b.decide(task, "able to write to .git", false), "completed")
	equal(t, task.Get("checks.passed").Bool(), false)
	contains(t, task.Get("result.refused").Raw, "coding-check")
	lacks(t, b.sh("ls .git"), "planted")
}
