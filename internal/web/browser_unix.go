//go:build unix

package web

import (
	"cmp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/proc"
)

// openerFails is how long an opener takes to give up. One that runs for longer
// is taken to be the browser itself.
const openerFails = time.Second

// HasDesktop reports whether a browser started in env would be seen.
func HasDesktop(env environ.Env) bool {
	if runtime.GOOS == "darwin" {
		return env["SSH_CONNECTION"] == ""
	}
	return env["DISPLAY"] != "" || env["WAYLAND_DISPLAY"] != ""
}

// Browse opens an address in the user's browser. It is not supervised, since the
// browser must outlive whatever opened it.
func Browse(env environ.Env, address string) error {
	opener, _, _ := strings.Cut(env["BROWSER"], ":")
	opener, args, script := cmp.Or(opener, "xdg-open"), []string{address}, ""
	if runtime.GOOS == "darwin" { // unlike open, this keeps the address out of every command line
		opener, args, script = "/usr/bin/osascript", nil, "open location "+strconv.Quote(address)
	}
	program, err := env.LookPath(opener)
	if err != nil {
		return err
	}
	cmd := proc.Sheltered(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = "/", desktopOnly(env).List(), strings.NewReader(script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of a Ctrl-C
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err = <-ended:
	case <-time.After(openerFails):
	}
	if err != nil {
		return fault.New(fault.Unavailable, "%s could not open a browser: %w", opener, err)
	}
	return nil
}

// desktopOnly leaves out a client's keys, which a browser would keep for days.
func desktopOnly(env environ.Env) environ.Env {
	names := []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "DESKTOP_SESSION", "WSL_INTEROP"}
	for name := range env {
		if strings.HasPrefix(name, "XDG_") || strings.HasPrefix(name, "KDE_") {
			names = append(names, name)
		}
	}
	return env.Minimal(names...)
}
