package e2e

import (
	"os"
	"strings"
	"testing"

	"errandry/internal/testbed"
)

func TestTheDemoShowsTheMainJobAndLeavesNothing(t *testing.T) {
	bed := newBed(t)
	bed.Env["TMPDIR"] = bed.Workspace
	shown := bed.Run("demo").Stdout
	contains(t, shown, "awaiting_approval", `completed {"released":"1.4.0"}`, "cancelled", "+# Shop")
	equal(t, strings.Count(shown, "completed"), 3)
	contains(t, bed.Terminal("n\ny\n", "demo").Stdout, "declined")
	left, err := os.ReadDir(bed.Workspace)
	testbed.Must(t, err)
	equal(t, len(left), 0)
}

func TestRunPrintsTheResultAndExitsByTheOutcome(t *testing.T) {
	bed := deployBed(t)
	bed.GlobalBlock("fail", "readonly: true", "echo why >&2; exit 7")
	bed.GlobalBlock("slow", "readonly: true\ntimeout: 0.1s", "sleep 600")
	bed.Write("input.json", "\ufeff{\"from\": \"file\"}\r\n")
	equal(t, bed.Run("run", "echo", "-i", "@input.json", "n=2", "s=two words", `v="1.10"`).Get("@ugly").Raw, `{"from":"file","n":2,"s":"two words","v":"1.10"}`)

	for command, want := range map[string]struct {
		code int
		says string
	}{
		"run fail": {1, "why"}, "run slow": {124, "timeout"}, "run deploy": {3, "errandry approve"},
		"run delpoy": {4, `did you mean "deploy"`}, "run echo oops": {2, "KEY=VALUE"}, "run": {2, "--help"},
		"taks": {2, "tasks"}, "tasks --state done": {2, "completed"}, "logs ffffffff": {4, "no task"}, "tasks --bogus": {2, "unknown flag"},
	} {
		if got := bed.Try(strings.Fields(command)...); got.Code != want.code || !strings.Contains(got.Stderr, want.says) {
			t.Errorf("errandry %s: want %v, got %+v", command, want, got)
		}
	}
	equal(t, bed.Try("run", "nope", "--json").Get("error.code").Str, "not_found")
	equal(t, bed.Read("effect"), "")
	equal(t, bed.Terminal("y\n", "run", "deploy", "n=1").Code, 0)
	equal(t, bed.Terminal("n\n", "run", "deploy", "n=2").Code, 3)
	equal(t, bed.Read("effect"), "ran\n")
}

func TestInterruptingRunCancelsTheTask(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("nap", "readonly: true", "sleep 600")
	run := bed.Command("run", "nap")
	testbed.Must(t, run.Start())
	testbed.Eventually(t, "it runs", func() bool { return bed.Running("sleep 600") == 1 })
	testbed.Must(t, run.Process.Signal(os.Interrupt))
	_ = run.Wait()
	equal(t, []int{run.ProcessState.ExitCode(), bed.Running("sleep 600")}, []int{130, 0})
}

func TestLogsFollowUntilTheEnd(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("talk", "confirm: false", "echo one >&2; "+gateScript+"; echo two >&2")
	follow := bed.Command("logs", "--follow", strings.TrimSpace(bed.Run("run", "talk", "--detach").Stdout)[:4])
	file, err := os.Create(bed.Path("followed"))
	testbed.Must(t, err)
	defer file.Close()
	follow.Stdout = file
	testbed.Must(t, follow.Start())
	testbed.Eventually(t, "the first line shows", func() bool { return bed.Read("followed") == "one\n" })
	bed.Write("open", "")
	testbed.Must(t, follow.Wait())
	equal(t, bed.Read("followed"), "one\ntwo\n")
}

func TestTablesAndCompletion(t *testing.T) {
	bed := newBed(t)
	id := bed.Run("run", "echo", "--json").Get("task_id").Str
	const green = "\x1b[32mcompleted"
	contains(t, bed.Terminal("", "tasks").Stdout, green)
	lines := strings.Split(bed.Run("tasks").Stdout, "\n")
	equal(t, strings.Index(lines[0], "CONTROLLER"), strings.Index(lines[1], "actions"))
	bed.Env["NO_COLOR"] = "1"
	lacks(t, lines[1]+bed.Terminal("", "tasks").Stdout, "\x1b[")

	contains(t, bed.Run("__complete", "logs", "").Stdout, id[:8]+"\techo")
	contains(t, bed.Run("__complete", "run", "git").Stdout, "git-summary")
	contains(t, bed.Run("completion", "zsh").Stdout, "#compdef errandry")
	equal(t, bed.Run("version", "--json").Get("version").Exists(), true)
}
