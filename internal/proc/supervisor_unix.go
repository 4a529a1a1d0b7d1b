//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"errandry/internal/sandbox"
)

// Where a supervisor finds the read end of the lifeline, and a sandbox's rules.
const (
	lifelineFD = 3
	rulesFD    = 4
)

// lifeline is a pipe that nobody writes to. Its write end closes only when
// this process dies, however it dies, and every supervisor then reads EOF.
var lifeline = sync.OnceValues(func() (ends [2]*os.File, err error) {
	ends[0], ends[1], err = os.Pipe()
	return ends, err
})

func awaitParentsDeath() { _, _ = os.NewFile(lifelineFD, "lifeline").Read(make([]byte, 1)) }

func tether(cmd *exec.Cmd) error {
	ends, err := lifeline()
	cmd.ExtraFiles = ends[:1]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return err
}

func askToStop(supervisor *os.Process) error { return supervisor.Signal(syscall.SIGTERM) }

// supervise runs argv, and returns its exit code when no descendant is left.
func supervise(argv []string) int {
	becomeReaper()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	syscall.CloseOnExec(lifelineFD)

	child, err := spawn(argv)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 127
	}
	// The other ends of these must see EOF when the child closes them.
	_, _ = os.Stdin.Close(), os.Stdout.Close()

	orphaned := make(chan struct{})
	go func() {
		awaitParentsDeath()
		close(orphaned)
	}()
	code := 0
	leftovers, gone := make(chan struct{}), make(chan struct{})
	go func() {
		code = reap(child, leftovers)
		close(gone)
	}()

	select {
	case <-gone:
		return code
	case <-stop:
	case <-leftovers:
	case <-orphaned:
	}
	signalTree(child, syscall.SIGTERM)
	for kill := time.After(Grace); ; kill = time.After(10 * time.Millisecond) {
		select {
		case <-gone:
			return code
		case <-orphaned:
			orphaned = nil
		case <-kill:
		}
		// Repeated, because a process may fork between the listing and the kill.
		signalTree(child, syscall.SIGKILL)
	}
}

func spawn(argv []string) (pid int, err error) {
	if argv[0] == enterOffline || argv[0] == enterOnline {
		syscall.CloseOnExec(rulesFD)
		// Only this thread enters the sandbox, and it ends with the goroutine.
		var thread sync.WaitGroup
		thread.Go(func() {
			runtime.LockOSThread()
			if err = sandbox.Enter(rulesFD, argv[0] == enterOnline); err != nil {
				err = fmt.Errorf("cannot enter the sandbox: %w", err)
				return
			}
			pid, err = spawn(argv[1:])
		})
		thread.Wait()
		return pid, err
	}
	// A group of its own, so that a script's `kill 0` spares the supervisor.
	pid, err = syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	return pid, nil
}

// reap collects children until none is left, and returns the exit code of the
// first. It closes leftovers if others outlive that one.
func reap(first int, leftovers chan<- struct{}) (code int) {
	for options := 0; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, options, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			endUnadopted(first)
			return code
		case pid == first && status.Signaled():
			code, options = 128+int(status.Signal()), syscall.WNOHANG
		case pid == first:
			code, options = status.ExitStatus(), syscall.WNOHANG
		case pid == 0:
			options = 0
			close(leftovers)
		}
	}
}

// signalTree signals each descendant once: the child's group as a whole, which
// no fork can slip past, and then those that left it.
func signalTree(group int, sig syscall.Signal) {
	tree := descendants(os.Getpid())
	_ = syscall.Kill(-group, sig)
	for _, pid := range tree {
		if own, err := syscall.Getpgid(pid); err == nil && own != group {
			_ = syscall.Kill(pid, sig)
		}
	}
}
