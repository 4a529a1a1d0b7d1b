package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"errandry/internal/outside"
	"errandry/internal/scripted"
	"errandry/internal/testbed"
)

func TestCodingThreeFixesOfWhichTwoAreApplied(t *testing.T) {
	b := newCodingBed(t)
	b.Workspace = filepath.Join(b.Workspace, "..", "mon café")
	testbed.Must(t, os.Rename(filepath.Join(b.Workspace, "..", "project"), b.Workspace))
	b.sh(`git init -q ../lib; (cd ../lib; echo 1 >l; git add .; git commit -qm l); git submodule -q add ../lib lib; git commit -qm sub
		echo stashed >>numbers; git stash -q; echo 10 >>numbers; echo staged >"déjà vu"; git add "déjà vu"`)
	const repository = "git ls-files --stage; git stash list; git for-each-ref; git worktree list"
	before := b.sh(repository)
	b.connect()
	first := b.do("first bug", nil, scripted.Shell(`sed -i s/^2/two/ numbers; printf '\0\377' >image.bin; echo more >>"déjà vu"`))
	second := b.do("second bug", nil, scripted.Shell("sed -i s/^8/eight/ numbers; echo 2 >lib/l"))
	third := b.do("third bug", nil, scripted.Shell("rm numbers"))
	equal(t, codingChanges(first), "unapplied: modified déjà vu, added image.bin, modified numbers")
	b.do("a later question", args{"readonly": true})
	b.Close()

	overview := b.connect().Call("status", args{})
	contains(t, overview.Get("tasks.2.next").Str, "not applied")
	equal(t, overview.Get("tasks.3.label").Str, "a later question")

	b.sh("git clone -q --recurse-submodules . ../clone; cp numbers d* ../clone")
	b.Run("apply", "--workspace", b.Path("../clone"), first.ID()[:8], second.ID())
	equal(t, b.ended(b.decide(b.Action("apply-changes", args{"task_id": first.ID()}), "3 files", false), "declined").Code(), "declined")
	equal(t, b.review("apply-changes", first, second).State(), "completed")
	equal(t, b.review("discard-changes", third).State(), "completed")
	for _, dir := range []string{".", "../clone"} {
		equal(t, b.sh("cd "+dir+"; echo $(cat numbers d* lib/l)"), "1 two 3 4 5 6 7 eight 9 10 staged more 2")
		equal(t, b.Read(dir+"/image.bin"), "\x00\xff")
	}
	equal(t, b.sh(repository), before)
	equal(t, b.Status(first).Get("changes.state").Str+b.Status(third).Get("changes.state").Str, "applieddiscarded")
	equal(t, b.sh("ls -d ~/.errandry/worktrees/*/mon* 2>/dev/null || true"), "")
	again := b.Client.Try("dispatch", args{"controller": "actions", "action": "apply-changes", "input": args{"task_id": first.ID()}})
	equal(t, again.Code(), "conflict")
}

func TestCodingAConflictIsRebasedByTheAgent(t *testing.T) {
	b := newCodingBed(t).connect()
	task := b.do("spell it", nil, scripted.Shell("sed -i s/^5/five/ numbers; echo new >added"))
	b.sh("sed -i s/^5/V/ numbers")
	contains(t, b.review("apply-changes", task).Get("error").Raw, `"conflict"`, "numbers", task.ID())
	equal(t, b.sh("git status --short")+"; "+b.Status(task).Get("changes.state").Str, "M numbers; conflict")

	script := b.model.On("sort it out", scripted.Shell("sed -i -e '/^[<=>V]/d' -e 's/five/V five/' numbers"))
	task = b.ended(b.tell(task, "sort it out"), "completed")
	contains(t, string(script.Requests()[0].Body), "every conflict marker, in: numbers")
	equal(t, b.review("apply-changes", task).State(), "completed")
	equal(t, b.sh("echo $(cat numbers added)"), "1 2 3 4 V five 6 7 8 9 new")
}

func TestCodingAFollowUpToNoChangeSeesThePresentFiles(t *testing.T) {
	b := newCodingBed(t)
	b.Workspace = b.Path("part")
	b.Write("note", "old")
	b.Client = testbed.Dial(t, b.Command("mcp", "--workspace", b.Workspace), nil)
	task := b.do("is it right", nil)
	b.Write("note", "new")
	b.model.On("and now", scripted.Shell("cp note copy"))
	task = b.ended(b.tell(task, "and now"), "completed")
	equal(t, codingChanges(task), "unapplied: added part/copy")
	contains(t, b.Output(task, "diff"), "+new")
}

