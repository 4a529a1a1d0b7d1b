package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errandry/internal/testbed"
)

func TestBlocksCatalogSearchesAndPages(t *testing.T) {
	bed := newBed(t)
	for i := range 150 {
		bed.Block(fmt.Sprintf("many-%03d", i), "description: "+strings.Repeat("word ", 100), "true")
	}
	bed.Block("resize", "description: \"Shrinks \\e[31mimages\"\nversion: 1.10\ntags: [photo]\ninputs: {width: integer}", "true")
	bed.Write(".errandry/actionblocks/broken/actionblock.yaml", "name: broken\ndescription: a: b\n")
	client := bed.Connect(nil)

	seen := map[string]bool{}
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		page := client.Call("catalog", args{"query": "MANY", "cursor": cursor})
		if len(page.Raw) > 16<<10 {
			t.Fatalf("a page takes %d bytes", len(page.Raw))
		}
		equal(t, page.Get("total").Int(), 150)
		for _, name := range page.Get("entries.#.name").Array() {
			seen[name.Str] = true
		}
		cursor = page.Get("cursor").Str
	}
	equal(t, len(seen), 150)

	found := client.Call("catalog", args{"query": "photo shrinks"})
	equal(t, found.Get("entries").Raw, `[{"name":"resize","kind":"block","source":"project","description":"Shrinks images"}]`)
	equal(t, found.Get("problems.0.line").Int(), 2)
	contains(t, found.Get("problems.0").Raw, "broken/actionblock.yaml", "put quotes")
	named := client.Call("catalog", args{"name": "resize"}).Get("entries.0")
	equal(t, named.Get("version").Str+" "+named.Get("input_schema.properties.width.type").Str, "1.10 integer")
	equal(t, client.Try("catalog", args{"name": "nothing"}).Code(), "not_found")
	equal(t, client.Try("catalog", args{"cursor": "x"}).Code(), "invalid_input")

	checked := bed.Try("validate")
	equal(t, checked.Code, 1)
	contains(t, checked.Stdout, ".errandry/actionblocks/broken/actionblock.yaml:2: mapping values", "hint: put quotes", "Parsed: 151. Problems: 1.")
	bed.Run("validate", ".errandry/actionblocks/resize")
}

func TestBlocksExecutorsFollowPrecedenceAndPins(t *testing.T) {
	bed := newBed(t)
	executor := func(source, name string) {
		bed.Write(filepath.Join(source, "capabilities/executors", name, "executor.yaml"), "version: 1.0\nsupportedTypes: [Skill]\ncommand: [echo, "+name+"]")
	}
	capability := func(name, manifest string) {
		bed.Write(filepath.Join(bed.Home, "capabilities", name, "run.sh"), "echo built-in")
		bed.Write(filepath.Join(bed.Home, "capabilities", name, "capability.yml"), "confirm: false\n"+manifest)
	}
	capability("skill/free", "")
	capability("pinned", "executor: script")
	capability("lost", "executor: scrip")
	capability("power/wrong", "executor: global-a")
	capability("power/twin", "")
	bed.GlobalBlock("twin", "confirm: false", "echo block")
	client := bed.Connect(testbed.Choose("approve"))
	ranOn := func(name string) string {
		bed.Run("refresh")
		return strings.TrimSpace(blocksResult(t, client, name, nil).Get("result").Str)
	}
	equal(t, ranOn("free"), "built-in")
	executor(bed.Home, "global-b")
	executor(bed.Home, "global-a")
	equal(t, ranOn("free"), "global-a")
	executor(bed.Path(".codebolt"), "project")
	equal(t, ranOn("free"), "project")
	equal(t, client.Action("free", nil).State(), "awaiting_approval")
	equal(t, ranOn("pinned")+" "+ranOn("block:twin")+" "+ranOn("power:twin"), "built-in block built-in")
	for name, says := range map[string]string{"lost": `did you mean "script"`, "wrong": `does not support the type "power"`, "twin": "block:twin, power:twin"} {
		contains(t, client.Try("dispatch", args{"controller": "actions", "action": name}).Get("error.message").Str, says)
	}

	executor(bed.Path(".errandry"), "global-b")
	bed.Run("refresh")
	listed := strings.Join(strings.Fields(bed.Run("list", "executors").Stdout), " ")
	contains(t, listed, "global-a 1.0 global skill", "script 1.0.0 builtin skill, power, talent", "executor:global-b 1.0 global project, "+bed.Path(".errandry"))
}

