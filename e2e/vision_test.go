package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/studio"
	"errandry/internal/testbed"
)

const visionPassword = "hunter2-door"

// visionBed is a machine with one camera, door, and a model that sees parcels.
type visionBed struct {
	*testbed.Bed
	camera *studio.Camera
	model  *studio.Model
	client *testbed.Client
}

// newVisionBed takes more keys for the vision section, and more lines for config.yaml.
func newVisionBed(t *testing.T, limits, more string) *visionBed {
	t.Helper()
	v := &visionBed{
		Bed:    newBed(t),
		camera: studio.NewCamera(studio.Showing(), studio.Login{Username: "admin", Password: visionPassword, Digest: true}),
		model:  studio.NewModel(studio.ShowsParcel),
	}
	t.Cleanup(v.camera.Close)
	t.Cleanup(v.model.Close)
	v.Env["DOOR_PASSWORD"] = visionPassword
	v.configure(v.camera.Stream, limits, more)
	return v
}

func (v *visionBed) configure(source, limits, more string) {
	v.Config(fmt.Sprintf("cameras:\n  door: {source: %q, username: admin, password: '${DOOR_PASSWORD}', snapshot: true}\nvision: {base_url: %q, model: scripted, %s}\n%s",
		source, v.model.URL, limits, more))
}

func (v *visionBed) connect() *testbed.Client {
	if v.client == nil {
		v.client = v.Connect(testbed.Choose("approve"))
	}
	return v.client
}

func (v *visionBed) dispatch(input args) testbed.Reply {
	return v.connect().Try("dispatch", args{"controller": "vision", "instruction": "a parcel is there", "input": input, "wait_seconds": 0})
}

func (v *visionBed) watch(input args) testbed.Reply {
	return v.connect().Confirm(v.dispatch(input), true)
}

// events reads a task's events of one kind, from the start.
func (v *visionBed) events(task testbed.Reply, kind string) []gjson.Result {
	all := v.client.Call("status", args{"task_id": task.ID(), "cursor": "0"})
	return all.Get(`events.#(kind=="` + kind + `")#`).Array()
}

// await returns the nth event of a kind.
func (v *visionBed) await(task testbed.Reply, kind string, n int) (event gjson.Result) {
	v.T.Helper()
	testbed.Eventually(v.T, fmt.Sprintf("there are %d events of kind %s", n, kind), func() bool { return len(v.events(task, kind)) >= n })
	return v.events(task, kind)[n-1]
}

func (v *visionBed) awaitProgress(task testbed.Reply, text string) {
	v.T.Helper()
	testbed.Eventually(v.T, "the progress is "+text, func() bool { return strings.Contains(v.client.Status(task).Get("progress").Str, text) })
}

// awaitFrames lets the monitor see half a second of whatever is there.
func (v *visionBed) awaitFrames() {
	served := v.camera.Served.Load()
	testbed.Eventually(v.T, "more frames are sent", func() bool { return v.camera.Served.Load() > served+5 })
}

func visionImage(t *testing.T, reply testbed.Reply) image.Image {
	t.Helper()
	data, _ := base64.StdEncoding.DecodeString(reply.Whole.Get(`content.#(type=="image").data`).Str)
	picture, err := jpeg.Decode(bytes.NewReader(data))
	testbed.Must(t, err)
	return picture
}

func TestVisionAlertsOnceAndRearms(t *testing.T) {
	v := newVisionBed(t, "", "")
	asked := v.dispatch(nil)
	equal(t, asked.State(), "awaiting_approval")
	contains(t, asked.Get("approval.summary").Str, `"door"`, strings.TrimSuffix(v.model.URL, "/v1"))
	contains(t, asked.Get("alerts_to").Str, "events", "desktop")
	contains(t, asked.Get("watching_ends").Str, "1h")
	equal(t, v.camera.Served.Load(), 0)

	task := v.client.Confirm(asked, true)
	v.awaitProgress(task, "model calls: 1")
	v.camera.Show(studio.Showing(studio.Parcel))
	alert := v.await(task, "alert", 1)
	equal(t, alert.Get("observation").Str, "It is there.")
	equal(t, alert.Get("urgent").Bool(), false)
	frame := v.client.Call("output", args{"task_id": task.ID(), "stream": alert.Get("frame").Str})
	equal(t, studio.ShowsParcel(visionImage(t, frame)), true)

	v.awaitProgress(task, "the condition holds")
	v.camera.Show(studio.Showing())
	v.awaitProgress(task, "watching (alerts: 1")
	v.camera.Show(studio.Showing(studio.Parcel))
	v.await(task, "alert", 2)

	stopped := v.client.Call("cancel", args{"controller": "vision"})
	equal(t, stopped.State(), "cancelled")
	equal(t, stopped.Get("result.alerts").Int(), 2)
	equal(t, stopped.Get("result.model_calls").Int(), 2)
	equal(t, v.model.Calls.Load(), 2)
	testbed.Eventually(t, "the stream is closed", func() bool { return v.camera.Viewers.Load() == 0 })
}

