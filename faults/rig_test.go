package faults

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/scripted"
	"errandry/internal/studio"
	"errandry/internal/testbed"
)

type args = testbed.Args

// The promises.
const (
	lost      = "an acknowledged task was lost"
	twice     = "an effect ran twice"
	unasked   = "an effect ran without consent"
	leftover  = "a process was left"
	stuck     = "a task was stuck"
	misstated = "a task's state was untrue"
)

// rig is a user's machine with every kind of backend, and what the harness has
// seen happen on it.
type rig struct {
	*testbed.Bed
	model   *scripted.Model
	effects string // a file to which each effect adds its job's mark

	mu           sync.Mutex
	clients      [3]*testbed.Client
	acknowledged map[string]*job // by task id
	approved     map[string]bool // by mark
	broken       map[string][]string
	kills        map[string]int
}

// A mark names one job, and says what the person will make of its form.
var markPattern = regexp.MustCompile(`job-\d+-(free|approve|deny|dismiss)`)

func newRig(t *testing.T, binary string) *rig {
	r := &rig{
		Bed: testbed.New(t), model: scripted.Start(),
		acknowledged: map[string]*job{}, approved: map[string]bool{}, broken: map[string][]string{}, kills: map[string]int{},
	}
	t.Cleanup(r.model.Close)
	if r.effects = r.UserHome + "/effects"; binary != "" {
		r.Binary = binary
	}
	r.AddToPath("codex")
	testbed.Must(t, r.model.ConfigureCodex(r.UserHome, ""))
	r.Exec(r.Program("git", "init", "-q"))

	// The pause leaves time for a kill between the effect and the record of it.
	effect := `grep -o 'job-[0-9]*-[a-z]*' >>` + r.effects + "; sleep 0.03"
	r.GlobalBlock("free", "confirm: false", effect)
	r.Block("guarded", "", effect)
	// One tree in ten ignores the polite stop.
	r.GlobalBlock("tree", "confirm: false", `mark=$(grep -o 'job-[0-9]*-[a-z]*')
		(setsid sh -c 'case $0 in *0-free) trap "" TERM; esac; echo detached >&2; exec >/dev/null 2>&1; sleep 600; :' "$mark" &); sleep 600`)

	camera, judge := studio.NewCamera(studio.Showing(studio.Parcel), studio.Login{}), studio.NewModel(studio.ShowsParcel)
	t.Cleanup(camera.Close)
	t.Cleanup(judge.Close)
	r.Config(fmt.Sprintf(`
approvals: {expires: 4s}
cameras: {door: {source: %q}}
vision: {base_url: %q, model: scripted}
mcpServers:
  everything: {command: %q, args: [%q], allow: {client: [echo]}}
`, camera.Stream, judge.URL, outside.Program(t, "node"), outside.Program(t, "mcp-server-everything")))
	for i := range r.clients {
		r.clients[i] = r.Connect(r.person)
	}
	return r
}

// person decides by the mark in what the form shows. Monitors show none.
func (r *rig) person(form gjson.Result) any {
	mark := markPattern.FindString(form.Get("message").Str)
	switch {
	case strings.HasSuffix(mark, "dismiss"):
		return args{"action": "cancel"}
	case strings.HasSuffix(mark, "deny"):
		return testbed.Choose("deny")(form)
	}
	r.locked(func() { r.approved[mark] = true })
	return testbed.Choose("approve")(form)
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) breaks(promise, format string, values ...any) {
	r.locked(func() { r.broken[promise] = append(r.broken[promise], fmt.Sprintf(format, values...)) })
}

// call calls a tool through a client that may be killed at any moment.
func (r *rig) call(slot int, tool string, arguments args) (_ testbed.Reply, answered bool) {
	var client *testbed.Client
	r.locked(func() { client = r.clients[slot] })
	response, err := client.Exchange("tools/call", args{"name": tool, "arguments": arguments})
	if err != nil && strings.HasPrefix(err.Error(), "no answer") {
		r.breaks(stuck, "%s %v was never answered", tool, arguments)
	}
	reply := testbed.ReplyOf(response.Get("result"))
	return reply, reply.Whole.Exists() && !reply.Refused()
}

const theDaemon = "serve --on-demand"

var victims = []string{theDaemon, theDaemon, "client", "codex app-server", "mcp-server-everything"}

// kill sends SIGKILL to a client, or to the daemon, an agent or an upstream. It
// reports whether the one that it picked was there.
func (r *rig) kill(random *rand.Rand) bool {
	victim := victims[random.IntN(len(victims))]
	pid, slot := 0, random.IntN(len(r.clients))
	if victim == "client" {
		fresh := r.Connect(r.person)
		r.locked(func() { pid, r.clients[slot] = r.clients[slot].Cmd.Process.Pid, fresh })
	}
	for _, p := range r.Processes() {
		if strings.Contains(p.Command, victim) && !strings.HasPrefix(p.Command, "errandry-supervisor") {
			pid = p.PID
		}
	}
	if pid != 0 {
		testbed.Kill(pid)
		r.locked(func() { r.kills[victim]++ })
	}
	return pid != 0
}
