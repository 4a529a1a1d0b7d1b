package daemon

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/scrub"
)

// OnDemandFlag tells `errandry serve` that a client started it.
const OnDemandFlag = "on-demand"

const (
	startLimit = 30 * time.Second
	logName    = "daemon.log"
	logLimit   = 4 << 20
)

// desktop is what the daemon needs to notify its user and open their browser.
var desktop = append([]string{"BROWSER"}, environ.Desktop...)

func dial(home string) (net.Conn, error) {
	return atSocket(home, func(path string) (net.Conn, error) { return net.Dial("unix", path) })
}

// dialOrStart connects to the daemon. Of clients that find none, one starts it
// while the others wait.
func dialOrStart(ctx context.Context, home, binary string, env environ.Env) (net.Conn, error) {
	if conn, err := dial(home); err == nil {
		return conn, nil
	}
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot make Errandry's home: %w; set ERRANDRY_HOME to a folder that you can write", err)
	}
	turn := flock.New(filepath.Join(home, "start.lock"))
	if _, err := turn.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot start the daemon: %w", err)
	}
	defer turn.Close()
	if conn, err := dial(home); err == nil {
		return conn, nil
	}
	return start(ctx, home, binary, env)
}

// start runs a daemon that outlives this process, and connects to it. It gets
// none of this client's keys, since it will serve other clients too.
func start(ctx context.Context, home, binary string, env environ.Env) (net.Conn, error) {
	path := filepath.Join(home, logName)
	if info, err := os.Stat(path); err == nil && info.Size() > logLimit {
		_ = os.Rename(path, path+".old")
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot start the daemon: %w", err)
	}
	defer log.Close()

	env = env.Minimal(desktop...)
	env["ERRANDRY_HOME"] = home
	cmd := exec.Command(binary, "serve", "--"+OnDemandFlag)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr = home, env.List(), log, detached()
	if err := cmd.Start(); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot start the daemon: %w", err)
	}
	ctx, exited := context.WithTimeout(ctx, startLimit)
	go func() {
		_ = cmd.Wait()
		exited()
	}()
	for {
		over := ctx.Err() != nil
		if conn, err := dial(home); err == nil {
			return conn, nil
		} else if over {
			return nil, startFailure(home)
		}
		time.Sleep(time.Millisecond)
	}
}

func startFailure(home string) error {
	path := filepath.Join(home, logName)
	log, _ := os.ReadFile(path)
	log = bytes.TrimSpace(log)
	last := scrub.Line(string(log[bytes.LastIndexByte(log, '\n')+1:]), 500)
	return fault.New(fault.Unavailable, "the daemon did not start: %s (from %s)", last, path)
}