func TestVisionChannelsAreHidden(t *testing.T) {
	v := newVisionBed(t, "", "controllers: {coding: false, actions: false}")
	client := v.connect()
	for _, tool := range []string{"dispatch", "cancel", "confirm", "snapshot"} {
		equal(t, slices.Contains(client.Tools(), tool), true)
	}
	lacks(t, client.Request("tools/list", args{}).Raw+client.Call("catalog", args{}).Raw+v.dispatch(args{"urgent": true}).Raw, "guard", `"watch"`)
	refusal := func(controller string) string {
		reply := client.Try("dispatch", args{"controller": controller, "instruction": "x"})
		equal(t, reply.Code(), "not_found")
		return strings.ReplaceAll(reply.Raw, controller, "NAME")
	}
	equal(t, refusal("watch"), refusal("nothing"))
	equal(t, refusal("guard"), refusal("nothing"))

	equal(t, v.dispatch(args{"camera": v.camera.Snapshot}).Code(), "not_found")
	equal(t, client.Try("snapshot", args{"camera": v.camera.Snapshot}).Code(), "not_found")
	for _, input := range []args{{"source": v.camera.Snapshot}, {"duration_seconds": 86401}, {"urgent": "yes"}} {
		equal(t, v.dispatch(input).Code(), "invalid_input")
	}
	equal(t, v.camera.Served.Load(), 0)
	equal(t, visionImage(t, client.Call("snapshot", args{})).Bounds().Dx(), 320)
	testbed.Eventually(t, "the stream is closed", func() bool { return v.camera.Viewers.Load() == 0 })
}

func TestVisionGuardEndsOtherWaits(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.GlobalBlock("nap", "confirm: false", "sleep 600")
	nap := v.connect().Call("dispatch", args{"controller": "actions", "action": "nap", "wait_seconds": 0})
	calm, urgent := v.watch(nil), v.watch(args{"urgent": true, "once": true})
	v.awaitProgress(calm, "model calls: 1")
	v.awaitProgress(urgent, "model calls: 1")
	equal(t, v.camera.Viewers.Load(), 1)

	v.camera.Show(studio.Showing(studio.Parcel))
	woken := v.client.Call("status", args{"task_id": nap.ID(), "wait_seconds": 45})
	equal(t, woken.Get(`events.#(kind=="alert")#.task_id`).Raw, `["`+urgent.ID()+`"]`)
	equal(t, v.client.Expect(urgent, "completed").Get("result.ended").Str, "alerted")
	v.await(calm, "alert", 1)
}

func TestVisionResumesWithoutAlertingTwice(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.camera.Show(studio.Showing(studio.Parcel))
	task := v.watch(nil)
	v.await(task, "alert", 1)
	ends := v.client.Status(task).Get("watching_ends").Str

	testbed.Kill(v.DaemonPID())
	v.awaitProgress(task, "the condition holds (alerts: 1, model calls: 2)")
	v.camera.Show(studio.Showing())
	v.awaitProgress(task, "watching (alerts: 1, model calls: 3)")
	equal(t, len(v.events(task, "alert")), 1)
	equal(t, len(v.events(task, "resumed")), 1)
	equal(t, v.client.Status(task).Get("watching_ends").Str, ends)
	v.camera.Show(studio.Showing(studio.Parcel))
	equal(t, v.await(task, "alert", 2).Get("frame").Str, "frame-2")
}

