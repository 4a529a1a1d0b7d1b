package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/natefinch/atomic"

	"errandry/internal/fault"
)

const byteOrderMark = "\xef\xbb\xbf"

// format is a syntax in which clients keep their servers, under one top-level key.
type format interface {
	key() string
	parse(text []byte) (object, error)
	// with returns the text with Errandry's entry replaced, or removed if it is
	// nil. The lines that it adds end in newline.
	with(text []byte, entry object, newline string) ([]byte, error)
}

// file is a client's configuration as it is now.
type file struct {
	raw   []byte // nil if there is none
	text  []byte // less any byte order mark
	doc   object
	entry object
}

func (c Client) read() (f file, err error) {
	if f.raw, err = os.ReadFile(c.File); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f, fault.New(fault.Forbidden, "%w; check the file's permissions", err)
	}
	f.text = bytes.TrimPrefix(f.raw, []byte(byteOrderMark))
	if !utf8.Valid(f.text) {
		return f, fault.New(fault.InvalidConfig, "%s is not UTF-8 text, and was left as it is; save it as UTF-8", c.File)
	}
	f.doc, err = c.format.parse(f.text)
	servers, isTable := f.doc[c.format.key()].(object)
	if _, present := f.doc[c.format.key()]; present && !isTable {
		err = fmt.Errorf("%s does not hold named servers", c.format.key())
	}
	if err != nil {
		return f, fault.New(fault.InvalidConfig, "%s is broken (%w), and was left as it is; mend it, and try again", c.File, err)
	}
	f.entry, _ = servers[serverName].(object)
	return f, nil
}

// edit returns the file before and after. It reads its own result back, and
// refuses one in which anything but the entry has changed.
func (c Client) edit(entry *Entry) (before, after []byte, err error) {
	f, err := c.read()
	var fields object
	if err == nil && entry != nil {
		fields, err = c.spell(entry, f.entry)
	}
	if err != nil || reflect.DeepEqual(fields, f.entry) {
		return f.raw, f.raw, err
	}
	newline := "\n"
	if bytes.Contains(f.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	text, err := c.format.with(f.text, fields, newline)
	var doc object
	if err == nil {
		doc, err = c.format.parse(text)
	}
	c.takeEntry(f.doc)
	if err != nil || !reflect.DeepEqual(c.takeEntry(doc), fields) || !reflect.DeepEqual(doc, f.doc) {
		return nil, nil, fault.New(fault.InvalidConfig, "%s writes %s in a way that cannot be edited safely, and was left as it is; edit the %s entry by hand", c.File, c.format.key(), serverName)
	}
	return f.raw, slices.Concat(f.raw[:len(f.raw)-len(f.text)], text), nil
}

// takeEntry removes the entry from a document, and with it a table left empty.
func (c Client) takeEntry(doc object) object {
	servers, _ := doc[c.format.key()].(object)
	entry, _ := servers[serverName].(object)
	if delete(servers, serverName); len(servers) == 0 {
		delete(doc, c.format.key())
	}
	return entry
}

// Preview returns the change that Write would make as a unified diff, or
// nothing if there is none. It shows no other line, since those may hold keys.
func (c Client) Preview(entry *Entry) (string, error) {
	before, after, err := c.edit(entry)
	if err != nil {
		return "", err
	}
	diff, err := udiff.ToUnified(c.File, c.File, string(before), udiff.Lines(string(before), string(after)), 0)
	// A ${VAR} only names a secret, and is shown.
	secrets := regexp.MustCompile(`(?i)(Bearer |(?:key|token|secret|password)"?\s*[:=]\s*["'])(?:[^"'\s$]|\$[^{])[^"'\s]*`)
	return secrets.ReplaceAllString(diff, "${1}…"), err
}

// Write replaces the file in one step, and returns where its old content is
// kept. It reads the file afresh, since clients write to theirs as they run.
func (c Client) Write(entry *Entry) (backup string, err error) {
	before, after, err := c.edit(entry)
	if err != nil || bytes.Equal(before, after) {
		return "", err
	}
	target, _ := filepath.EvalSymlinks(c.File) // a link into a dotfiles repository stays a link
	target = cmp.Or(target, c.File)
	err = os.MkdirAll(filepath.Dir(target), 0o700)
	if err == nil && before != nil {
		backup = c.File + ".errandry-" + strings.ReplaceAll(time.Now().Format("20060102-150405.000"), ".", "") + ".bak"
		if err = atomic.WriteFile(backup, bytes.NewReader(before)); err == nil && entry != nil && entry.Token != "" {
			err = os.Chmod(target, 0o600)
		}
	}
	if err == nil {
		err = atomic.WriteFile(target, bytes.NewReader(after)) // keeps the mode; a new file is private
	}
	if err != nil {
		return "", fault.New(fault.Forbidden, "%s was left as it is: %w; check its folder's permissions and free space", c.File, err)
	}
	return backup, nil
}
