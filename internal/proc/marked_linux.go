package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// KillMarked kills the part of a shared tree that belongs to one task: each
// process whose environment holds name=value, each orphan in dir that has no such
// variable at all, and all below them. It returns when they are gone.
func (c *Cmd) KillMarked(name, value, dir string) {
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	for deadline := time.Now().Add(Grace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var doomed []int
		for _, pid := range descendants(c.Process.Pid) { // parents come first
			parent, entry := parentOf(pid), "/proc/"+strconv.Itoa(pid)
			environment, _ := os.ReadFile(entry + "/environ")
			_, mark, marked := strings.Cut("\x00"+string(environment), "\x00"+name+"=")
			cwd, _ := os.Readlink(entry + "/cwd")
			stray := !marked && parent == c.Process.Pid && strings.HasPrefix(cwd+"/", dir+"/")
			if stray || strings.HasPrefix(mark, value+"\x00") || slices.Contains(doomed, parent) {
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
