// Package daemon is the private socket between the one daemon of a user and
// everything that uses it: how it is found, started, spoken to and replaced.
package daemon

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/mod/semver"

	"errandry/internal/api"
	"errandry/internal/environ"
	"errandry/internal/outbox"
)

const (
	socketName = "daemon.sock"
	// bodyLimit is above every reply that the service makes.
	bodyLimit = 64 << 20
	// helloMethod is the first call of each connection.
	helloMethod = "hello"
)

// Hello is how a client introduces itself.
type Hello struct {
	Connection string      `json:"connection"` // stays the same when it reconnects
	Channel    string      `json:"channel"`
	Dir        string      `json:"dir,omitempty"` // its workspace; empty for the default one
	Env        environ.Env `json:"env"`
	Build      Build       `json:"build"`
	// Takeover asks a daemon that was started on demand to stop, if it runs no task.
	Takeover bool `json:"takeover,omitempty"`
}

// Build identifies a binary.
type Build struct {
	Version  string    `json:"version"`
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
}

// ThisBuild describes the running binary. Call it at the start, before an
// upgrade can have replaced the file.
func ThisBuild(version string) Build {
	build := Build{Version: version}
	build.Path, _ = os.Executable()
	if info, err := os.Stat(build.Path); err == nil {
		build.Modified = info.ModTime()
	}
	return build
}

// newerThan goes by version between two releases, and else by the file's age.
func (b Build) newerThan(other Build) bool {
	if mine, theirs := "v"+b.Version, "v"+other.Version; semver.IsValid(mine) && semver.IsValid(theirs) {
		return semver.Compare(mine, theirs) > 0
	}
	return b.Modified.After(other.Modified)
}

// frame is one message: a line of JSON, then Size bytes that neither end of the
// socket needs to parse.
type frame struct {
	ID   uint64 `json:"id,omitempty"`
	Size int    `json:"size,omitempty"`

	// From the client.
	Method string `json:"method,omitempty"`
	api.Meta
	WantProgress bool `json:"want_progress,omitempty"`
	Abandon      bool `json:"abandon,omitempty"`

	// From the daemon. A frame with none of these is a reply.
	Line    string `json:"progress,omitempty"`
	Failed  bool   `json:"failed,omitempty"`  // the body is a fault.Error
	Goodbye bool   `json:"goodbye,omitempty"` // it was told to stop, and took no call after ID

	body []byte
}

type wire struct {
	net.Conn
	in    *bufio.Reader
	out   *outbox.Outbox
	taken atomic.Uint64 // at the daemon's end, the highest id of a call that it began
}

func newWire(conn net.Conn) *wire {
	return &wire{Conn: conn, in: bufio.NewReaderSize(conn, 16<<10), out: outbox.New(conn)}
}

func (w *wire) send(f frame) error {
	f.Size = len(f.body)
	head, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return w.out.Send(head, []byte("\n"), f.body)
}

func (w *wire) receive() (f frame, err error) {
	head, err := w.in.ReadSlice('\n')
	if err != nil {
		return f, err
	}
	if err := json.Unmarshal(head, &f); err != nil {
		return f, err
	}
	if f.Size < 0 || f.Size > bodyLimit {
		return f, errors.New("a frame is too large")
	}
	f.body = make([]byte, f.Size)
	_, err = io.ReadFull(w.in, f.body)
	return f, err
}

// atSocket calls use with a path to the home's socket. Such a path holds about
// a hundred bytes, so a longer home is reached through a temporary link.
func atSocket[T any](home string, use func(path string) (T, error)) (none T, err error) {
	if path := filepath.Join(home, socketName); len(path) < 100 {
		return use(path)
	}
	dir, err := os.MkdirTemp(shortTemp, "errandry")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(dir)
	if err := os.Symlink(home, filepath.Join(dir, "h")); err != nil {
		return none, err
	}
	return use(filepath.Join(dir, "h", socketName))
}
