package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

var (
	taskCount = flag.Int("tasks", 800, "how many tasks to have acknowledged")
	killCount = flag.Int("kills", 12, "how many processes to kill meanwhile")
	seed      = flag.Uint64("seed", 1, "fixes the work and the kills")
	sabotage  = flag.Bool("sabotage", false, "build and run binaries that each break a promise")
	soak      = flag.Duration("soak", 0, "how long to run work with no kills, watching for growth")
)

const callers = 12

func TestMain(m *testing.M) {
	scripted.Offline()
	os.Exit(m.Run())
}

// work has the callers perform jobs for as long as more says, given the tasks so far.
func (r *rig) work(more func(tasks int) bool) {
	var jobs, tasks atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for more(int(tasks.Load())) {
				if r.perform(newJob(*seed, int(jobs.Add(1)))) {
					tasks.Add(1)
				}
			}
		})
	}
	all.Wait()
}

// storm spreads the kills evenly over the tasks.
func (r *rig) storm(tasks, kills int) {
	random, killed := rand.New(rand.NewPCG(*seed, 0)), 0
	var killing sync.Mutex
	r.work(func(done int) bool {
		killing.Lock()
		defer killing.Unlock()
		if killed < kills && done >= (killed+1)*tasks/(kills+1) && r.kill(random) {
			killed++
		}
		return done < tasks || killed < kills
	})
}

func (r *rig) report(t *testing.T, states map[string]int) {
	t.Logf("%d tasks, %d effects, kills: %v\nstates: %v", len(r.acknowledged), len(strings.Fields(r.Read(r.effects))), r.kills, states)
	for promise, cases := range r.broken {
		t.Errorf("%s, %d times:\n%s", promise, len(cases), strings.Join(cases[:min(len(cases), 5)], "\n"))
	}
	for _, expected := range []string{"free completed", "guarded completed", "guarded declined", "tree cancelled", "coding completed", "monitor completed"} {
		if states[expected] == 0 {
			t.Errorf("the run proves too little: it had no %s", expected)
		}
	}
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	r := newRig(t, "")
	if r.storm(*taskCount, *killCount); r.kills[theDaemon] == 0 {
		t.Error("the run proves too little: it never killed the daemon")
	}
	r.report(t, r.verify(testbed.Patience))
}

func TestSabotageIsCaught(t *testing.T) {
	if !*sabotage {
		t.Skip("it builds five binaries; pass -sabotage")
	}
	for promise, edit := range map[string][3]string{
		lost: {"internal/store/sqlite/queue.go", "	queued, err := s.Tasks(",
			"	_, _ = s.pool.Exec(`DELETE FROM tasks WHERE state = 'running'`)\n	queued, err := s.Tasks("},
		twice:    {"internal/tasks/transition.go", "case t.Resumable:", "case true:"},
		unasked:  {"internal/tasks/approval.go", "return v == Approve ||", "return v == Deny || v == Approve ||"},
		leftover: {"internal/proc/supervisor_unix.go", "	becomeReaper()\n", ""},
		stuck:    {"internal/store/sqlite/queue.go", "func(string) bool { return false }", "func(string) bool { return true }"},
	} {
		t.Run(promise, func(t *testing.T) {
			r := newRig(t, buildWith(t, edit[0], edit[1], edit[2]))
			r.storm(*taskCount, *killCount)
			r.verify(15 * time.Second)
			if len(r.broken[promise]) == 0 {
				t.Fatalf("it went unnoticed; the harness saw only %v", r.broken)
			}
			t.Logf("caught %d times, first: %.200s", len(r.broken[promise]), r.broken[promise][0])
		})
	}
}

// buildWith builds the binary as if one file had been edited.
func buildWith(t *testing.T, file, old, replacement string) string {
	dir, original := t.TempDir(), filepath.Join(testbed.Root(), file)
	source, err := os.ReadFile(original)
	testbed.Must(t, err)
	if !strings.Contains(string(source), old) {
		t.Fatalf("%s no longer has %q", file, old)
	}
	overlay, _ := json.Marshal(args{"Replace": args{original: dir + "/edited.go"}})
	testbed.Must(t, os.WriteFile(dir+"/edited.go", []byte(strings.Replace(string(source), old, replacement, 1)), 0o600))
	testbed.Must(t, os.WriteFile(dir+"/overlay.json", overlay, 0o600))
	if output, err := exec.Command("go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/errandry", "errandry/cmd/errandry").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir + "/errandry"
}

func TestSoakStaysFlat(t *testing.T) {
	if *soak == 0 {
		t.Skip("it takes minutes; pass -soak 20m")
	}
	r := newRig(t, "")
	daemon, end := r.DaemonPID(), time.Now().Add(*soak)
	var load sync.WaitGroup
	load.Go(func() {
		r.work(func(int) bool {
			time.Sleep(time.Second)
			return time.Now().Before(end)
		})
	})
	samples := map[string][]float64{}
	for ; time.Now().Before(end); time.Sleep(*soak / 200) {
		files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", daemon))
		for name, value := range map[string]float64{
			"the daemon's megabytes":  testbed.Memory(testbed.Process{PID: daemon}),
			"the daemon's goroutines": r.Run("info", "--json").Get("daemon.goroutines").Float(),
			"the daemon's open files": float64(len(files)),
			"a client's megabytes":    testbed.Memory(testbed.Process{PID: r.clients[0].Cmd.Process.Pid}),
			"everything's megabytes":  testbed.Memory(r.Processes()...),
		} {
			samples[name] = append(samples[name], value)
		}
	}
	load.Wait()
	for name, values := range samples {
		quarter := func(n int) float64 { // its median
			part := slices.Sorted(slices.Values(values[(n-1)*len(values)/4 : n*len(values)/4]))
			return part[len(part)/2]
		}
		// The first quarter is when caches fill.
		if t.Logf("%s, by quarter: %.0f %.0f %.0f %.0f", name, quarter(1), quarter(2), quarter(3), quarter(4)); quarter(4) > 1.2*quarter(2) {
			t.Errorf("%s grew by more than a fifth", name)
		}
	}
	r.report(t, r.verify(testbed.Patience))
}
