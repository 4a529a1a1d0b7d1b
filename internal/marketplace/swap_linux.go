package marketplace

import "golang.org/x/sys/unix"

// swap puts stage where target is, with no moment at which neither is there.
func swap(stage, target string) error {
	if unix.Renameat2(unix.AT_FDCWD, stage, unix.AT_FDCWD, target, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	return swapByRenames(stage, target)
}
