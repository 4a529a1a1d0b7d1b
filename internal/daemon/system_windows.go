package daemon

import (
	"errors"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const shortTemp = ""

// getPeerPID is SIO_AF_UNIX_GETPEERPID.
const getPeerPID = 0x58000100

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// peerOf returns the id of the process on the other end, as the kernel has it.
func peerOf(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var pid, size uint32
	failure := raw.Control(func(fd uintptr) {
		err = windows.WSAIoctl(windows.Handle(fd), getPeerPID, nil, 0, (*byte)(unsafe.Pointer(&pid)), 4, &size, nil, 0)
	})
	return int(pid), errors.Join(failure, err)
}
