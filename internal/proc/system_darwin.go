package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

func self() string {
	path, _ := os.Executable()
	return path
}

// macOS has no subreaper: launchd adopts orphans. They are reached through the
// child's process group instead, so one that also left the group escapes.
func becomeReaper()          {}
func endUnadopted(group int) { _ = unix.Kill(-group, unix.SIGKILL) }
func awaitKilled(int) bool   { return false }

func processIDs() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(processes))
	for i := range processes {
		pids[i] = int(processes[i].Proc.P_pid)
	}
	return pids
}

// parentOf returns -1 for a process that is gone.
func parentOf(pid int) int {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return -1
	}
	return int(process.Eproc.Ppid)
}
