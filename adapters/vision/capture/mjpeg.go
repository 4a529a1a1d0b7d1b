package capture

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"errandry/internal/fault"
)

// readParts reads Motion JPEG until it stops. Cameras are too careless for
// mime/multipart: they misstate the boundary, and leave out its dashes or the
// line break before it. So a stated length counts first, and the boundary is
// taken from the body.
func readParts(body io.Reader, out sink) error {
	var (
		lines    = bufio.NewReaderSize(body, 256<<10)
		boundary string
		inHeader bool
		length   int64
	)
	for {
		line, err := nextLine(lines)
		if err != nil {
			return err
		}
		text := string(bytes.TrimSpace(line))
		name, value, _ := strings.Cut(strings.ToLower(text), ":")
		switch {
		case strings.HasPrefix(text, "--"):
			boundary, inHeader = text, true
		case name == "content-length":
			length, _ = strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			inHeader = true
		case text != "" || !inHeader:
		case length > 0:
			err, inHeader, length = readPicture(lines, length, out), false, 0
		case boundary != "":
			err = readUpTo(boundary, lines, out)
		}
		if err != nil {
			return err
		}
	}
}

// nextLine returns a long line in pieces.
func nextLine(lines *bufio.Reader) ([]byte, error) {
	line, err := lines.ReadSlice('\n')
	if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, lost(err)
	}
	return line, nil
}

// readUpTo reads a picture of no stated length, and the boundary that ends it.
func readUpTo(boundary string, lines *bufio.Reader, out sink) error {
	for picture := []byte(nil); len(picture) <= maxBytes; {
		line, err := nextLine(lines)
		if err != nil {
			return err
		}
		if last, ended := bytes.CutSuffix(bytes.TrimRight(line, "\r\n"), []byte(boundary)); ended {
			if out.due() <= 0 {
				out.put(append(picture, last...))
			}
			return nil
		}
		picture = append(picture, line...)
	}
	return errTooLarge
}

// readPicture trusts a stated length, so as not to wait for the next frame to
// learn that this one is whole.
func readPicture(body io.Reader, length int64, out sink) error {
	if length > maxBytes {
		return errTooLarge
	}
	if length > 0 && out.due() > 0 {
		_, _ = io.CopyN(io.Discard, body, length) // if it fails, so does the next read
		return nil
	}
	var picture bytes.Buffer
	if length > 0 {
		picture.Grow(int(length) + bytes.MinRead)
	} else {
		length = maxBytes + 1
	}
	if _, err := picture.ReadFrom(io.LimitReader(body, length)); err != nil {
		return lost(err)
	}
	if picture.Len() > maxBytes {
		return errTooLarge
	}
	out.put(picture.Bytes())
	return nil
}

func lost(cause error) error {
	return fault.New(fault.Unavailable, "the camera's stream broke off: %w", cause)
}
