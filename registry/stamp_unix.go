//go:build unix

package registry

import "golang.org/x/sys/unix"

func stampOf(path string) (stamp, bool) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return stamp{uint64(stat.Dev), stat.Ino, stat.Size, stat.Ctim.Nano()}, err == nil //nolint:unconvert // Dev is signed on macOS
}
