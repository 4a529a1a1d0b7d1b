// Package sandbox confines a process tree with what the system offers: Landlock
// and seccomp on Linux, and the system sandbox on macOS.
package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// Policy says what a confined tree may do. It may read whatever its user can,
// apart from Hidden. It can never connect to a Unix socket.
type Policy struct {
	Writable []string // the only folders that it may change
	Hidden   []string // files and folders that it may not read
	Readable []string // exceptions inside Hidden
	Network  bool
}

// Seal is a policy that is ready to be put on a child.
type Seal struct {
	// Prefix goes before the child's command line.
	Prefix []string
	// Rules, if set, are for Enter. The caller closes them once the child has started.
	Rules *os.File
}

// devices are written to by nearly every program, and store nothing.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full"}

// resolved returns the policy by real paths, which are what the kernel goes by.
func (p Policy) resolved() Policy {
	for _, paths := range []*[]string{&p.Writable, &p.Hidden, &p.Readable} {
		*paths = slices.Clone(*paths)
		for i, path := range *paths {
			if target, err := filepath.EvalSymlinks(path); err == nil {
				(*paths)[i] = target
			}
		}
	}
	return p
}
