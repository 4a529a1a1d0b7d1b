package proc

import (
	"os"
	"strconv"
)

// HoldsSocket reports whether a supervised process has the socket with this
// inode open. It cannot see into one that has made itself untraceable.
func HoldsSocket(inode string) (held bool) {
	supervisors.ids.Range(func(any, any) bool {
		held = treesHold("socket:[" + inode + "]")
		return false // one look covers every tree, and with no tree none is needed
	})
	return held
}

func treesHold(file string) bool {
	byParent := children()
	var members []int
	for _, child := range byParent[os.Getpid()] {
		if isSupervisor(child) {
			members = append(members, child)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, byParent[members[i]]...)
		dir := "/proc/" + strconv.Itoa(members[i]) + "/fd/"
		descriptors, _ := os.ReadDir(dir)
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(dir + descriptor.Name()); target == file {
				return true
			}
		}
	}
	return false
}
