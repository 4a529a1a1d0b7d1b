package scan

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the size in bytes above which a file is not searched.
const MaxFileSize = 32 << 20

const (
	firstRead = 64 << 10 // a binary file costs no more than this
	sniffed   = 8000     // as in git, a NUL among these first bytes means binary
)

var errTooLarge = errors.New("too large")

// reader reads whole text files into one buffer that it reuses.
type reader struct{ buf []byte }

// readers keeps grown buffers from one search to the next, until memory is wanted.
var readers = sync.Pool{New: func() any { return &reader{} }}

// text returns a file's content until the next call, or nil if it is binary.
func (r *reader) text(dir folder, name string) ([]byte, error) {
	file, err := dir.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for r.buf = r.buf[:0]; len(r.buf) <= MaxFileSize; {
		have := len(r.buf)
		r.buf = slices.Grow(r.buf, max(have, firstRead))
		n, err := file.Read(r.buf[have : have+max(have, firstRead)])
		r.buf = r.buf[:have+n]
		switch {
		case errors.Is(err, io.EOF):
			return decode(r.buf), nil
		case err != nil:
			return nil, err
		case have == 0 && !hasBOM(r.buf) && bytes.IndexByte(r.buf[:min(n, sniffed)], 0) >= 0:
			return nil, nil
		}
	}
	return nil, errTooLarge
}

func hasBOM(data []byte) bool {
	start := string(data[:min(len(data), 3)])
	return start == "\xef\xbb\xbf" || len(start) > 1 && (start[:2] == "\xff\xfe" || start[:2] == "\xfe\xff")
}

// decode turns text that starts with a byte order mark into plain UTF-8.
func decode(data []byte) []byte {
	if hasBOM(data) {
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data
}
