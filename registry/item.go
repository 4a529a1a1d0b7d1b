package registry

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// item is one manifest, with what became of it.
type item struct {
	Manifest
	stem        string
	frontMatter []byte
	action      *Action
	executor    *Executor
	hook        *Hook
	err         error     // why it is disabled
	warnings    []Problem // what is wrong around it
}

// item reads the manifest with that stem in a folder, or any if the stem is
// empty. It returns nil if there is none.
func (s *scanner) item(dir, stem string) *item {
	s.watch(dir)
	entries, _ := os.ReadDir(dir)
	find := func(name string) string {
		if at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) }); at >= 0 {
			return filepath.Join(dir, entries[at].Name())
		}
		return ""
	}
	if stem == "" {
		return cmp.Or(s.item(dir, blockStem), s.item(dir, capabilityStem), s.item(dir, executorStem))
	}
	long, short, skill := find(stem+".yaml"), find(stem+".yml"), ""
	if stem == capabilityStem {
		skill = find(skillFile)
	}
	it := &item{stem: stem, Manifest: Manifest{
		Name: filepath.Base(dir), Source: s.source, Dir: dir, File: cmp.Or(long, short, skill),
		Marketplace: find(MarketplaceMarker) != "",
	}}
	if it.File == "" {
		return nil
	}
	if skill != "" {
		it.frontMatter, _ = SplitSkill(s.read(it, skill))
		it.text = it.frontMatter
	}
	if it.File != skill {
		it.text = s.read(it, it.File)
	}
	if long != "" && short != "" && !bytes.Equal(it.text, s.read(it, short)) {
		it.warnings = append(it.warnings, Problem{Name: it.Name, File: short, Message: "this file is ignored, since " + filepath.Base(long) + " is beside it", Hint: "keep one of them"})
	}
	s.parse(it)
	return s.unlessKnown(it)
}

func (s *scanner) parse(it *item) {
	known, stem := s.known[it.File], it.stem
	switch {
	case it.err != nil:
	case known != nil && known.err == nil && known.sameText(it):
		it.action, it.executor, it.hook = known.action, known.executor, known.hook
	case stem == blockStem:
		it.action, it.err = parseAction(it.Manifest, Block, nil)
	case stem == capabilityStem:
		it.action, it.err = parseAction(it.Manifest, typeOfFolder(it.Dir), it.frontMatter)
	case stem == executorStem:
		it.executor, it.err = parseExecutor(it.Manifest)
	default:
		it.hook, it.err = parseHook(it.Manifest)
	}
	// What is missing is no reason to hide a manifest: a build may be about to make its code.
	var missing error
	switch {
	case it.err != nil:
	case it.executor != nil && it.executor.Adapter != Script && len(it.executor.Roles) == 0:
		missing = &Problem{Message: "the executor has no role, so it gets no work", Hint: "add, for example, roles: [coding]"}
	case it.executor != nil && it.executor.Adapter == Script && len(it.executor.Command) == 0:
		_, missing = it.entry(it.executor.EntryPoint)
	case it.action != nil && len(it.action.Command) == 0 && (it.action.EntryPoint != "" || stem == blockStem && it.action.Executor == ""):
		_, missing = it.action.entry(it.action.EntryPoint)
	}
	if missing != nil {
		problem := it.problem(missing)
		if it.action != nil {
			problem.Name = it.action.Name
		}
		it.warnings = append(it.warnings, problem)
	}
}

// typeOfFolder is the type of a capability that does not state one.
func typeOfFolder(dir string) string {
	parent := filepath.Dir(dir)
	if fold(filepath.Base(filepath.Dir(parent))) != capabilitiesFolder || fold(filepath.Base(parent)) == "skills" {
		return "skill"
	}
	return filepath.Base(parent)
}

func (s *scanner) hook(path string) []*item {
	name, extension, _ := strings.Cut(filepath.Base(path), ".")
	if extension = strings.ToLower(extension); !strings.HasSuffix("."+extension, ".hook") && !slices.Contains([]string{"yaml", "yml", "hook.yaml", "hook.yml", "hook.json"}, extension) {
		return nil
	}
	it := &item{Manifest: Manifest{Name: name, Source: s.source, File: path}}
	it.text = s.read(it, path)
	s.parse(it)
	return []*item{s.unlessKnown(it)}
}

// read returns a file of the item, and disables the item if it cannot.
func (s *scanner) read(it *item, path string) []byte {
	watchTarget(s.watch, path)
	text, err := readFile(path)
	if err != nil {
		it.err = &Problem{Message: "the file cannot be read: " + err.Error()}
	}
	return text
}

// watchTarget watches the file that a symbolic link leads to, which is where an editor saves.
func watchTarget(watch func(string, ...string), path string) {
	if _, err := os.Readlink(path); err != nil {
		return
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		watch(filepath.Dir(target), filepath.Base(target))
	}
}

func (it *item) sameText(other *item) bool {
	return it.Marketplace == other.Marketplace && bytes.Equal(it.text, other.text) && bytes.Equal(it.frontMatter, other.frontMatter)
}

// unlessKnown returns the earlier item if nothing about it has changed, so that
// comparing pointers tells whether a source has.
func (s *scanner) unlessKnown(it *item) *item {
	known := s.known[it.File]
	if known != nil && known.sameText(it) && fmt.Sprint(known.err) == fmt.Sprint(it.err) && slices.Equal(known.warnings, it.warnings) {
		return known
	}
	return it
}
