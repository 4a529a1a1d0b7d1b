package worktree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"errandry/internal/fault"
)

// Changes is what git finds between two states of a folder.
type Changes struct {
	Files []File
	Diff  []byte // for people: it names binary files, and leaves their bytes out
	Patch []byte // exact. Both are nil if they would exceed git.MaxOutput.
}

// File is one changed path. A renamed file is one deleted and one added.
type File struct {
	Path   string `json:"path"`
	Status string `json:"status"`
}

// The statuses of a file.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
)

// Hash identifies the changes.
func (c *Changes) Hash() string { return fmt.Sprintf("%x", sha256.Sum256(c.Patch)) }

// changes compares the index with a tree.
func (x index) changes(ctx context.Context, base string) (*Changes, error) {
	diff := func(flags ...string) ([]byte, error) {
		return x.Run(ctx, append(append([]string{"diff-index", "--cached", "--no-renames", "--full-index", "-z"}, flags...), base, "--")...)
	}
	out, err := diff("--raw", "--patch")
	if fault.Is(err, fault.TooLarge) {
		out, err = diff("--raw")
	}
	if err != nil {
		return nil, err
	}
	changes := &Changes{}
	for bytes.HasPrefix(out, []byte(":")) {
		fields := bytes.SplitN(out, []byte{0}, 3)
		file := File{Path: string(fields[1]), Status: Modified}
		switch fields[0][len(fields[0])-1] {
		case 'A':
			file.Status = Added
		case 'D':
			file.Status = Deleted
		}
		changes.Files, out = append(changes.Files, file), fields[2]
	}
	if len(out) == 0 {
		return changes, nil
	}
	changes.Diff, changes.Patch = out[1:], out[1:]
	if bytes.Contains(out, []byte("\nBinary files ")) {
		if changes.Patch, err = diff("--binary"); fault.Is(err, fault.TooLarge) {
			return &Changes{Files: changes.Files}, nil
		}
	}
	return changes, err
}
