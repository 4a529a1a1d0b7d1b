package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errandry/internal/studio"
	"errandry/internal/testbed"
)

// hooksMirror is a run whose result is the document that it was given.
const hooksMirror = "{type: runCommand, command: cat, readonly: true}"

func hooksWrite(bed *testbed.Bed, name, when, then string) {
	bed.Write(filepath.Join(bed.Home, "hooks", name+".hook"), "when: "+when+"\nthen: "+then+"\n")
}

func hooksTasks(bed *testbed.Bed, hook string) (ids []string) {
	for _, id := range bed.Run("tasks", "--hooks", "--json").Get(`tasks.#(hook=="` + hook + `")#.task_id`).Array() {
		ids = append(ids, id.Str)
	}
	slices.Reverse(ids)
	return ids
}

// hooksRuns waits until a hook has had exactly that many runs, and returns them, oldest first.
func hooksRuns(t *testing.T, bed *testbed.Bed, client *testbed.Client, hook string, count int) (runs []testbed.Reply) {
	t.Helper()
	var ids []string
	testbed.Eventually(t, fmt.Sprint(hook, " has run ", count, " times"), func() bool {
		ids = hooksTasks(bed, hook)
		return len(ids) >= count
	})
	equal(t, len(ids), count)
	for _, id := range ids {
		runs = append(runs, client.Settle(client.Call("status", args{"task_id": id})))
	}
	return runs
}

// hooksConnect also returns a function that waits until all changes so far have
// been dealt with, by making one more and waiting for its hook.
func hooksConnect(t *testing.T, bed *testbed.Bed) (client *testbed.Client, catchUp func()) {
	hooksWrite(bed, "fence", "{type: fileCreated, patterns: 'fence.*'}", hooksMirror)
	client, fences := bed.Connect(nil), 0
	catchUp = func() {
		before, polls := len(hooksTasks(bed, "fence")), 0
		testbed.Eventually(t, "the workspace is watched", func() bool {
			if polls++; polls%25 == 1 {
				fences++
				bed.Write(fmt.Sprint("fence.", fences), "")
			}
			return len(hooksTasks(bed, "fence")) > before
		})
	}
	catchUp()
	return client, catchUp
}

func TestHooksSeeFilesChange(t *testing.T) {
	bed := newBed(t)
	blocksShell(t, bed, "git init -q; echo build/ >.gitignore; mkdir build node_modules src; touch src/old.go")
	for _, when := range []string{"fileCreated", "fileUpdated", "fileDeleted"} {
		hooksWrite(bed, when, "{type: "+when+", patterns: ['*.go', '!*_test.go']}", hooksMirror)
	}
	client, catchUp := hooksConnect(t, bed)
	files := func(hook string, count int) string {
		return hooksRuns(t, bed, client, hook, count)[count-1].Get("result.params.hookInput.files").Raw
	}

	// One rename brings all of them, so that they are one burst on any machine.
	blocksShell(t, bed, `mkdir -p ../new/deep; touch ../new/a_test.go ../new/a.txt '../new/deep/$(touch spliced).go' ../new/b.go build/x.go node_modules/x.go; mv ../new .`)
	equal(t, files("fileCreated", 1), `["new/b.go","new/deep/$(touch spliced).go"]`)
	bed.Write("src/old.go", "saved atomically")
	equal(t, files("fileUpdated", 1), `["src/old.go"]`)
	blocksShell(t, bed, "mv new ../gone")
	equal(t, files("fileDeleted", 1), `["new/b.go","new/deep/$(touch spliced).go"]`)
	catchUp()
	hooksRuns(t, bed, client, "fileCreated", 1)
	equal(t, client.Call("status", args{}).Get(`tasks.#(state=="completed")#`).Raw, "[]")
}

