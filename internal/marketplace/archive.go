package marketplace

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"errandry/internal/fault"
)

const (
	maxArchiveBytes  = 32 << 20
	maxUnpackedBytes = 128 << 20
	maxEntries       = 10_000
	maxDepth         = 32
)

var errUnpacksTooLarge = fault.New(fault.TooLarge, "it holds more than 128 MiB, 10,000 files or 32 levels of folders")

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// budget counts an archive's entries against the limits.
type budget struct{ entries, bytes int64 }

func (b *budget) spend(name string, size int64) error {
	b.entries++
	if b.entries > maxEntries || size > maxUnpackedBytes-b.bytes || strings.Count(name, "/") > maxDepth {
		return errUnpacksTooLarge
	}
	b.bytes += size
	return nil
}

// writeTar archives a folder. The same files always give the same bytes.
func writeTar(out io.Writer, folder fs.FS, skip func(name string) bool) error {
	archive := tar.NewWriter(out)
	var spent budget
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case skip(name) && entry.IsDir():
			return fs.SkipDir
		case skip(name) || entry.IsDir():
			return nil
		case !entry.Type().IsRegular():
			return fault.New(fault.InvalidInput, "%s is a link or a special file; only plain files can be packed", name)
		}
		info, err := entry.Info()
		if err == nil {
			err = spent.spend(name, info.Size())
		}
		if err != nil {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: name, Size: int64(len(data)), Mode: 0o644}
		// Embedded files and those of Windows have no mode to go by.
		if info.Mode()&0o100 != 0 || bytes.HasPrefix(data, []byte("#!")) {
			header.Mode = 0o755
		}
		if err = archive.WriteHeader(header); err == nil {
			_, err = archive.Write(data)
		}
		return err
	})
	return errors.Join(err, archive.Close())
}

// compress leaves out hidden files, which is where keys and histories live.
func compress(folder fs.FS) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	err := writeTar(zipped, folder, func(name string) bool { return strings.HasPrefix(path.Base(name), ".") })
	if err = errors.Join(err, zipped.Close()); err == nil && out.Len() > maxArchiveBytes {
		err = fault.New(fault.TooLarge, "it packs to more than 32 MiB")
	}
	return out.Bytes(), err
}

// unpack makes dir, and fills it with an archive's plain files.
func unpack(data []byte, dir string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return fault.New(fault.InvalidInput, "it is not a .tar.gz: %w", err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	// The outer limit also bounds headers, which the tar reader consumes unseen.
	archive := tar.NewReader(io.LimitReader(unzipped, 2*maxUnpackedBytes))
	var spent budget
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fault.New(fault.InvalidInput, "it is damaged: %w", err)
		}
		if err := spent.spend(header.Name, header.Size); err != nil {
			return err
		}
		switch kind := header.Typeflag; {
		case !filepath.IsLocal(header.Name) || strings.Contains(header.Name, `\`):
			return fault.New(fault.InvalidInput, "%.200q would land outside the item's folder", header.Name)
		case kind == tar.TypeDir || kind == tar.TypeXGlobalHeader:
			continue
		case kind != tar.TypeReg:
			return fault.New(fault.InvalidInput, "%.200q is a link or a special file", header.Name)
		}
		if err := extract(filepath.Join(dir, header.Name), fs.FileMode(header.Mode&0o111)|0o644, archive); err != nil {
			return fault.New(fault.InvalidInput, "%.200q cannot be unpacked: %w", header.Name, err)
		}
	}
}

func extract(target string, mode fs.FileMode, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
