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

// Supervised reports whether pid belongs to a tree that this process started,
// or cannot be traced, as happens when it has just exited.
func Supervised(pid int) bool {
	for pid > 1 {
		parent := parentOf(pid)
		if parent < 0 {
			return true
		}
		if parent == os.Getpid() {
			return isSupervisor(pid) || isStray(pid)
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
