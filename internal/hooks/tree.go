package hooks

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"errandry/registry"
)

// tree remembers the files under a folder. Changes come from comparing a
// folder's listings and not from the system's notices, which call an editor's
// atomic save a creation, and say nothing of the files in a folder that moves.
type tree struct {
	root    string
	notices *fsnotify.Watcher
	// keep picks, from new folders, those to watch.
	keep func(dirs []string) []string

	folders map[string]listing // by slash-separated path from the root
	err     error              // why a folder is not watched
}

type listing struct {
	files   map[string]fs.FileInfo
	folders []string // watched or not
}

// change is what happened to one file.
type change struct {
	kind, path string
	at         time.Time
	sizeBefore int64
}

func newTree(root string, notices *fsnotify.Watcher, keep func([]string) []string) *tree {
	t := &tree{root: root, notices: notices, keep: keep, folders: map[string]listing{}}
	t.read([]string{"."})
	return t
}

func (t *tree) refresh(dirty func(dir string) bool) []change {
	return t.read(slices.DeleteFunc(slices.Sorted(maps.Keys(t.folders)), func(dir string) bool { return !dirty(t.absolute(dir)) }))
}

// rejudge asks again which folders to watch. Their files are not news.
func (t *tree) rejudge() {
	var all []string
	for _, known := range t.folders {
		all = append(all, known.folders...)
	}
	kept := map[string]bool{}
	for _, dir := range t.keep(slices.Clone(all)) {
		kept[dir] = true
	}
	for _, dir := range all {
		if !kept[dir] {
			t.forget(dir)
		}
	}
	t.read(slices.DeleteFunc(all, func(dir string) bool { return !kept[dir] || t.folders[dir].files != nil }))
}

func (t *tree) absolute(dir string) string { return filepath.Join(t.root, dir) }

func (t *tree) holds(folder string) bool {
	dir, _ := filepath.Rel(t.root, folder)
	return t.folders[filepath.ToSlash(dir)].files != nil
}

// read lists the folders again, and then, level by level, the new ones in them.
func (t *tree) read(dirs []string) (changes []change) {
	for ; len(dirs) > 0; dirs = t.keep(dirs) {
		var found []string
		for _, dir := range dirs {
			if _, listed := slices.BinarySearch(t.folders[path.Dir(dir)].folders, dir); !listed && dir != "." {
				continue // it has just been forgotten along with its parent
			}
			before, after := t.folders[dir], t.list(dir)
			t.folders[dir] = after
			changes = append(changes, compare(dir, before, after)...)
			for _, child := range missing(before.folders, after.folders) {
				changes = append(changes, t.forget(child)...)
			}
			found = append(found, missing(after.folders, before.folders)...)
		}
		dirs = found
	}
	return changes
}

// missing returns what is in one sorted list and not in the other.
func missing(list, from []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool {
		_, found := slices.BinarySearch(from, name)
		return found
	})
}

// list watches a folder before it reads it, so that no change falls between the two.
func (t *tree) list(dir string) listing {
	now := listing{files: map[string]fs.FileInfo{}}
	if err := t.notices.Add(t.absolute(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		t.err = err
	}
	entries, _ := os.ReadDir(t.absolute(dir))
	for _, entry := range entries {
		if entry.IsDir() {
			now.folders = append(now.folders, path.Join(dir, entry.Name()))
		} else if info, err := entry.Info(); err == nil {
			now.files[entry.Name()] = info
		}
	}
	return now
}

// forget drops a folder with all beneath it, whose files then count as deleted.
func (t *tree) forget(dir string) []change {
	known, ok := t.folders[dir]
	if !ok {
		return nil
	}
	delete(t.folders, dir)
	_ = t.notices.Remove(t.absolute(dir)) // a deleted folder has lost its watch already
	changes := compare(dir, known, listing{})
	for _, child := range known.folders {
		changes = append(changes, t.forget(child)...)
	}
	return changes
}

func compare(dir string, before, after listing) (changes []change) {
	for _, name := range slices.Sorted(maps.Keys(after.files)) {
		was, is := before.files[name], after.files[name]
		c := change{kind: registry.FileCreated, path: path.Join(dir, name), at: is.ModTime()}
		if c.at.After(time.Now()) {
			c.at = time.Time{}
		}
		if was == nil {
			changes = append(changes, c)
		} else if was.Size() != is.Size() || !was.ModTime().Equal(is.ModTime()) || !os.SameFile(was, is) {
			c.kind, c.sizeBefore = registry.FileUpdated, was.Size()
			changes = append(changes, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.files)) {
		if after.files[name] == nil {
			changes = append(changes, change{kind: registry.FileDeleted, path: path.Join(dir, name)})
		}
	}
	return changes
}