func TestVisionTrustLapsesWhenFramesGoElsewhere(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.client = v.Connect(testbed.Choose("always"))
	v.watch(nil)
	lacks(t, v.dispatch(nil).State(), "awaiting_approval")
	v.model = studio.NewModel(studio.ShowsParcel)
	t.Cleanup(v.model.Close)
	v.configure(v.camera.Stream, "", "")
	testbed.Eventually(t, "a monitor asks again", func() bool {
		task := v.dispatch(nil)
		defer v.client.Call("cancel", args{"task_id": task.ID()})
		return task.State() == "awaiting_approval"
	})
	equal(t, v.model.Calls.Load(), 0)
}

func TestVisionWrongPasswordStaysSecret(t *testing.T) {
	v := newVisionBed(t, "", "")
	const wrong = "not-the-password"
	v.Config(fmt.Sprintf("cameras:\n  door: {source: %q, snapshot: true}\nvision: {base_url: %q, model: m}",
		strings.Replace(v.camera.Snapshot, "//", "//admin:"+wrong+"@", 1)+"?token="+wrong, v.model.URL))
	task := v.connect().Expect(v.watch(nil), "failed")
	contains(t, task.Raw, "refused the login")
	v.await(task, "blind", 1)
	seen := task.Raw + v.client.Try("snapshot", args{}).Whole.Raw + v.Run("camera", "list").Stdout
	v.client.Close()
	v.Stop()
	testbed.Must(t, filepath.WalkDir(v.Home, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "config.yaml" {
			seen += v.Read(path)
		}
		return err
	}))
	lacks(t, seen, wrong)
}

func TestVisionCameraAdd(t *testing.T) {
	v := newVisionBed(t, "", "")
	const mine = "# Mine.\r\napprovals: {by: local}   # always\r\n\r\n"
	path := filepath.Join(v.Home, "config.yaml")
	v.Config(mine)
	v.Env["OLLAMA_HOST"] = strings.TrimSuffix(v.model.URL, "/v1")
	add := []string{"camera", "add", "door", v.camera.Snapshot, "--username", "admin", "--password", "${DOOR_PASSWORD}"}

	contains(t, v.Try(add...).Stderr, "--yes")
	contains(t, v.Try(append(add[:6:6], "--yes")...).Stderr, "refused the login")
	equal(t, v.Read(path), mine)
	equal(t, v.model.Calls.Load(), 0)

	contains(t, v.Terminal("y\n", add...).Stdout, "320×180", "scripted-vision says false")
	equal(t, strings.HasPrefix(v.Read(path), mine), true)
	lacks(t, v.Read(path), visionPassword)
	contains(t, v.Try(add...).Stderr, "already sets door")
	add[2] = "yard"
	contains(t, v.Try(append(add, "--api-key", "sk-other")...).Stderr, "share one model")
	equal(t, v.dispatch(nil).State(), "awaiting_approval")
	contains(t, v.Try("doctor").Stdout, "sends frames of 320×180", "gives verdicts")
}

func TestVisionCameraAddSaysWhatIsWrong(t *testing.T) {
	bed := newBed(t)
	login := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Log in</html>") })
	page, selfSigned := httptest.NewServer(login), httptest.NewUnstartedServer(login)
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	t.Cleanup(page.Close)
	t.Cleanup(selfSigned.Close)
	for source, want := range map[string]string{
		page.URL:       "not the page that shows it",
		selfSigned.URL: "a certificate that this machine trusts",
		// The password is the whole of what comes before the last @.
		strings.Replace(page.URL, "//", "//admin:p@", 1) + "/word@camera.example": "special characters",
	} {
		contains(t, bed.Try("camera", "add", "door", source).Stderr, want)
	}
	if runtime.GOOS == "linux" {
		contains(t, bed.Try("camera", "add", "desk", "screen").Stderr, "DISPLAY is not set")
	}
	equal(t, bed.Read(bed.Home+"/config.yaml"), "")
}

func TestVisionKeyNeverTravelsInTheClear(t *testing.T) {
	v := newVisionBed(t, "", "")
	v.Config("cameras: {door: {source: screen}}\nvision: {base_url: 'http://models.example/v1', model: m, api_key: sk-1234}")
	contains(t, v.dispatch(nil).Raw, "invalid_config", "unencrypted")
}