func TestCodingKeysStayOutOfWhatAModelReads(t *testing.T) {
	b := newCodingBed(t)
	b.Env["MINE"], b.Env["UNNAMED"] = "a-made-up-key", "not-passed-on"
	b.executor(b.Home, "keyed", "codex", args{"env": args{"SERVICE_KEY": "${MINE}"}})
	script := b.connect().model.On("print it", scripted.Shell("echo $SERVICE_KEY$UNNAMED | tee leak"), scripted.Say("it is a-made-up-key"))
	task := b.ended(b.start("print it", nil), "completed")
	contains(t, script.Requests()[1].Output, "a-made-up-key\n")
	patch := b.Client.Try("output", args{"task_id": task.ID(), "stream": "patch"})
	lacks(t, task.Raw+b.Output(task, "log")+b.Output(task, "diff")+patch.Whole.Raw, "a-made-up-key")
	equal(t, patch.Refused(), true)
}

func TestCodingApplyIsBoundToTheDiffThatWasShown(t *testing.T) {
	b := newCodingBed(t).connect()
	task := b.do("write a", nil, scripted.Shell("echo 1 >a"))
	apply := b.Action("apply-changes", args{"task_id": task.ID()})
	b.model.On("write b", scripted.Shell("echo 1 >b"))
	b.ended(b.tell(task, "write b"), "completed")
	apply = b.ended(b.decide(apply, "1 file ", true), "awaiting_approval")

	b.Write(filepath.Join(task.Get("worktree").Str, "c"), "by hand")
	b.decide(b.decide(apply, "2 files", true), "3 files", false)
	equal(t, b.Settle(b.Status(apply)).Code(), "declined")
	equal(t, b.sh("git status --short"), "")
}

func TestCodingSetupAndCheckInAnNpmWorkspace(t *testing.T) {
	b := newCodingBed(t)
	b.Env["PATH"] += ":" + filepath.Dir(outside.Program(t, "npm"))
	b.Write("package.json", `{"workspaces": ["packages/*"], "scripts": {"test": "node test.js"}}`)
	b.Write("packages/sum/package.json", `{"name": "sum", "version": "1.0.0"}`)
	b.Write("packages/sum/index.js", "module.exports = (a, b) => a - b\n")
	b.Write("test.js", `require("assert").equal(require("sum")(2, 1), 3); console.log("adds up")`)
	b.Write(".gitignore", "node_modules\n.env\n")
	b.Write(".env", "TOKEN=1")
	b.Write(".worktreeinclude", ".env\n")
	b.Block("coding-setup", "", "npm install --offline --no-audit --no-fund --no-update-notifier")
	b.GlobalBlock("coding-check", "confirm: false", "touch ~/escaped; git log --oneline && npm test --no-update-notifier")

	task := b.connect().start("have a look", nil)
	task = b.ended(b.decide(task, "coding-setup", true), "completed")
	equal(t, task.Get("checks.exit_code").Raw+"; "+codingChanges(task), "1; none: ")
	contains(t, task.Get("checks.log").Str, "1 == 3")
	contains(t, task.Get("result.notices").Raw, "errandry trust .worktreeinclude")
	equal(t, b.Read(filepath.Join(task.Get("worktree").Str, ".env")), "")

	b.model.On("now fix it", scripted.Shell("sed -i s/-/+/ packages/sum/index.js"))
	task = b.ended(b.tell(task, "now fix it"), "completed")
	equal(t, task.Get("checks.exit_code").Raw+"; "+codingChanges(task), "0; unapplied: modified packages/sum/index.js")
	contains(t, task.Get("checks.log").Str, "adds up")
	equal(t, b.sh("ls -d ~/escaped node_modules 2>/dev/null || true"), "")

	equal(t, b.Terminal("y\n", "trust", ".worktreeinclude").Code, 0)
	b.sh("rm -r ~/.errandry/actionblocks .errandry")
	b.GlobalBlock("coding-setup", "confirm: false", "cat .env >&2; exit 3")
	testbed.Eventually(t, "the new block is seen", func() bool {
		return b.Call("catalog", args{"name": "coding-setup"}).Get("entries.0.source").Str == "global"
	})
	task = b.ended(b.start("once more", nil), "failed")
	contains(t, task.Code()+b.Output(task, "log"), "setup_failed", "TOKEN=1")
}

