package marketplace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"

	"errandry/internal/fault"
	"errandry/registry"
)

type localItem struct {
	Item
	dir string
}

// describe reads a folder that is one item, or is laid out like .errandry.
func describe(dir string) (items []localItem, err error) {
	library := registry.Scan(dir, registry.Global)
	if len(library.Problems) > 0 {
		return nil, fault.New(fault.InvalidInput, "%w", &library.Problems[0])
	}
	add := func(m registry.Manifest, it Item) {
		it.Name, it.Version, it.Description = m.Name, m.Version, m.Description
		items = append(items, localItem{it, m.Dir})
	}
	for _, executor := range library.Executors {
		add(executor.Manifest, Item{Kind: Executor, SupportedTypes: executor.SupportedTypes})
	}
	for _, action := range library.Actions {
		if action.Type == registry.Block {
			add(action.Manifest, Item{Kind: Block})
		} else {
			add(action.Manifest, Item{Kind: Capability, Type: action.Type})
		}
	}
	if len(items) == 0 {
		return nil, fault.New(fault.InvalidInput, "the folder holds no block, capability or executor; their manifests belong at its top, or as in .errandry")
	}
	return items, nil
}

// Pack adds the items of a folder to the index in out, in place of any of the
// same name, and returns them with the index's path.
func Pack(dir, out string) (packed []Item, indexPath string, err error) {
	items, err := describe(dir)
	if err != nil {
		return nil, "", err
	}
	indexPath = filepath.Join(out, indexFile)
	listed := &index{}
	if text, err := os.ReadFile(indexPath); err == nil {
		if listed, err = parseIndex(text); err != nil {
			return nil, "", fmt.Errorf("%s cannot be added to: %w", indexPath, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	for _, local := range items {
		same := func(other Item) bool { return other.Name == local.Name }
		if slices.ContainsFunc(packed, same) {
			return nil, "", fault.New(fault.Conflict, "two items are named %s; in an index, each needs a name of its own", local.Name)
		}
		item, err := local.pack(out)
		if err != nil {
			return nil, "", fmt.Errorf("%s cannot be packed: %w", local.Name, err)
		}
		packed, listed.Items = append(packed, item), append(slices.DeleteFunc(listed.Items, same), item)
	}
	slices.SortFunc(listed.Items, func(a, b Item) int { return cmp.Compare(a.Name, b.Name) })
	text, _ := json.MarshalIndent(listed, "", "  ")
	return packed, indexPath, publish(indexPath, append(text, '\n'))
}

func (l localItem) pack(out string) (Item, error) {
	if inside, err := filepath.Rel(l.dir, out); err == nil && filepath.IsLocal(inside) {
		return l.Item, fault.New(fault.InvalidInput, "the index would lie inside it; choose another folder with --out")
	}
	archive, err := compress(os.DirFS(l.dir))
	if err != nil {
		return l.Item, err
	}
	// A new name for new content keeps caches, and an index that is not yet replaced, right.
	l.SHA256 = checksum(archive)
	l.Archive = fmt.Sprintf("%s-%s-%.8s.tar.gz", l.Name, l.Version, l.SHA256)
	if err := l.check(); err != nil {
		return l.Item, fault.New(fault.InvalidInput, "%w", err)
	}
	return l.Item, publish(filepath.Join(out, l.Archive), archive)
}

// publish writes a file that a web server can read.
func publish(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), atomic.WriteFile(path, bytes.NewReader(data)), os.Chmod(path, 0o644))
}
