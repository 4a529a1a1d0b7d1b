package proc

import (
	"fmt"
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

func self() string {
	path, _ := os.Executable()
	return path
}

// A job object ends the tree whenever its supervisor ends, however that
// happens, so there is nothing to tether, adopt or watch.
func tether(*exec.Cmd) error { return nil }
func watchSupervisor(int)    {}

// AdoptStrays does nothing on Windows.
func AdoptStrays() {}

// askToStop kills at once: Windows has no polite signal for a console-less tree.
func askToStop(supervisor *os.Process) error { return supervisor.Kill() }

func supervise(argv []string) int {
	if err := joinJob(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot supervise %s: %v\n", argv[0], err)
		return 127
	}
	go func() {
		if parent, err := os.FindProcess(os.Getppid()); err == nil {
			_, _ = parent.Wait()
		}
		os.Exit(1)
	}()
	child := exec.Command(argv[0], argv[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := child.Run(); child.ProcessState == nil {
		fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", argv[0], err)
		return 127
	}
	return child.ProcessState.ExitCode()
}

// joinJob puts this process, and so all that it starts, in a job that dies with it.
func joinJob() error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

// Supervised reports whether pid descends from one of this process's supervisors.
func Supervised(pid int) bool {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return true
	}
	defer windows.CloseHandle(snapshot) //nolint:errcheck // nothing was written
	parents := map[int]int{}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		parents[int(entry.ProcessID)] = int(entry.ParentProcessID)
	}
	// Ids are reused, so a chain of parents can loop.
	for range parents {
		if isSupervisor(pid) {
			return true
		}
		pid = parents[pid]
	}
	return false
}
