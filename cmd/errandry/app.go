package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"errandry/internal/api"
	"errandry/internal/daemon"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/git"
	"errandry/internal/httpapi"
	"errandry/internal/service"
	"errandry/internal/terminal"
)

// app is what every command has: the global flags, the screen, and the service.
type app struct {
	out, err *terminal.Screen
	build    daemon.Build
	parsed   bool // the command line was understood

	json      bool
	workspace string
	server    string
	database  string

	connection sync.Once
	conn       api.Conn
}

// Call makes the app an api.Conn to the daemon, or to the server named by --server.
func (a *app) Call(ctx context.Context, method api.Spec, args json.RawMessage) (json.RawMessage, error) {
	a.connection.Do(func() {
		if a.conn = a.client(service.TerminalChannel); a.server != "" {
			a.conn = a.remote()
		}
	})
	return a.conn.Call(ctx, method, args)
}

// outside is the app for a command that is about no workspace, and so must not
// register the folder that it happens to run in.
func (a *app) outside() api.Conn {
	if a.server != "" {
		return a
	}
	client := a.client(service.TerminalChannel)
	client.Hello.Dir = ""
	return client
}

func (a *app) remote() *httpapi.Client {
	return &httpapi.Client{URL: a.server, Token: strings.TrimSpace(os.Getenv("ERRANDRY_TOKEN"))}
}

func (a *app) client(channel string) *daemon.Client {
	return &daemon.Client{Home: home(), Hello: daemon.Hello{Channel: channel, Dir: a.dir(), Env: environ.Current(), Build: a.build}}
}

// home returns Errandry's own folder.
func home() string {
	dir := os.Getenv("ERRANDRY_HOME")
	if dir == "" {
		dir = filepath.Join(userHome(), ".errandry")
	}
	dir, _ = filepath.Abs(dir)
	return dir
}

func userHome() string {
	dir, _ := os.UserHomeDir()
	return dir
}

// dir returns the workspace's folder. It is empty, for the private default one,
// in the places where desktop clients start and that are nobody's project.
func (a *app) dir() string {
	start, err := filepath.Abs(a.workspace)
	if a.workspace != "" {
		return start
	}
	if err != nil || git.IsCeiling(start, userHome()) {
		return ""
	}
	return cmp.Or(git.Root(start, userHome()), start)
}

// print writes data as JSON under --json, and otherwise calls forPeople.
func (a *app) print(data any, forPeople func()) error {
	if !a.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(data)
}

// needPerson refuses a decision that does not come from a terminal.
func needPerson(command string) error {
	if terminal.IsTerminal(os.Stdin) {
		return nil
	}
	return fault.New(fault.Forbidden, "`errandry %s` is a person's decision, so it needs a terminal; run it yourself, or open `errandry ui`", command)
}

var answers = bufio.NewReader(os.Stdin)

// ask prompts for a line, and returns it trimmed and in lower case.
func (a *app) ask(ctx context.Context, prompt string) (string, error) {
	_, _ = fmt.Fprint(a.err, a.err.Paint(terminal.Bold, prompt)+" ")
	typed := make(chan string, 1)
	go func() {
		line, _ := answers.ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-typed:
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
