package marketplace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"errandry/internal/fault"
	"errandry/registry"
)

// changing keeps changes to the global folder in turn. Only the daemon makes them.
var changing sync.Mutex

// receipt is the content of an installed folder's marker.
type receipt struct {
	Item
	Index    string `json:"index"`
	Contents string `json:"contents"` // tells whether the user has edited it
}

func readReceipt(dir string) (r receipt, err error) {
	text, err := os.ReadFile(filepath.Join(dir, registry.MarketplaceMarker))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

func (m Market) installed() (listings []Listing) {
	for _, folders := range []string{"actionblocks/*/", "capabilities/*/*/"} {
		markers, _ := fs.Glob(os.DirFS(m.Home), folders+registry.MarketplaceMarker)
		for _, marker := range markers {
			dir := filepath.Join(m.Home, filepath.Dir(marker))
			// A copy under another name is the user's own, whatever marker came along.
			if r, err := readReceipt(dir); err == nil && dir == filepath.Join(m.Home, r.folder()) {
				listings = append(listings, Listing{Item: r.Item, Index: r.Index, Installed: r.Version, Dir: dir})
			}
		}
	}
	return listings
}

func fingerprint(dir string) (string, error) {
	sum := sha256.New()
	err := writeTar(sum, os.DirFS(dir), func(name string) bool { return name == registry.MarketplaceMarker })
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func unedited(dir string, force bool) error {
	r, _ := readReceipt(dir)
	if contents, _ := fingerprint(dir); force || contents == r.Contents {
		return nil
	}
	return fault.New(fault.Conflict, "%s has been edited since it was installed; copy your changes elsewhere, then pass --force", dir)
}

// place checks an item out of the registry's sight, then moves it in at one stroke.
func (m Market) place(ctx context.Context, from *index, listing Listing) (Listing, error) {
	target := filepath.Join(m.Home, listing.folder())
	if _, err := os.Lstat(target); err == nil && listing.Dir != target {
		return listing, fault.New(fault.Conflict, "%s exists, and did not come from the index %s; move it away first", target, listing.Index)
	} else if listing.Dir != "" && listing.Dir != target {
		return listing, fault.New(fault.Conflict, "%s has become another kind of item; remove it, then install it", listing.Ref())
	}
	err := m.withStage(listing.folder(), func(stage string) error {
		if err := prepare(ctx, from, listing, stage); err != nil {
			return fmt.Errorf("%s was not installed: %w", listing.Ref(), err)
		}
		if listing.Dir != "" {
			return swap(stage, target)
		}
		return errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.Rename(stage, target))
	})
	return Listing{Item: listing.Item, Index: listing.Index, Installed: listing.Version, Dir: target}, err
}

// withStage lends a path that nothing scans, on the global folder's file
// system, and deletes whatever is left there. It ends in folder because a
// manifest may take its name and type from where it lies.
func (m Market) withStage(folder string, use func(stage string) error) error {
	root := filepath.Join(m.Home, ".staging")
	stage := filepath.Join(root, folder)
	if err := errors.Join(os.RemoveAll(root), os.MkdirAll(filepath.Dir(stage), 0o700)); err != nil {
		return err
	}
	return errors.Join(use(stage), os.RemoveAll(root))
}

func prepare(ctx context.Context, from *index, listing Listing, stage string) error {
	archive, err := from.fetch(ctx, listing.Archive)
	if err != nil {
		return err
	}
	if sum := checksum(archive); sum != listing.SHA256 {
		return fault.New(fault.InvalidInput, "its archive's SHA-256 is %s, not the one in the index; tell whoever keeps the index", sum)
	}
	if err := unpack(archive, stage); err != nil {
		return err
	}
	items, err := describe(stage)
	if err != nil {
		return err
	}
	if got := items[0]; len(items) > 1 || got.dir != stage || got.folder() != listing.folder() || got.Version != listing.Version {
		return fault.New(fault.InvalidInput, "its archive holds the %s %s %s, which is not what the index says", got.Kind, got.Name, got.Version)
	}
	contents, err := fingerprint(stage)
	if err != nil {
		return err
	}
	marker, _ := json.MarshalIndent(receipt{listing.Item, listing.Index, contents}, "", "  ")
	return os.WriteFile(filepath.Join(stage, registry.MarketplaceMarker), marker, 0o644)
}

// swapByRenames is swap where the system cannot do it in one step.
func swapByRenames(stage, target string) error {
	old := stage + ".old"
	if err := os.Rename(target, old); err != nil {
		return err
	}
	if err := os.Rename(stage, target); err != nil {
		return errors.Join(err, os.Rename(old, target))
	}
	return nil
}
