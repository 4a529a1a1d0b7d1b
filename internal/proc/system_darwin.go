package proc

import (
	"os"
	"os/exec"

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

// Sheltered prepares a program of the user's that must outlive this process.
// Here nothing is adopted, so it needs no shelter.
func Sheltered(program string, args ...string) *exec.Cmd { return exec.Command(program, args...) }

func namedSupervisor(int) bool { return false }
