package testbed

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Process is a live process.
type Process struct {
	PID     int
	Command string
}

// Processes lists those that have the bed's home in their environment, however
// they have detached. Where there is no /proc it finds none.
func (b *Bed) Processes() []Process {
	var found []Process
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && bytes.Contains(append([]byte{0}, procFile(pid, "environ")...), []byte("\x00HOME="+b.UserHome+"\x00")) {
			found = append(found, Process{pid, strings.TrimSpace(strings.ReplaceAll(string(procFile(pid, "cmdline")), "\x00", " "))})
		}
	}
	return found
}

// Running counts the bed's processes whose command line contains the text.
func (b *Bed) Running(text string) (count int) {
	for _, p := range b.Processes() {
		if strings.Contains(p.Command, text) {
			count++
		}
	}
	return count
}

// Kill sends SIGKILL.
func Kill(pid int) {
	if process, err := os.FindProcess(pid); err == nil && pid > 1 {
		_ = process.Kill()
	}
}

var pssLine = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

// Memory returns the processes' proportional set size, in megabytes.
func Memory(processes ...Process) (megabytes float64) {
	for _, p := range processes {
		if match := pssLine.FindSubmatch(procFile(p.PID, "smaps_rollup")); match != nil {
			kilobytes, _ := strconv.Atoi(string(match[1]))
			megabytes += float64(kilobytes) / 1024
		}
	}
	return megabytes
}

// CPU returns the processor time that a process's live threads have used.
func CPU(pid int) (used time.Duration) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		var nanoseconds int64
		_, _ = fmt.Sscan(string(procFile(pid, "task/"+thread.Name()+"/schedstat")), &nanoseconds)
		used += time.Duration(nanoseconds)
	}
	return used
}

func procFile(pid int, name string) []byte {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return content
}
