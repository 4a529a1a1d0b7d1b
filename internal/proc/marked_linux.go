package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// KillMarked kills the part of a shared tree that belongs to one task: each
// process whose environment holds mark, a NAME=value, with all below it. It
// returns when they are gone.
func (c *Cmd) KillMarked(mark string) {
	for deadline := time.Now().Add(Grace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var doomed []int
		for _, pid := range descendants(c.Process.Pid) { // parents come first
			environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
			if bytes.Contains(environment, []byte(mark+"\x00")) || slices.Contains(doomed, parentOf(pid)) {
				doomed = append(doomed, pid)
			}
		}
		if len(doomed) == 0 {
			return
		}
		for _, pid := range doomed {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
