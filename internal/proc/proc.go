// Package proc runs every child under a supervisor: this binary, re-executed.
// The supervisor outlives all of the child's descendants, so when Wait returns
// the whole tree is gone; and it kills the tree if its own parent dies.
package proc

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"errandry/internal/environ"
	"errandry/internal/sandbox"
)

// supervisorName is the argv[0] that turns the binary into a supervisor.
const supervisorName = "errandry-supervisor"

// Grace is how long a tree has between the polite stop and the kill.
const Grace = 2 * time.Second

// The supervisor takes over before main and before most packages initialise,
// which keeps it quick to start, and lets any test binary act as one.
func init() {
	if os.Args[0] == supervisorName {
		syscall.Exit(supervise(os.Args[1:])) // under -race, os.Exit would add a second to every task
	}
}

// supervisors holds the process ids of the supervisors that this process runs.
var supervisors struct {
	starting sync.RWMutex // read-held from a fork until its id is recorded
	ids      sync.Map
}

// Cmd is a supervised command. Set its standard streams as for any exec.Cmd.
// Its exit code is the child's, or 128 plus the signal that ended the child.
type Cmd struct {
	*exec.Cmd
	// Sandbox, if set, confines the child and its descendants. The supervisor
	// stays outside, where they cannot signal it.
	Sandbox *sandbox.Policy
}

// These stand before the child's command line when it is to enter a sandbox's rules.
const (
	enterOffline = "--offline"
	enterOnline  = "--online"
)

// Command prepares argv to run in dir with exactly env, on whose PATH the
// program is found. When ctx ends, the tree is asked to stop, then killed.
func Command(ctx context.Context, dir string, env environ.Env, argv ...string) *Cmd {
	cmd := exec.CommandContext(ctx, self())
	cmd.Dir, cmd.Env = dir, env.List()
	program, err := env.LookPath(argv[0])
	if err != nil {
		cmd.Err = err
	}
	cmd.Args = append([]string{supervisorName, program}, argv[1:]...)
	cmd.Cancel = func() error { return askToStop(cmd.Process) }
	return &Cmd{Cmd: cmd}
}

// Start starts the supervisor.
func (c *Cmd) Start() error {
	if err := tether(c.Cmd); err != nil {
		return err
	}
	if c.Sandbox != nil {
		seal, err := sandbox.Prepare(*c.Sandbox)
		if err != nil {
			return err
		}
		c.Args = slices.Insert(c.Args, 1, seal.Prefix...)
		if seal.Rules != nil {
			defer seal.Rules.Close()
			c.ExtraFiles = append(slices.Clip(c.ExtraFiles), seal.Rules)
			c.Args = slices.Insert(c.Args, 1, map[bool]string{false: enterOffline, true: enterOnline}[c.Sandbox.Network])
		}
	}
	supervisors.starting.RLock()
	defer supervisors.starting.RUnlock()
	if err := c.Cmd.Start(); err != nil {
		return err
	}
	supervisors.ids.Store(c.Process.Pid, true)
	return nil
}

// Wait returns once every process of the tree is gone.
func (c *Cmd) Wait() error {
	defer supervisors.ids.Delete(c.Process.Pid)
	watchSupervisor(c.Process.Pid)
	return c.Cmd.Wait()
}

// Run starts the command and waits for it.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}

func isSupervisor(pid int) bool {
	_, ok := supervisors.ids.Load(pid)
	return ok
}
