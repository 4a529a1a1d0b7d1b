package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"errandry/internal/fault"
)

// What one approval can cover.
const (
	maxDigestFiles = 100_000
	maxDigestBytes = 2 << 30
)

// digest hashes files under names that do not depend on where they lie, so two
// copies of a block agree.
type digest struct {
	hash  hash.Hash
	files int
	bytes int64
	err   error
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) note(name string, fact any) { _, _ = fmt.Fprintf(d.hash, "%q %x\n", name, fact) }

// manifest adds the text that was parsed as well as the folder, since the two
// differ for a moment after each edit.
func (d *digest) manifest(label string, m *Manifest) {
	d.note(label+" "+m.Name, sha256.Sum256(m.text))
	if m.Dir != "" {
		d.tree(label, m.Dir, nil)
	}
}

// tree adds a file or a folder. It follows links, since their targets are what runs.
func (d *digest) tree(name, file string, ancestors []fs.FileInfo) {
	if d.files++; d.files > maxDigestFiles || d.bytes > maxDigestBytes {
		d.fail(fault.New(fault.TooLarge, "an approval covers at most %d files and 2 GiB, which %s passes; move data out of the block's folder", maxDigestFiles, file))
	}
	if d.err != nil {
		return
	}
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrPermission):
		d.fail(err)
	case err != nil:
		d.note(name, "absent")
	case info.Mode().IsRegular():
		if d.bytes += info.Size(); d.bytes > maxDigestBytes {
			d.tree(name, file, nil) // reports the limit, without reading the file
			return
		}
		sum, err := sumFile(file, info.Size())
		d.fail(err)
		d.note(name, append(sum[:], byte(info.Mode()&0o100)))
	case !info.IsDir():
		d.note(name, "special")
	case slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, info) }):
		d.note(name, "loop")
	default:
		entries, err := os.ReadDir(file)
		d.fail(err)
		for _, entry := range entries {
			d.tree(path.Join(name, entry.Name()), filepath.Join(file, entry.Name()), append(ancestors, info))
		}
	}
}

func (d *digest) fail(err error) {
	if d.err != nil || err == nil {
		return
	}
	if d.err = err; !fault.Is(err, fault.TooLarge) {
		d.err = fault.New(fault.InvalidConfig, "an approval covers every file, and one cannot be read: %w", err)
	}
}

func (d *digest) sum() (string, error) { return hex.EncodeToString(d.hash.Sum(nil)), d.err }

// sums remembers the hashes of files by their stamps, so that a block with a
// large node_modules is read once.
var sums struct {
	sync.Mutex
	byStamp map[stamp][sha256.Size]byte
}

// stamp changes whenever a file does. Unlike the time of modification, that of
// the last change cannot be set back.
type stamp struct {
	device, inode uint64
	size, changed int64
}

// sumFile reads no more than the size, since a link can lead to a file that never ends.
func sumFile(path string, size int64) (sum [sha256.Size]byte, err error) {
	key, stamped := stampOf(path)
	// A second write within one tick of the file system's clock would keep the stamp.
	stamped = stamped && time.Since(time.Unix(0, key.changed)) > 2*time.Second
	sums.Lock()
	sum, known := sums.byStamp[key]
	sums.Unlock()
	if stamped && known {
		return sum, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	hasher := sha256.New()
	if _, err := io.Copy(hasher, io.LimitReader(file, size)); err != nil {
		return sum, err
	}
	hasher.Sum(sum[:0])
	if stamped {
		sums.Lock()
		defer sums.Unlock()
		if sums.byStamp == nil || len(sums.byStamp) > maxDigestFiles {
			sums.byStamp = map[stamp][sha256.Size]byte{}
		}
		sums.byStamp[key] = sum
	}
	return sum, nil
}

// Digest identifies the present contents of every file of the manifest's folder.
func (m *Manifest) Digest() (string, error) {
	d := newDigest()
	d.manifest("self", m)
	return d.sum()
}

func (g Grants) coverExecutor(executor *Executor) bool {
	if _, granted := g[executor.ID()]; !granted {
		return false
	}
	version, err := executor.Digest()
	return err == nil && g.Cover(executor.ID(), version)
}
