package registry

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Library is what one source folder holds, in the order of its paths.
type Library struct {
	Actions   []*Action
	Executors []*Executor
	Hooks     []*Hook
	Problems  []Problem

	misfits []misfit
}

// Scan reads a folder that is laid out like .errandry, or that is one block,
// capability or executor. It runs nothing.
func Scan(dir string, source Source) *Library {
	s := scanner{source: source, watch: func(string, ...string) {}}
	if found := s.item(dir, ""); found != nil {
		return collect([]*item{found})
	}
	return collect(s.root(dir))
}

func collect(items []*item) *Library {
	library := &Library{}
	for _, it := range items {
		library.Problems = append(library.Problems, it.warnings...)
		switch {
		case it.err != nil:
			library.Problems = append(library.Problems, it.problem(it.err))
			if it.stem == executorStem {
				library.misfits = append(library.misfits, misfit{&it.Manifest, it.err})
			}
		case it.action != nil:
			library.Actions = append(library.Actions, it.action)
		case it.executor != nil:
			library.Executors = append(library.Executors, it.executor)
		case it.hook != nil:
			library.Hooks = append(library.Hooks, it.hook)
		}
	}
	return library
}

// scanner reads one source. It watches each folder before it lists it, so that
// no change can fall between the two.
type scanner struct {
	source Source
	watch  func(dir string, names ...string)
	known  map[string]*item // by file: what need not be parsed again
}

// The stems of manifests' file names, and the folders that hold them.
const (
	blockStem      = "actionblock"
	capabilityStem = "capability"
	executorStem   = "executor"
	skillFile      = "SKILL.md"

	blocksFolder       = "actionblocks"
	capabilitiesFolder = "capabilities"
	executorsFolder    = "executors"
	hooksFolder        = "hooks"
)

func (s *scanner) root(dir string) []*item {
	s.watch(filepath.Dir(dir), filepath.Base(dir))
	s.watch(dir, blocksFolder, capabilitiesFolder, hooksFolder)
	entries, _ := os.ReadDir(dir) // most sources do not exist
	var items []*item
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); fold(entry.Name()) {
		case blocksFolder:
			items = append(items, s.each(path, func(dir string) []*item { return s.required(dir, blockStem) })...)
		case capabilitiesFolder:
			items = append(items, s.each(path, s.capabilities)...)
		case hooksFolder:
			items = append(items, s.each(path, s.hook)...)
		}
	}
	return items
}

// each reads every visible entry of a folder, on all cores.
func (s *scanner) each(dir string, read func(path string) []*item) []*item {
	s.watch(dir)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		return []*item{s.warn(dir, &Problem{Message: "the folder cannot be read", Hint: "check its permissions"})}
	}
	found := make([][]*item, len(entries))
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range min(workers, len(entries)) {
		group.Go(func() {
			for i := first; i < len(entries); i += workers {
				if name := entries[i].Name(); !strings.HasPrefix(name, ".") && name != "node_modules" {
					found[i] = read(filepath.Join(dir, name))
				}
			}
		})
	}
	group.Wait()
	return slices.Concat(found...)
}

// capabilities reads an entry of capabilities/: the executors, a capability, or
// a folder of capabilities of one type.
func (s *scanner) capabilities(dir string) []*item {
	if fold(filepath.Base(dir)) == executorsFolder {
		return s.each(dir, func(dir string) []*item { return s.required(dir, executorStem) })
	}
	if found := s.item(dir, capabilityStem); found != nil {
		return []*item{found}
	}
	return s.each(dir, func(dir string) []*item { return s.required(dir, capabilityStem) })
}

// required reads a folder that ought to hold a manifest.
func (s *scanner) required(dir, stem string) []*item {
	if found := s.item(dir, stem); found != nil {
		return []*item{found}
	}
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		return nil // a stray file, or a folder that is about to be filled
	}
	return []*item{s.warn(dir, &Problem{Message: "the folder has no " + stem + ".yaml", Hint: "add one, or move the folder away"})}
}

func (s *scanner) warn(path string, problem *Problem) *item {
	return s.unlessKnown(&item{Manifest: Manifest{Name: filepath.Base(path), File: path}, err: problem})
}

// CodeFolders returns the folders of a source that hold blocks, capabilities and executors.
func CodeFolders(source string) (folders []string) {
	entries, _ := os.ReadDir(source)
	for _, entry := range entries {
		if _, ok := oneOf(entry.Name(), blocksFolder, capabilitiesFolder); ok {
			folders = append(folders, filepath.Join(source, entry.Name()))
		}
	}
	return folders
}
