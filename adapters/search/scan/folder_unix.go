//go:build unix

package scan

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// folder opens its entries by descriptor and never through a link, so nothing
// that is swapped during a scan can lead out of the workspace. os.Root gives
// the same guarantee, but at twice the system calls for each file.
type folder struct {
	dir *os.File
	fd  int
}

func openRoot(path string) (folder, error) { return openFolder(unix.AT_FDCWD, path, 0) }

func (f folder) enter(name string) (folder, error) { return openFolder(f.fd, name, unix.O_NOFOLLOW) }

func openFolder(parent int, name string, flags int) (folder, error) {
	fd, err := openAt(parent, name, flags|unix.O_DIRECTORY)
	if err != nil {
		return folder{}, err
	}
	return folder{os.NewFile(uintptr(fd), name), fd}, nil
}

func (f folder) list() ([]fs.DirEntry, error) { return f.dir.ReadDir(-1) }

func (f folder) close() { _ = f.dir.Close() }

func (f folder) open(name string) (file, error) {
	fd, err := openAt(f.fd, name, unix.O_NOFOLLOW|unix.O_NONBLOCK) // a pipe must not hang the scan
	return file(fd), err
}

func openAt(parent int, name string, flags int) (int, error) {
	for {
		if fd, err := unix.Openat(parent, name, flags|unix.O_RDONLY|unix.O_CLOEXEC, 0); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

type file int

func (f file) Read(into []byte) (int, error) {
	n, err := unix.Read(int(f), into)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (f file) Close() { _ = unix.Close(int(f)) }
