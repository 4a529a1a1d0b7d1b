package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"errandry/internal/studio"
	"errandry/internal/testbed"
)

const (
	storeFile    = "/state/errandry.db"
	releaseBlock = "echo releasing >&2; echo '{\"released\": true}'"
)

// Each testdata/format-N.db was written by the version that brought format N.
// Every later version must find all of it there. None is ever rewritten.
func TestEveryStoredFormatOpensWhole(t *testing.T) {
	t.Parallel()
	migrations, _ := filepath.Glob(filepath.Join(testbed.Root(), "internal", "store", "migrations", "*.sql"))
	equal(t, len(migrations) > 0, true)
	for i := range migrations {
		t.Run(fmt.Sprint("format ", i+1), func(t *testing.T) {
			bed := newBed(t)
			fixture := filepath.Join(testbed.Root(), "e2e", "testdata", fmt.Sprintf("format-%d.db", i+1))
			if *update && bed.Read(fixture) == "" {
				bed.Write(fixture, newFixture(t))
			}
			bed.Write(bed.Home+storeFile, bed.Read(fixture))
			checkFixture(t, bed)
		})
	}
}

func newFixture(t *testing.T) string {
	bed := testbed.New(t)
	camera, model := studio.NewCamera(studio.Showing(studio.Parcel), studio.Login{}), studio.NewModel(studio.ShowsParcel)
	defer camera.Close()
	defer model.Close()
	bed.Config(fmt.Sprintf("approvals: {expires: 36500d}\ncameras: {door: {source: %q}}\nvision: {base_url: %q, model: m}", camera.Snapshot, model.URL))
	bed.Write(bed.Home+"/capabilities/executors/played/executor.yaml",
		"{name: played, adapter: codex, roles: [coding], settings: {backend: deterministic, script: [{write: new.txt, content: text}]}}")
	bed.Block("release", "", releaseBlock)
	bed.Block("pending", "", "")
	bed.GlobalBlock("nap", "confirm: false", "sleep 600")
	bed.Exec(bed.Program("git", "init", "-q"))
	bed.Token("ada")

	client := bed.Connect(testbed.Choose("always"))
	client.Action("echo", args{"text": strings.Repeat("long é ", 2000)})
	client.Expect(client.Confirm(client.Action("release", nil), true), "completed")
	client.Expect(client.Call("dispatch", args{"controller": "coding", "instruction": "Add a file"}), "completed")
	client.Expect(client.Confirm(client.Call("dispatch", args{"controller": "vision", "instruction": "A parcel", "input": args{"once": true}}), true), "completed")
	client.Action("pending", nil)
	client.Expect(launch(client, "nap", nil), "running")
	client.Close()
	bed.Stop()
	return bed.Read(bed.Home + storeFile)
}

func checkFixture(t *testing.T, bed *testbed.Bed) {
	// The fixture's project was in another folder, which the name still stands for.
	contains(t, bed.Run("workspace", "list").Stdout, "project")
	tasks := bed.Run("tasks", "--all", "--json").Get("tasks")
	equal(t, tasks.Get("#.state|@ugly").Raw, `["unknown","awaiting_approval","completed","completed","completed","completed"]`)
	id := func(i int) string { return tasks.Array()[i].Get("task_id").Str }
	stream := func(i int, name string) string { return bed.Run("logs", id(i), "--stream", name).Stdout }
	detail := func(i int, path string) string { return bed.Run("tasks", id(i), "--json").Get(path).String() }

	equal(t, stream(5, "result"), `{"text":"`+strings.Repeat("long é ", 2000)+`"}`)
	equal(t, []string{stream(4, "log"), detail(4, "task.result.released"), detail(4, "approvals.0.channel")}, []string{"releasing\n", "true", "form"})
	equal(t, []string{detail(3, "task.changes.state"), detail(3, "instruction")}, []string{"unapplied", "Add a file"})
	contains(t, stream(3, "patch"), "+text")
	equal(t, detail(2, `timeline.#(kind=="alert").camera`), "door")
	contains(t, bed.Run("audit").Stdout, `"what":"always"`)
	contains(t, bed.Run("token", "list").Stdout, "ada")
	equal(t, bed.Run("deny", id(1), "--json").Get("state").Str, "declined")

	// Grants hold only while the same files give the same digest.
	bed.Block("release", "", releaseBlock)
	again := bed.Run("tasks", bed.Connect(nil).Action("release", nil).ID(), "--json")
	equal(t, again.Get("approvals.0.version").Str, detail(4, "approvals.0.version"))
}

func TestAStoreOfALaterFormatIsRefusedAndLeftAlone(t *testing.T) {
	bed := newBed(t)
	bed.Run("run", "echo")
	bed.Stop()
	db, err := sql.Open("sqlite", bed.Home+storeFile)
	testbed.Must(t, err)
	_, err = db.Exec(`INSERT INTO errandry_version VALUES (999)`)
	testbed.Must(t, errors.Join(err, db.Close()))
	before := bed.Read(bed.Home + storeFile)
	contains(t, bed.Try("tasks").Stderr, "upgrade Errandry")
	equal(t, bed.Read(bed.Home+storeFile) == before, true)
}
