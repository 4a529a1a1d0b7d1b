package e2e

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errandry/internal/testbed"
)

// runApproved runs an action that must ask first, to its end.
func runApproved(t *testing.T, client *testbed.Client, action string, input any) testbed.Reply {
	t.Helper()
	task := client.Action(action, input)
	equal(t, task.State(), "awaiting_approval")
	return client.Expect(client.Confirm(task, true), "completed")
}

func TestMarketplaceExecutorsRunTheirStarters(t *testing.T) {
	for _, language := range []string{"ruby", "perl", "go"} {
		t.Run(language, func(t *testing.T) {
			bed := newBed(t)
			bed.AddToPath(language)
			if cache, err := os.UserCacheDir(); err == nil { // or Go would build its standard library anew
				bed.Write(filepath.Join(bed.UserHome, ".config", "go", "env"), "GOCACHE="+filepath.Join(cache, "go-build"))
			}
			bed.Run("new", "capability", "greet", "--lang", language, "--global")
			bed.Run("new", "block", "hail", "--lang", language)
			client := bed.Connect(testbed.Choose("approve"))
			contains(t, client.Try("dispatch", args{"controller": "actions", "action": "greet"}).Raw, "marketplace")

			bed.Run("marketplace", "install", language)
			equal(t, bed.Run("marketplace", "search", language, "--json").Get("items.0.installed").Str, "1.0.0")
			for _, action := range []string{"greet", "hail"} {
				task := runApproved(t, client, action, args{"name": "Zoë"})
				equal(t, task.Get("result.greeting").Str, "Hello, Zoë!")
				contains(t, client.Output(task, "log"), "Running in "+bed.Workspace)
			}
			bed.Run("marketplace", "remove", language)
			equal(t, client.Try("dispatch", args{"controller": "actions", "action": "greet"}).Code(), "not_found")
		})
	}
}

func TestMarketplaceOverHTTPS(t *testing.T) {
	bed := newBed(t)
	site := httptest.NewTLSServer(http.FileServer(http.Dir(bed.Path("site"))))
	t.Cleanup(site.Close)
	bed.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	bed.Env["SSL_CERT_FILE"] = bed.Path("ca.pem")
	bed.Config("marketplace: {indexes: {team: '" + site.URL + "/index.json', plain: '" + strings.Replace(site.URL, "https", "http", 1) + "'}}")
	publish := func(version string) {
		bed.Write("src/stamp/actionblock.yaml", "name: stamp\nconfirm: false\nversion: "+version)
		bed.Write("src/stamp/run.sh", "#!/bin/sh\necho v"+version)
		bed.Write("src/stamp/.env", "KEY=1")
		bed.Run("marketplace", "pack", "src/stamp", "--out", "site")
	}
	publish("1.9")
	found := bed.Run("marketplace", "search", "stamp", "--json")
	equal(t, found.Get("items.#.index").Array()[0].Str, "team")
	contains(t, found.Get("problems.0.message").Str, "plain", "https://")

	dir := bed.Run("marketplace", "install", "stamp", "--json").Get("dir").Str
	equal(t, bed.Read(filepath.Join(dir, ".env")), "")
	client := bed.Connect(testbed.Choose("always"))
	contains(t, runApproved(t, client, "stamp", nil).Get("result").Str, "v1.9") // whatever its manifest claims
	equal(t, client.Action("stamp", nil).State(), "completed")

	publish("1.10")
	contains(t, bed.Run("marketplace", "search").Stdout, "1.9 (outdated)")
	contains(t, bed.Run("marketplace", "update").Stdout, "team/stamp to 1.10")
	contains(t, runApproved(t, client, "stamp", nil).Get("result").Str, "v1.10")
}
