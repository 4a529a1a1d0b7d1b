//go:build unix

package proc

import (
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// children maps each process to its children.
func children() map[int][]int {
	byParent := map[int][]int{}
	for _, pid := range processIDs() {
		parent := parentOf(pid)
		byParent[parent] = append(byParent[parent], pid)
	}
	return byParent
}

func descendants(root int) []int {
	byParent := children()
	tree := byParent[root]
	for i := 0; i < len(tree); i++ {
		tree = append(tree, byParent[tree[i]]...)
	}
	return tree
}

// Supervised reports whether pid belongs to a task, or cannot be traced, as
// happens when it has just exited. The task may be another process's, since a
// team's server and worker can share a home.
func Supervised(pid int) bool {
	// When Errandry itself runs inside a task, that one does not count.
	above := map[int]bool{}
	for own := os.Getpid(); own > 1; own = parentOf(own) {
		above[own] = true
	}
	for pid > 1 && !above[pid] {
		parent := parentOf(pid)
		if parent < 0 || namedSupervisor(pid) || parent == os.Getpid() && (isSupervisor(pid) || isStray(pid)) {
			return true
		}
		pid = parent
	}
	return false
}

// isStray reports whether a child of this process was inherited from a killed
// supervisor. Its own children, supervisors apart, stay in its session.
func isStray(pid int) bool {
	own, _ := unix.Getsid(0)
	session, err := unix.Getsid(pid)
	return err == nil && session != own && !isSupervisor(pid)
}

// AdoptStrays makes this process inherit, and kill, the tree of any supervisor
// that is itself killed. The daemon calls it once.
func AdoptStrays() {
	becomeReaper()
	adopting.Store(true)
}

var adopting atomic.Bool

// watchSupervisor blocks until a supervisor has exited, without collecting it,
// and kills its tree if the supervisor had no chance to.
func watchSupervisor(pid int) {
	if !adopting.Load() || !awaitKilled(pid) {
		return
	}
	supervisors.starting.Lock()
	defer supervisors.starting.Unlock()
	for found := true; found; {
		found = false
		for _, child := range children()[os.Getpid()] {
			if isStray(child) {
				found = true
				_ = syscall.Kill(child, syscall.SIGKILL)
				_, _ = syscall.Wait4(child, nil, 0, nil)
			}
		}
	}
}
