//go:build unix

package daemon

import (
	"errors"
	"net"
	"syscall"
)

// shortTemp is not $TMPDIR, which can be as long as any home.
const shortTemp = "/tmp"

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// peerOf returns the id of the process on the other end, as the kernel has it.
func peerOf(conn *net.UnixConn) (pid int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	failure := raw.Control(func(fd uintptr) { pid, err = peerPID(int(fd)) })
	return pid, errors.Join(failure, err)
}