func TestHooksDoNotLoop(t *testing.T) {
	bed := newBed(t)
	bed.Write("a.txt", "")
	hooksWrite(bed, "rewrite", "{type: fileUpdated, patterns: a.txt}", "{type: runCommand, command: 'echo more >>a.txt', confirm: false}")
	hooksWrite(bed, "breed", "{type: fileCreated, patterns: '*.gen'}", "{type: runCommand, command: 'touch $$.gen', confirm: false}")
	client, catchUp := hooksConnect(t, bed)
	for round := 1; round <= 2; round++ {
		bed.Write("a.txt", "saved\n")
		hooksRuns(t, bed, client, "rewrite", round)
		catchUp()
		hooksRuns(t, bed, client, "rewrite", round)
		equal(t, bed.Read("a.txt"), "saved\nmore\n")
	}
	bed.Write("first.gen", "")
	testbed.Eventually(t, "the loop is reported", func() bool {
		return strings.Contains(client.Call("catalog", args{}).Get("problems").Raw, "looks like a loop")
	})
	hooksRuns(t, bed, client, "breed", 4)
}

func TestHooksSeeCommitsAndPushes(t *testing.T) {
	bed := newBed(t)
	hooksWrite(bed, "commit", "{type: gitCommit, branches: [main, 'release/*']}", hooksMirror)
	hooksWrite(bed, "push", "{type: gitPush, branches: main}", hooksMirror)
	blocksShell(t, bed, "git init -qb main; git init -q --bare ../remote; git remote add origin ../remote")
	client, catchUp := hooksConnect(t, bed)
	blocksShell(t, bed, "touch a; git add a; git commit -qm 'Add: a'; git checkout -qb other; git commit -q --allow-empty -m Other; git push -q origin main other")
	commit := hooksRuns(t, bed, client, "commit", 1)[0].Get("result.params.hookInput")
	equal(t, commit.Get("[branch,text,files]").Raw, `["main","Add: a",["a"]]`)
	push := hooksRuns(t, bed, client, "push", 1)[0].Get("result.params.hookInput")
	equal(t, push.Get("[remote,branch,commit]").Raw, `["origin","main",`+commit.Get("commit").Raw+`]`)

	blocksShell(t, bed, "git branch -m other release/1; git fetch -q; git commit -q --allow-empty -m Release")
	catchUp()
	equal(t, hooksRuns(t, bed, client, "commit", 2)[1].Get("result.params.hookInput.text").Str, "Release")
	hooksRuns(t, bed, client, "push", 1)

	blocksShell(t, bed, "touch b; git add b; git commit -qm Mailed; git format-patch -1 --stdout >../mail; git checkout -q main; git am -q ../mail")
	equal(t, hooksRuns(t, bed, client, "commit", 4)[2].Get("result.params.hookInput.text").Str, "Mailed")
}

func TestHooksSeeTasks(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("fails", "confirm: false", "exit 1")
	bed.GlobalBlock("asks", "", "true")
	bed.GlobalBlock("typed", "readonly: true\ninputs: {to: {type: string, required: true}}", "cat")
	hooksWrite(bed, "failed", "{type: taskEnded, states: [failed]}", "{type: runActionBlock, actionBlockId: typed, inputs: {to: me}}")
	hooksWrite(bed, "invalid", "{type: taskEnded}", "{type: runActionBlock, actionBlockId: typed}")
	hooksWrite(bed, "failing", "{type: taskEnded, states: [failed]}", "{type: runActionBlock, actionBlockId: fails}")
	hooksWrite(bed, "unconfirmed", "{type: taskEnded, states: [failed]}", "{type: runCommand, command: touch ran}")
	bed.Write(filepath.Join(bed.Home, "hooks/asked.hook"), "{\n\t\"when\": {\"type\": \"approvalRequested\"},\n\t\"then\": {\"type\": \"runActionBlock\", \"actionBlockId\": \"echo\"}\n}")
	client := bed.Connect(nil)
	client.Action("echo", nil)
	failed, waiting := client.Action("fails", nil), client.Action("asks", nil)

	equal(t, hooksRuns(t, bed, client, "unconfirmed", 1)[0].State(), "awaiting_approval")
	failing := hooksRuns(t, bed, client, "failing", 1)[0]
	equal(t, hooksRuns(t, bed, client, "failed", 1)[0].Get("result.params.[to,hookInput.task_id]").Raw, `["me","`+failed.ID()+`"]`)
	equal(t, hooksRuns(t, bed, client, "asked", 1)[0].Get("result.hookInput.approval_id").Str, waiting.Approval())
	status := client.Call("status", args{})
	contains(t, status.Get("tasks").Raw, failing.ID())
	lacks(t, status.Get("tasks.#.label").Raw, "typed")
	contains(t, status.Get("problems").Raw, "nothing ran", "missing property 'to'")
}

