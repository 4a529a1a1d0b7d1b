package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"errandry/internal/testbed"
)

// site is one machine's worth of files and history, with every way in to it.
type site struct {
	*testbed.Bed
	client        *testbed.Client
	server        *testbed.Server
	token, logged string
	input         testbed.Args
}

// newSite at scale 1 is a usual one: 100 blocks, 2,000 files, 2,000 tasks, an input of 100 KB and a log of 2 MB.
func newSite(b *bench, scale int) *site {
	s := &site{Bed: testbed.New(b), input: testbed.Args{"lines": strings.Fields(strings.Repeat("some-path/to/a-file ", 5000*scale))}}
	for i := range 100 * scale {
		s.Block(fmt.Sprint("block-", i), "description: One of many\nmetadata: {inputs: [{name: lines, type: 'string[]'}]}", "true")
	}
	for i := range 2000 * scale {
		path := s.Path(fmt.Sprintf("src/%d/%d.txt", i/50, i))
		testbed.Must(b, os.MkdirAll(filepath.Dir(path), 0o700))
		testbed.Must(b, os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintln("a line of file", i), 200)), 0o600))
	}
	input, _ := json.Marshal(s.input)
	s.Write("../input.json", string(input))
	s.GlobalBlock("relay", "confirm: false", "cat")
	s.GlobalBlock("nap", "confirm: false", "exec sleep 600")
	s.GlobalBlock("chatter", "confirm: false", fmt.Sprintf("yes a line of the log | head -c %d >&2", 2_000_000*scale))
	s.server = s.Serve("--rate", "100000")
	s.token, s.client = s.Token("ada", "--rights", "read,dispatch,approve,form,others"), s.Connect(testbed.Choose("approve"))
	rate(2000*scale, 64, func() { s.client.Action("echo", nil) })
	s.logged = s.client.Action("chatter", nil).ID()
	return s
}

// use is one thing that users do: as a tool, as a command, and as the page's request.
type use struct {
	name, tool, method string
	// prepare is not timed. It returns the arguments, and the command line.
	prepare func(*site) (testbed.Args, string)
}

func always(args testbed.Args, command string) func(*site) (testbed.Args, string) {
	return func(*site) (testbed.Args, string) { return args, command }
}

func dispatchOf(block string) func(*site) (testbed.Args, string) {
	return func(s *site) (testbed.Args, string) {
		return testbed.Args{"controller": "actions", "action": block, "input": s.input}, "run " + block + " --input @../input.json"
	}
}

var uses = []use{
	{"`echo` of the input", "dispatch", "dispatch", dispatchOf("echo")},
	{"A script that prints the input", "dispatch", "dispatch", dispatchOf("relay")},
	{"Refusing an approval", "confirm", "confirm", func(s *site) (testbed.Args, string) {
		task := s.client.Action("block-7", s.input)
		return testbed.Args{"approval_id": task.Approval(), "accept": false}, "deny " + task.ID()
	}},
	{"Cancelling a script", "cancel", "cancel", func(s *site) (testbed.Args, string) {
		task := s.client.Call("dispatch", testbed.Args{"controller": "actions", "action": "nap", "wait_seconds": 0.05})
		return testbed.Args{"task_id": task.ID()}, "cancel " + task.ID()
	}},
	{"Listing tasks", "status", "history", always(testbed.Args{}, "tasks")},
	{"One task", "status", "inspect", func(s *site) (testbed.Args, string) { return testbed.Args{"task_id": s.logged}, "tasks " + s.logged }},
	{"The log: its last page, or on the CLI all of it", "output", "read", func(s *site) (testbed.Args, string) {
		return testbed.Args{"task_id": s.logged, "stream": "log", "offset": -8000}, "logs " + s.logged
	}},
	{"Listing blocks", "catalog", "inventory", always(testbed.Args{}, "list")},
	{"Searching the workspace", "search", "", always(testbed.Args{"query": "line of file 77"}, "")},
	{"`errandry validate`", "", "", always(nil, "validate")},
	{"`errandry refresh`", "", "", always(nil, "refresh")},
	{"`errandry doctor`", "", "", always(nil, "doctor")},
	{"`errandry audit`", "", "", always(nil, "audit")},
	{"`errandry backup`", "", "", func(s *site) (testbed.Args, string) {
		_ = os.Remove(s.Path("../copy.db")) // the first round has none
		return nil, "backup ../copy.db"
	}},
	{"`errandry marketplace search`", "", "", always(nil, "marketplace search")},
	{"`errandry info`", "", "", always(nil, "info")},
}

// through times a use by one way in. It is negative if that way has no such use.
func (s *site) through(way string, u use) float64 {
	args, command := u.prepare(s)
	switch {
	case way == "stdio" && u.tool != "":
		return timed(func() { s.client.Call(u.tool, args) })
	case way == "HTTP" && u.tool != "":
		return timed(func() {
			if reply := s.server.Try(s.token, u.tool, args); reply.Refused() {
				s.T.Fatalf("%s: %s", u.name, reply.Raw)
			}
		})
	case way == "CLI" && command != "":
		return timed(func() { s.Run(strings.Fields(command)...) })
	case way == "the page's request" && u.method != "":
		body, _ := json.Marshal(args)
		return timed(func() {
			if status, reply, err := s.server.Fetch(http.MethodPost, "/api/"+u.method, s.token, string(body)); status != http.StatusOK {
				s.T.Fatalf("%s: %s %v", u.name, reply, err)
			}
		})
	}
	return -1
}

// interfaces has no peer: ten times the size should take at most ten times as long.
func interfaces(b *bench) {
	usual, tenfold := newSite(b, 1), newSite(b, 10)
	for _, u := range uses {
		for _, way := range []string{"stdio", "HTTP", "CLI", "the page's request"} {
			ms := medians(5, func() float64 { return tenfold.through(way, u) }, func() float64 { return usual.through(way, u) })
			if ms[0] >= 0 {
				lower(u.name+", "+way+": tenfold against usual", "ms", ms[0], ms[1], 0.1)
			}
		}
	}
}
