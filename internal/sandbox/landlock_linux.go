package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock is called directly, because the rules are built in one process and
// entered by a single thread of another, which go-landlock does not offer.
const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	allRights  = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	// A device node in a writable folder would be a way to write to the disk itself.
	writeRights = allRights &^ (unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR)

	truncateABI = 3 // before it, any file could be emptied
	scopeABI    = 6
	socketABI   = 9
)

var abi = sync.OnceValue(func() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
})

// Available says why this machine cannot enforce a policy, if it cannot.
func Available() error {
	if abi() < truncateABI || auditArch() == 0 {
		return errors.New("the sandbox needs Linux 6.2 or later with Landlock, on amd64 or arm64")
	}
	return nil
}

// Prepare builds the policy's rules.
func Prepare(policy Policy) (*Seal, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allRights}
	if abi() >= scopeABI {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if abi() >= socketABI {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("cannot make a Landlock ruleset: %w", errno)
	}
	policy = policy.resolved()
	rules := ruleset{fd, policy.Hidden}
	rules.allow("/", readRights)
	for _, path := range policy.Readable {
		rules.except(path, readRights)
	}
	for _, path := range slices.Concat(policy.Writable, devices) {
		rules.except(path, writeRights)
	}
	return &Seal{Rules: os.NewFile(fd, "landlock")}, nil
}

type ruleset struct {
	fd     uintptr
	hidden []string
}

// allow grants rights on all of a tree that is not hidden. Landlock can only
// grant, so a folder above something hidden is granted entry by entry.
func (r ruleset) allow(path string, rights uint64) {
	switch {
	case slices.Contains(r.hidden, path):
	case r.hidesBelow(path):
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			r.allow(filepath.Join(path, entry.Name()), rights)
		}
	default:
		r.grant(path, rights)
	}
}

// except is allow for a folder that the work is about, which must stay listable.
func (r ruleset) except(path string, rights uint64) {
	if r.hidesBelow(path) {
		r.grant(path, unix.LANDLOCK_ACCESS_FS_READ_DIR)
	}
	r.allow(path, rights)
}

func (r ruleset) hidesBelow(dir string) bool {
	return slices.ContainsFunc(r.hidden, func(hidden string) bool { return strings.HasPrefix(hidden, strings.TrimSuffix(dir, "/")+"/") })
}

// grant does not follow a link, whose target is judged where it lies. A rule
// that cannot be added leaves the sandbox stricter, so failures are ignored.
func (r ruleset) grant(path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)                                           //nolint:errcheck // a path, not a file
	for _, rights := range []uint64{rights, rights & fileRights} { // a file refuses a folder's rights
		rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
		if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno == 0 {
			return
		}
	}
}

// Enter confines the calling thread, and whatever it starts, for good.
func Enter(rules int, network bool) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(rules), 0, 0); errno != 0 {
		return errno
	}
	return filterSockets(network)
}
