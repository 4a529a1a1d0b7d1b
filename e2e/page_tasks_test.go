package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"errandry/internal/studio"
	"errandry/internal/testbed"
	"errandry/internal/testbed/browser"
)

// pageAgent makes the workspace a repository, and adds a coding executor that plays the script.
func pageAgent(bed *testbed.Bed, name, script string) {
	bed.Write(filepath.Join(bed.Home, "capabilities", "executors", name, "executor.yaml"),
		"name: "+name+"\nversion: 1.0.0\nadapter: codex\nroles: [coding]\nsettings:\n  backend: deterministic\n  script: "+script+"\n")
	if made := bed.Exec(bed.Program("sh", "-ec", "git init -q; git add .; git -c user.name=n -c user.email=n@example.com commit -q --allow-empty -m first")); made.Code != 0 {
		bed.T.Fatalf("%s", made.Stderr)
	}
}

func pageCode(client *testbed.Client, executor, instruction string) testbed.Reply {
	return client.Call("dispatch", args{"controller": "coding", "instruction": instruction, "input": args{"executor": executor}, "wait_seconds": 0})
}

// pageCamera returns the configuration of a camera that shows a parcel, and of a model that says so.
func pageCamera(t *testing.T, observation string) string {
	camera, model := studio.NewCamera(studio.Showing(studio.Parcel), studio.Login{}), studio.NewModel(studio.ShowsParcel)
	t.Cleanup(camera.Close)
	t.Cleanup(model.Close)
	model.Misbehave(studio.Says(fmt.Sprintf(`{"hit": true, "observation": %q}`, observation)))
	return fmt.Sprintf("cameras: {door: {source: %q}}\nvision: {base_url: %q, model: scripted}\n", camera.Stream, model.URL)
}

func TestPageDecidesApprovals(t *testing.T) {
	bed := newBed(t)
	bed.Block("deploy", "metadata: {inputs: [{name: to, type: string}]}", "echo run >>runs")
	client, tab := bed.Connect(nil), browser.SignIn(bed)
	tab.Sees("main", "No tasks yet")
	tab.Press("1")
	tab.Sees("main", "Nothing is waiting for you")

	task := client.Action("deploy", args{"to": "staging"})
	tab.Sees(".question", "staging", "run.sh", "project, "+bed.Path(".errandry/actionblocks/deploy/actionblock.yaml"), "testbed", "s left")
	tab.Until(`() => document.title === "(1) Errandry"`)
	tab.Click("button", "Deny")
	client.Expect(task, "declined")
	equal(t, bed.Read("runs"), "")

	// Another panel points to it, and an input too long for one part can be read whole.
	tab.Press("3")
	tab.Sees("h1", "Action blocks")
	task = client.Action("deploy", args{"to": strings.Repeat("far ", 40_000) + "away"})
	tab.Click(".toast a", "Review")
	tab.Sees(".question", "is not shown yet")
	tab.Click("button", "Show more")
	tab.Sees(".question", "far away")
	tab.Click("button", "Approve")
	client.Expect(task, "completed")

	task = client.Action("deploy", args{"to": "production"})
	tab.Sees(".question", "production")
	tab.Until(`() => !document.querySelector(".question fieldset").disabled`)
	tab.Type(".question", kb.Tab+kb.Tab+kb.Tab+kb.Enter) // the detail, Approve, Always allow
	client.Expect(task, "completed")
	equal(t, client.Action("deploy", args{"to": "production"}).State(), "completed")
	equal(t, bed.Read("runs"), "run\nrun\nrun\n")
	tab.Sees("main", "Nothing is waiting for you")
	tab.Go("tasks/" + task.ID())
	tab.Sees(".timeline", "Dispatched", "Asked for approval", "Always allowed through the page", "Started", "Completed")
}

func TestPageFollowsFiltersAndCancelsTasks(t *testing.T) {
	bed := newBed(t)
	bed.GlobalBlock("serve", "confirm: false", "echo listening >&2; read -r line <gate; echo \"$line\" >&2; seq 300000 >&2; sleep 600")
	bed.GlobalBlock("break", "confirm: false", "echo no such table >&2; exit 3")
	bed.GlobalBlock("count", "confirm: false", `echo '{"total": 12345678901234567891}'`)
	bed.Exec(bed.Program("mkfifo", "gate"))
	client, tab := bed.Connect(nil), browser.SignIn(bed)
	client.Action("count", nil)
	tab.Sees("[aria-label=Result]", "12345678901234567891")
	for range 50 {
		client.Action("echo", nil)
	}
	client.Action("break", nil)
	task := client.Call("dispatch", action("serve", nil))

	tab.Click(".row", "serve")
	tab.Sees(".log", "listening")
	bed.Exec(bed.Program("sh", "-c", "echo a request came >gate"))
	tab.Sees(".log", "\n300000\n")
	if shown := len(tab.Text(".log")); shown > 200_000 {
		t.Fatalf("the tab holds %d bytes of the log", shown)
	}
	tab.Click("button", "Earlier")
	tab.Loses(".log", "\n300000\n")
	tab.Click("button", "Latest")
	tab.Sees(".log", "\n300000\n")
	tab.Click("button", "Download")
	saved := tab.Downloaded(task.ID()[:8] + "-log.txt")
	contains(t, saved, "listening\na request came\n1\n", "\n300000\n")
	equal(t, strings.Count(saved, "\n"), 300_002)
	tab.Click("button", "Cancel")
	tab.Sees(".state", "Cancelled")
	equal(t, bed.Running("sleep 600"), 0)
	client.Expect(task, "cancelled")

	tab.Type(".row", kb.ArrowDown)
	tab.Sees(".detail", "Failed", "no such table")
	tab.Click("button", "Older")
	tab.Sees(".row", "count")
	tab.Click(".filters label", "Failed")
	tab.Loses(".row", "count")
	equal(t, tab.Text(".row strong"), "break")
	tab.Click(".filters label", "Live")
	tab.Sees(".list", "Nothing matches")
	tab.Go("tasks/%zz")
	tab.Sees(".detail", "No such task")
}