func TestBlocksReloadWhileTasksRun(t *testing.T) {
	bed := newBed(t)
	bed.Config("direct: {client: [fresh]}")
	bed.GlobalBlock("slow", "confirm: false\noutputs: {old: boolean}", `touch started; until [ -e go ]; do sleep 0.02; done; echo '{"old":true}'`)
	client := bed.Connect(nil)
	lacks(t, strings.Join(client.Tools(), " "), "fresh")
	task := client.Call("dispatch", args{"controller": "actions", "action": "slow", "wait_seconds": 0})
	testbed.Eventually(t, "it has started", func() bool { _, err := os.Stat(bed.Path("started")); return err == nil })

	bed.GlobalBlock("slow", "outputs: {old: string}", "exit 1")
	bed.GlobalBlock("fresh", "readonly: true", `echo '{"direct":true}'`)
	client.Notified("notifications/tools/list_changed")
	testbed.Eventually(t, "the block is a tool", func() bool { return slices.Contains(client.Tools(), "fresh") })
	equal(t, client.Call("fresh", args{}).Get("result").Raw, `{"direct":true}`)
	bed.Write("go", "")
	equal(t, client.Expect(task, "completed").Get("result").Raw, `{"old":true}`)
}

func TestBlocksSurviveACheckout(t *testing.T) {
	bed := newBed(t)
	blocksShell(t, bed, "git init -qb empty; git commit -q --allow-empty -m None; git checkout -qb full")
	for i := range 200 {
		bed.Block(fmt.Sprint("branch-", i), "", "true")
	}
	blocksShell(t, bed, "git add .; git commit -qm Many; git checkout -q empty")
	client := bed.Connect(nil)
	for _, step := range []struct {
		branch string
		total  int64
	}{{"empty", 0}, {"full", 200}, {"empty", 0}, {"full", 200}} {
		blocksShell(t, bed, "git checkout -q "+step.branch)
		testbed.Eventually(t, "the catalog follows "+step.branch, func() bool {
			page := client.Call("catalog", args{"query": "branch-"})
			return page.Get("total").Int() == step.total && page.Get("problems").Raw == "[]"
		})
	}
}

func TestBlocksAreReadAgainWhereNoChangeIsReported(t *testing.T) {
	bed := newBed(t)
	if bed.Exec(bed.Program("unshare", "--map-root-user", "true")).Code != 0 {
		t.Skip("it needs a user namespace, in which to turn inotify off")
	}
	bed.Block("deploy", "description: old", "")
	blind := bed.Program("unshare", "--map-root-user", "sh", "-ec", `echo 0 >/proc/sys/user/max_inotify_instances; exec "$0" mcp`, bed.Binary)
	client := testbed.Dial(t, blind, nil)
	contains(t, client.Call("catalog", args{}).Raw, `"old"`, "cannot be watched")
	bed.Block("deploy", "description: new", "")
	testbed.Eventually(t, "the edit is live", func() bool {
		return client.Call("catalog", args{"name": "deploy"}).Get("entries.0.description").Str == "new"
	})
}

func TestBlocksRegisteredAtRuntimeGoWithTheDaemon(t *testing.T) {
	bed := newBed(t)
	bed.Write("elsewhere/actionblock.yaml", "name: guest\ncommand: [echo, hello]\nconfirm: false")
	equal(t, bed.Try("register", ".").Code, 2)
	bed.Run("register", "elsewhere")
	client := bed.Connect(testbed.Choose("approve"))
	equal(t, client.Call("catalog", args{"name": "guest"}).Get("entries.0.source").Str, "runtime")
	task := client.Action("guest", nil)
	equal(t, task.State(), "awaiting_approval")
	equal(t, client.Settle(client.Confirm(task, true)).Get("result").Str, "hello\n")
	bed.Run("unregister", "guest")
	equal(t, client.Try("catalog", args{"name": "guest"}).Code(), "not_found")
	bed.Run("register", "elsewhere")
	client.Close()
	bed.Stop()
	lacks(t, bed.Run("list").Stdout, "guest")
}
