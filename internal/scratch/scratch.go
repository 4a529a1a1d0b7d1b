// Package scratch makes temporary folders that do not pile up: what a killed
// process left is removed by the next one.
package scratch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	prefix   = "errandry-run-"
	lockName = ".errandry-lock"
	// settleTime is more than passes between the making of a folder and its lock.
	settleTime = time.Minute
)

// Folder is a temporary folder. Its lock says that it is still in use.
type Folder struct {
	Path string
	lock *flock.Flock
}

var sweeping sync.Once

// New makes a folder that only this user can read.
func New() (*Folder, error) {
	sweeping.Do(func() { go sweep() })
	path, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	f := &Folder{path, flock.New(filepath.Join(path, lockName))}
	if err := f.lock.Lock(); err != nil {
		return nil, errors.Join(err, f.Remove())
	}
	return f, nil
}

// Remove deletes the folder with all that it holds.
func (f *Folder) Remove() error { return errors.Join(f.lock.Close(), RemoveAll(f.Path)) }

func sweep() {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), prefix+"*"))
	for _, path := range paths {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() || time.Since(info.ModTime()) < settleTime {
			continue
		}
		// A folder whose script has removed the lock may be in use, and stays.
		f := &Folder{path, flock.New(filepath.Join(path, lockName), flock.SetFlag(os.O_RDONLY))}
		if unused, _ := f.lock.TryLock(); unused {
			_ = f.Remove() // the next process tries again
		}
	}
}

// RemoveAll also removes folders that cannot be written to, such as Go's module cache.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