func TestPageSteersAppliesAndDiscards(t *testing.T) {
	bed := newBed(t)
	bed.Write("notes.txt", "one\ntwo\n")
	pageAgent(bed, "player", `[{wait: message}, {when: in French, then: [{write: notes.txt, content: "one\ndeux\n"}]}, {when: add a file, then: [{write: more.txt, content: x}]}, {say: All done}]`)
	client, tab := bed.Connect(nil), browser.SignIn(bed)
	finish := func(instruction, message string) testbed.Reply {
		task := pageCode(client, "player", instruction)
		tab.Click(".row", instruction)
		tab.Sees(".detail", "waiting: message")
		tab.Type(".steer textarea", message+"\r")
		tab.Sees(".detail", "All done", "Not applied", message)
		return task
	}

	finish("Translate the notes", "in French")
	tab.Sees(".diff .removed", "-two")
	tab.Sees(".diff .added[data-after='2']", "+deux")
	tab.Click("button", "Apply")
	tab.Sees(".question .diff .added", "+deux")
	equal(t, bed.Read("notes.txt"), "one\ntwo\n")
	lacks(t, tab.Text("button"), "Always")
	tab.Click("button", "Approve")
	tab.Sees(".state", "Completed")
	equal(t, bed.Read("notes.txt"), "one\ndeux\n")

	task := finish("Try something", "add a file")
	tab.Click("button", "Discard")
	tab.Click("button", "Approve")
	tab.Sees(".state", "Completed")
	tab.Click(".row", "Try something")
	tab.Sees("[aria-label=Changes]", "Discarded")
	equal(t, client.Status(task).Get("changes.state").Str+bed.Read("more.txt"), "discarded")
}

func TestPageShowsAllThatOthersWroteAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b class=planted>`
	mark := func(field string) string { return markup + field }
	bed := newBed(t)
	index := filepath.Join(bed.UserHome, "index.json")
	bed.Write(index, fmt.Sprintf(`{"items": [{"name": "thing", "kind": "executor", "version": "1", "description": %q, "supported_types": [%q], "archive": "a.tar.gz", "sha256": "%064d"}]}`, mark("offer"), mark("type"), 0))
	bed.Config(pageCamera(t, mark("observation")) + fmt.Sprintf("marketplace: {indexes: {shelf: %q}}", index))
	pageAgent(bed, "player", fmt.Sprintf(`[{write: %q, content: %q}, {ask: %q}, {say: %q}]`, mark("file"), mark("line"), mark("command"), mark("message")))
	bed.Block("loud", fmt.Sprintf("description: %s\nversion: %q\nmetadata: {author: %s, tags: [%s], dependencies: [%s], inputs: [{name: text, type: string, description: %s, default: %s}, {name: pick, enum: [%s]}]}",
		mark("description"), mark("version"), mark("author"), mark("tag"), mark("dependency"), mark("about"), mark("default"), mark("choice")),
		fmt.Sprintf(`echo '%s' >&2; echo '{"%s": "%s"}'`, mark("log"), mark("key"), mark("result")))
	bed.GlobalBlock("fail", "confirm: false", fmt.Sprintf("echo '%s' >&2; exit 1", mark("error")))
	bed.Write(".errandry/actionblocks/"+mark("folder")+"/actionblock.yaml", "name: [")
	client, tab := bed.Connect(testbed.Choose("approve")), browser.SignIn(bed)
	shows := func(view, selector string, fields ...string) {
		t.Helper()
		tab.Go(view)
		for _, field := range fields {
			tab.Sees(selector, mark(field))
		}
		equal(t, browser.Call[int](tab, `() => document.querySelectorAll(".planted, img[src=x]").length`), 0)
	}

	block := client.Action("loud", args{"text": mark("input")})
	coding := client.Settle(pageCode(client, "player", mark("instruction")))
	monitor := client.Confirm(client.Call("dispatch", args{"controller": "vision", "instruction": mark("condition"), "wait_seconds": 0}), true)
	shows("approvals", ".question", "input", "command")
	client.Confirm(block, true)
	client.Confirm(coding, true)
	shows("tasks/"+block.ID(), ".detail", "input", "log", "key", "result")
	shows("tasks/"+coding.ID(), ".detail", "instruction", "file", "line", "command", "message")
	shows("tasks/"+client.Action("fail", nil).ID(), ".detail", "error")
	shows("tasks/"+monitor.ID(), "figure", "observation")
	tab.Until(`() => document.querySelector("figure img").naturalWidth > 0`)
	shows("tasks", ".row", "instruction", "condition")
	shows("blocks/block:loud", ".detail", "description", "version", "author", "tag", "dependency", "about", "default", "choice")
	shows("marketplace", ".market", "offer", "type")
	shows("problems", ".problem", "folder")
}
