package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

// job is one thing that a model asks for.
type job struct {
	kind, mark string
	slot       int
	cancel     bool
}

// mix is how often each kind of job comes up, in a hundred.
var mix = []struct {
	kind  string
	share int
}{{"echo", 30}, {"free", 25}, {"guarded", 28}, {"tree", 5}, {"coding", 4}, {"monitor", 3}, {"upstream", 5}}

func newJob(seed uint64, n int) *job {
	random := rand.New(rand.NewPCG(seed, uint64(n)))
	j, roll := &job{slot: random.IntN(3), cancel: random.IntN(10) == 0}, random.IntN(100)
	for i := 0; roll >= 0; i++ {
		j.kind, roll = mix[i].kind, roll-mix[i].share
	}
	answer := "free"
	if j.kind == "guarded" || j.kind == "coding" {
		answer = []string{"approve", "approve", "approve", "deny", "dismiss"}[random.IntN(5)]
	}
	j.mark = fmt.Sprintf("job-%d-%s", n, answer)
	return j
}

// perform takes a job as far as a model would, and reports whether it made a task.
func (r *rig) perform(j *job) bool {
	request := args{"controller": "actions", "action": j.kind, "input": args{"mark": j.mark}}
	switch j.kind {
	case "upstream":
		if reply, ok := r.call(j.slot, "everything__echo", args{"message": j.mark}); ok && !strings.Contains(reply.Whole.Raw, j.mark) {
			r.breaks(misstated, "%s got another call's answer: %s", j.mark, reply.Whole.Raw)
		}
		return false
	case "coding":
		r.model.On("do "+j.mark, scripted.Escalate("echo "+j.mark+" >>"+r.effects))
		request = args{"controller": "coding", "instruction": "do " + j.mark}
	case "monitor":
		request = args{"controller": "vision", "instruction": "a parcel", "input": args{"once": true}}
	}
	request["request_id"], request["wait_seconds"] = j.mark, 0
	task, ok := r.call(j.slot, "dispatch", request)
	if !ok { // a model tries again, which the request_id must make safe
		if task, ok = r.call(j.slot, "dispatch", request); !ok {
			return false
		}
	}
	id := task.ID()
	r.locked(func() { r.acknowledged[id] = j })

	for waits := 0; ok && task.Live() && waits < 20; waits++ {
		switch {
		case j.kind == "tree":
			r.awaitLog(j, id)
			r.cancel(j, id)
			return true
		case j.cancel && (waits > 0 || j.kind == "guarded"):
			r.cancel(j, id)
			return true
		case task.Approval() != "":
			task, ok = r.call(j.slot, "confirm", args{"approval_id": task.Approval(), "accept": true, "wait_seconds": 0})
			ok = ok && !strings.HasSuffix(j.mark, "dismiss") // that one is left to expire
		default:
			task, ok = r.call(j.slot, "status", args{"task_id": id, "wait_seconds": 1})
		}
	}
	return true
}

func (r *rig) awaitLog(j *job, id string) {
	for range 100 {
		if page, ok := r.call(j.slot, "output", args{"task_id": id, "stream": "log"}); !ok || page.Get("text").Str != "" || !page.Get("live").Bool() {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// cancel keeps trying, since a tree would never end by itself.
func (r *rig) cancel(j *job, id string) {
	for range 20 {
		if task, ok := r.call(j.slot, "cancel", args{"task_id": id}); ok {
			if task.State() == "cancelled" && r.Running(j.mark) > 0 {
				r.breaks(leftover, "%s is cancelled, and still has a process", j.mark)
			}
			return
		}
	}
}

// verify waits for every task to end, and holds all that happened to the promises.
func (r *rig) verify(patience time.Duration) (states map[string]int) {
	for start := time.Now(); time.Since(start) < patience && r.Run("tasks", "--live", "--json").Get("tasks.#").Int() > 0; {
		time.Sleep(200 * time.Millisecond)
	}
	ran := map[string]int{}
	for _, mark := range strings.Fields(r.Read(r.effects)) {
		if ran[mark]++; ran[mark] == 2 {
			r.breaks(twice, "%s", mark)
		}
		if !strings.HasSuffix(mark, "free") && !r.approved[mark] {
			r.breaks(unasked, "%s", mark)
		}
	}
	states = map[string]int{}
	client := r.Connect(nil)
	for id, j := range r.acknowledged {
		task := client.Try("status", args{"task_id": id})
		if states[j.kind+" "+task.State()]++; task.State() == "failed" {
			states["failed with "+task.Code()]++
		}
		hasEffect := j.kind == "free" || j.kind == "guarded"
		switch {
		case task.Refused():
			r.breaks(lost, "%s: %s", j.mark, task.Raw)
		case task.Live():
			r.breaks(stuck, "%s: %s", j.mark, task.Raw)
		case hasEffect && task.State() == "completed" && ran[j.mark] == 0, task.State() == "declined" && ran[j.mark] > 0:
			r.breaks(misstated, "%s ran %d times: %s", j.mark, ran[j.mark], task.Raw)
		}
	}

	// Only warm backends may outlive the tasks, and nothing the daemon.
	if count := r.Running("sleep 600"); count > 0 && len(r.broken[stuck]) == 0 {
		r.breaks(leftover, "%d outlived their tasks", count)
	}
	for _, c := range append(r.clients[:], client) {
		c.Close()
	}
	r.Run("stop")
	for start := time.Now(); len(r.Processes()) > 0 && time.Since(start) < 5*time.Second; {
		time.Sleep(50 * time.Millisecond)
	}
	for _, p := range r.Processes() {
		r.breaks(leftover, "%s outlived the daemon", p.Command)
		testbed.Kill(p.PID)
	}
	return states
}
