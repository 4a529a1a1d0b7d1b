package scan

import (
	"io/fs"
	"os"
)

// folder opens nothing outside itself.
type folder struct{ root *os.Root }

func openRoot(path string) (folder, error) {
	root, err := os.OpenRoot(path)
	return folder{root}, err
}

func (f folder) enter(name string) (folder, error) {
	root, err := f.root.OpenRoot(name)
	return folder{root}, err
}

func (f folder) list() ([]fs.DirEntry, error) { return fs.ReadDir(f.root.FS(), ".") }

func (f folder) close() { _ = f.root.Close() }

func (f folder) open(name string) (*os.File, error) { return f.root.Open(name) }
