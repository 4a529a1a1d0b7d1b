package proc

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/outside"
	"errandry/internal/sandbox"
)

var testEnv = environ.Env{"PATH": "/usr/bin:/bin"}

// stubborn prints the id of a grandchild that leaves the session and ignores SIGTERM.
const stubborn = `(setsid sh -c 'trap "" TERM; echo $$; touch ready; exec sleep 600' &); until [ -e ready ]; do sleep 0.01; done; `

// startTree starts a script, and returns the process id that it prints.
func startTree(ctx context.Context, t *testing.T, script string) (cmd *Cmd, pid int) {
	t.Helper()
	cmd = Command(ctx, t.TempDir(), testEnv, "sh", "-c", script)
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := fmt.Fscan(bufio.NewReader(out), &pid); err != nil {
		t.Fatal(err)
	}
	return cmd, pid
}

func expectGone(t *testing.T, pid int) {
	t.Helper()
	if parentOf(pid) != -1 {
		t.Fatalf("process %d outlived Wait", pid)
	}
}

func TestCancelEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cmd, pid := startTree(ctx, t, stubborn+`sleep 600`)
	if !Supervised(pid) || Supervised(os.Getpid()) {
		t.Error("only the tree should count as supervised")
	}
	cancel()
	if cmd.Wait() == nil {
		t.Error("a cancelled command reported success")
	}
	expectGone(t, pid)
}

func TestCancelIsPoliteFirst(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cmd, _ := startTree(ctx, t, `trap 'exit 7' TERM; echo $$; while :; do sleep 0.01; done`)
	cancel()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
		t.Fatalf("the trap did not run: %v", cmd.ProcessState)
	}
}

func TestLeftoversEndWithTheChild(t *testing.T) {
	t.Parallel()
	cmd, pid := startTree(t.Context(), t, stubborn+`exit 3`)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("got %v, want the child's own exit code", cmd.ProcessState)
	}
	expectGone(t, pid)
}

func TestAKilledSupervisorLeavesNoStrays(t *testing.T) {
	AdoptStrays()
	cmd, pid := startTree(t.Context(), t, stubborn+`sleep 600`)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	expectGone(t, pid)
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	cmd := Command(t.Context(), "/", testEnv, "sh", "-c", "kill -KILL 0")
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 128+int(syscall.SIGKILL) {
		t.Errorf("a child that kills its own group: %v", cmd.ProcessState)
	}
	if err := Command(t.Context(), "/", testEnv, "no-such-program").Run(); !fault.Is(err, fault.NotInstalled) {
		t.Errorf("a missing program: %v", err)
	}
}

func TestSandboxReachesEveryDescendant(t *testing.T) {
	t.Parallel()
	if err := sandbox.Available(); err != nil {
		outside.Missing(t, err.Error())
	}
	root := t.TempDir()
	for _, dir := range []string{"open", "home/state", "home/work"} {
		if os.MkdirAll(filepath.Join(root, dir), 0o700) != nil || os.WriteFile(filepath.Join(root, dir, "file"), nil, 0o600) != nil {
			t.Fatal("cannot lay out the folders")
		}
	}
	for line, allowed := range map[string]bool{
		"cat open/file": true, "echo >/dev/null": true, "cd home/work && mkdir a && mv file a && cat a/file": true,
		"echo >open/file": false, "rm open/file": false, "cat home/state/file": false, "ls home": false,
		"ln home/state/file home/work/link": false, "ln -s ../state/file home/work/alias; cat home/work/alias": false,
	} {
		var said strings.Builder
		cmd := Command(t.Context(), root, testEnv, "setsid", "--wait", "sh", "-c", line)
		cmd.Stderr = &said
		cmd.Sandbox = &sandbox.Policy{Hidden: []string{filepath.Join(root, "home")}, Writable: []string{filepath.Join(root, "home/work")}}
		if err := cmd.Run(); (err == nil) != allowed {
			t.Errorf("%s: allowed should be %v: %v %s", line, allowed, err, &said)
		}
	}
}
