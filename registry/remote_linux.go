package registry

import "golang.org/x/sys/unix"

// isRemote reports whether others can change a folder without this kernel seeing it.
func isRemote(dir string) bool {
	var fs unix.Statfs_t
	_ = unix.Statfs(dir, &fs) // then it has no type
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC:
		return true
	}
	return false
}
