package proc

import (
	"bytes"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// self names the running binary even after an upgrade has replaced its file.
func self() string { return "/proc/self/exe" }

func becomeReaper() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// endUnadopted has nothing to do here, since a subreaper adopts every orphan.
func endUnadopted(int) {}

func processIDs() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// stat returns the fields of /proc/PID/stat that follow the command's name,
// which may itself hold spaces and brackets.
func stat(pid int) [][]byte {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return bytes.Fields(line[bytes.LastIndexByte(line, ')')+1:])
}

// parentOf returns -1 for a process that is gone.
func parentOf(pid int) int {
	fields := stat(pid)
	if len(fields) < 2 {
		return -1
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

// awaitKilled waits for a child to exit, leaves it to be collected, and reports
// whether it died of a signal.
func awaitKilled(pid int) bool {
	const exited = 1 // CLD_EXITED
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
	return info.Code != exited
}

// namedSupervisor reports whether a process is a supervisor, of any parent.
func namedSupervisor(pid int) bool {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return bytes.HasPrefix(line, []byte(supervisorName+"\x00"))
}
