package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

func auditArch() uint32 {
	return map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
}

// filterSockets refuses to make sockets: all of them, or with network all but
// the Internet's. Landlock alone would do only on the newest kernels, and not
// for every protocol. A socketpair, which pipes between processes use, is allowed.
func filterSockets(network bool) error {
	const (
		numberAt, archAt, familyAt = 0, 4, 16 // in struct seccomp_data
		x32Calls                   = 0x40000000
		refuse                     = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	)
	var program []unix.SockFilter
	load := func(offset uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	answer := func(verdict uint32) { program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: verdict}) }
	// answerIf answers when the comparison comes out as wanted, and otherwise goes on.
	answerIf := func(comparison uint16, value uint32, wanted bool, verdict uint32) {
		jump := unix.SockFilter{Code: unix.BPF_JMP | comparison, K: value, Jt: 1}
		if wanted {
			jump.Jt, jump.Jf = 0, 1
		}
		program = append(program, jump)
		answer(verdict)
	}

	load(archAt)
	answerIf(unix.BPF_JEQ, auditArch(), false, refuse)
	load(numberAt)
	answerIf(unix.BPF_JGE, x32Calls, true, refuse)
	answerIf(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, true, refuse) // a ring makes sockets unseen
	answerIf(unix.BPF_JEQ, unix.SYS_SOCKET, false, unix.SECCOMP_RET_ALLOW)
	if network {
		load(familyAt)
		for _, family := range []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
			answerIf(unix.BPF_JEQ, family, true, unix.SECCOMP_RET_ALLOW)
		}
	}
	answer(refuse)

	// Without this flag, older kernels slow a filtered process down against Spectre.
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return errno
	}
	return nil
}