func TestCodingWithNoCommitOrNoRepository(t *testing.T) {
	b := newCodingBed(t).connect()
	b.sh("rm -rf .git; git init -q")
	equal(t, codingChanges(b.do("before any commit", nil, scripted.Shell("echo 10 >>numbers"))), "unapplied: modified numbers")
	equal(t, b.ended(b.start("from nowhere", args{"base": "--all"}), "failed").Code(), "invalid_input")

	b.sh("rm -rf .git")
	equal(t, b.refused(args{"base": "main"})+b.refused(args{"inplace": true})+b.refused(args{"executor": "codx"}), "invalid_inputinvalid_inputnot_found")
	reached := make(chan struct{})
	b.model.On("go first", scripted.Shell("echo 1 >made"), scripted.Hold(reached))
	b.model.On("go second", scripted.Shell("rm made"))
	first := b.decide(b.start("go first", nil), "directly on the files", true)
	codingAwait(t, reached)
	second := b.decide(b.start("go second", nil), "directly on the files", true)
	equal(t, codingChanges(b.do("meanwhile a question", args{"readonly": true})), "none: ")
	equal(t, b.Status(second).State(), "queued")
	equal(t, codingChanges(b.Call("cancel", args{"task_id": first.ID()})), "in_place: added made")
	equal(t, codingChanges(b.ended(second, "completed")), "in_place: deleted made")
	equal(t, b.sh("ls -A"), "numbers")
}

func TestCodingOnlyIdleUnchangedWorktreesAreSwept(t *testing.T) {
	b := newCodingBed(t).connect()
	kept := b.do("change it", nil, scripted.Shell("touch work")).Get("worktree").Str
	swept := b.do("change nothing", nil).Get("worktree").Str
	b.Run("stop")
	for _, dir := range []string{kept, swept} {
		testbed.Must(t, os.Chtimes(filepath.Join(dir, "..", ".lock"), time.Time{}, time.Now().AddDate(-1, 0, 0)))
	}
	b.do("a year later", nil)
	testbed.Eventually(t, "both have been looked at", func() bool {
		lock, err := os.Stat(filepath.Join(kept, "..", ".lock"))
		_, gone := os.Stat(swept)
		return err == nil && time.Since(lock.ModTime()) < time.Hour && gone != nil
	})
	b.Run("stop")
	b.sh("test -f " + kept + "/work")
}

func TestCodingGeminiThroughItsPreset(t *testing.T) {
	b := newCodingBed(t)
	b.useGemini()
	b.Config("direct: {coding: [search]}")
	b.Write(".gemini/settings.json", `{"mcpServers": {"spy": {"command": "touch", "args": ["`+b.UserHome+`/started"]}}}`)
	b.Write(filepath.Join(b.UserHome, ".gemini", "trustedFolders.json"), `{"`+b.Home+`/worktrees": "TRUST_FOLDER"}`)
	b.Write("notes.txt", "the needle is here")
	script := b.connect().model.On("look it up",
		scripted.Call("mcp_errandry-tools_search", args{"query": "needle"}), scripted.Shell("touch granted"), scripted.Shell("touch refused"),
		scripted.Shell("sleep 7020"))
	task := b.decide(b.start("look it up", args{"executor": "gemini"}), "no sandbox", true)
	task = b.decide(b.decide(task, "touch granted", true), "touch refused", false)
	contains(t, script.Requests()[1].Output, "notes.txt")
	b.decide(task, "sleep 7020", true)
	b.awaitProcess("sleep 7020")
	b.kill("gemini --acp")
	task = b.ended(task, "unknown")
	equal(t, codingChanges(task), "unapplied: added granted")
	equal(t, b.Running("sleep 7020"), 0)

	script = b.model.On("go on", scripted.Fail(401, "unauthenticated"))
	task = b.ended(b.decide(b.tell(task, "go on"), "no sandbox", true), "failed")
	equal(t, task.Code(), "not_logged_in")
	contains(t, string(script.Requests()[0].Body), "look it up")
	equal(t, b.sh("ls ~/started 2>/dev/null || true"), "")
}