func TestHooksOfAProjectNeedTrust(t *testing.T) {
	bed := newBed(t)
	bed.Write("note.sh", "#!/bin/sh\necho noted\n")
	bed.Write(".errandry/hooks/note.hook", "when: {type: taskEnded}\nthen: {type: runCommand, command: ./note.sh --now}")
	hooksWrite(bed, "witness", "{type: taskEnded}", hooksMirror)
	client := bed.Connect(nil)
	fire := func(round, want int) []testbed.Reply {
		client.Action("echo", nil)
		hooksRuns(t, bed, client, "witness", round)
		return hooksRuns(t, bed, client, "note", want)
	}
	fire(1, 0)
	contains(t, bed.Terminal("y\n", "trust", "note").Stdout, "fire on taskEnded", "./note.sh --now")
	equal(t, fire(2, 1)[0].Get("result").Str, "noted\n")
	bed.Write("note.sh", "#!/bin/sh\necho pulled\n")
	fire(3, 1)
	contains(t, client.Call("status", args{}).Get("problems.0.message").Str, "changed since it was trusted")
	equal(t, client.Try("dispatch", args{"controller": "actions", "action": "hook:witness"}).Code(), "not_found")
}

func TestHooksAreNotHeldUpByAnUntrustedGlob(t *testing.T) {
	bed := newBed(t)
	bed.Write(".errandry/hooks/slow.hook", "when: {type: fileCreated, patterns: '"+strings.Repeat("{*,*}", 60)+"x'}\nthen: "+hooksMirror)
	_, catchUp := hooksConnect(t, bed)
	catchUp()
	equal(t, len(hooksTasks(bed, "slow")), 0)
}

func TestHooksSeeAlerts(t *testing.T) {
	v := newVisionBed(t, "", "")
	hooksWrite(v.Bed, "ring", "{type: alert}", hooksMirror)
	v.camera.Show(studio.Showing(studio.Parcel))
	task := v.watch(nil)
	alert := v.await(task, "alert", 1)
	got := hooksRuns(t, v.Bed, v.client, "ring", 1)[0].Get("result.params.hookInput")
	equal(t, got.Get("[type,task_id,text,facts.camera]").Raw, `["alert","`+task.ID()+`",`+alert.Get("text").Raw+`,"door"]`)
}

func TestHooksStartAndSeeAgents(t *testing.T) {
	bed := newBed(t)
	blocksShell(t, bed, "git init -q; git commit -q --allow-empty -m First")
	bed.Write(filepath.Join(bed.Home, "capabilities/executors/played/executor.yaml"), "adapter: codex\nroles: [coding]\nsettings: {backend: deterministic, script: [{say: done}]}")
	events := []string{"threadCreated", "agentStarted", "agentCompleted", "threadCompleted"}
	for _, when := range events {
		hooksWrite(bed, when, "{type: "+when+"}", hooksMirror)
	}
	hooksWrite(bed, "review", "{type: fileCreated, patterns: '*.md'}", "{type: runAgent, agentId: played, instruction: Review it}")
	client, _ := hooksConnect(t, bed)
	bed.Write("plan.md", "")
	agent := hooksRuns(t, bed, client, "review", 1)[0]
	equal(t, agent.Get("[controller,state]").Raw, `["coding","completed"]`)
	for _, when := range events {
		equal(t, hooksRuns(t, bed, client, when, 1)[0].Get("result.params.hookInput.task_id").Str, agent.ID())
	}
}
