package e2e

import (
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"errandry/internal/testbed"
	"errandry/internal/testbed/browser"
)

// pageServer returns the daemon's own page, and the code of a new link to it.
func pageServer(bed *testbed.Bed) (page *testbed.Server, code string) {
	origin, code, _ := strings.Cut(browser.Link(bed), "/#code=")
	return &testbed.Server{URL: origin}, code
}

func TestPageLetsInOnlyALinkFromATerminal(t *testing.T) {
	bed := newBed(t)
	contains(t, bed.Try("ui").Stderr, "needs a terminal")
	contains(t, bed.Try("ui", "--json").Get("error.code").Str, "forbidden")
	page, code := pageServer(bed)
	post := func(path, secret string, headers ...string) (int, string) {
		status, reply, err := page.Fetch("POST", path, secret, "{}", headers...)
		testbed.Must(t, err)
		return status, testbed.Outcome{Stdout: reply}.Get("token").Str
	}
	status := func(path, secret string, headers ...string) int {
		status, _ := post(path, secret, headers...)
		return status
	}
	equal(t, []int{status("/api/info", ""), status("/api/info", code), status("/sign-in", "wrong")}, []int{401, 401, 401})
	equal(t, status("/sign-in", code, "Origin", "http://127.0.0.1:1"), 403)

	_, token := post("/sign-in", code)
	equal(t, []int{status("/api/info", token), status("/sign-in", code), status("/sign-in", token)}, []int{200, 401, 401})
	equal(t, []int{status("/api/info", token, "Origin", "https://other.example"), status("/api/info", token, "Host", "other.example")}, []int{403, 403})
	equal(t, status("/api/page.link", token), 403)
	equal(t, []int{status("/sign-out", token), status("/api/info", token)}, []int{204, 401})
	lacks(t, bed.Read(filepath.Join(bed.Home, "daemon.log")), code, token)

	response, err := http.Get(page.URL)
	testbed.Must(t, err)
	defer response.Body.Close()
	contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'")
	equal(t, len(response.Cookies()), 0)
}

func TestPageRefusesATaskThatHasALink(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says who holds a TCP socket")
	}
	bed := newBed(t)
	page, code := pageServer(bed)
	bed.GlobalBlock("visit", "confirm: false", `node -e 'fetch("`+page.URL+`/sign-in", {method: "POST", headers: {Authorization: "Bearer `+code+`"}}).then(r => r.text()).then(console.log)'`)
	bed.AddToPath("node")
	contains(t, bed.Connect(nil).Action("visit", nil).Get("result.error.message").Str, "a task's own processes")

	status, _, err := page.Fetch("POST", "/sign-in", code, "")
	testbed.Must(t, err)
	equal(t, status, http.StatusOK)
}

func TestPageOpensWhenConfirmFindsNoForm(t *testing.T) {
	bed := newBed(t)
	bed.Block("deploy", "", "touch deployed")
	opened := filepath.Join(bed.UserHome, "opened")
	bed.Write(filepath.Join(bed.UserHome, "browser"), "#!/bin/sh\necho \"$1$API_KEY\" >>"+opened+"\n")
	bed.Env["BROWSER"], bed.Env["API_KEY"] = filepath.Join(bed.UserHome, "browser"), "-a-clients-key"

	headless := bed.Connect(nil)
	task := headless.Action("deploy", nil)
	contains(t, headless.Confirm(task, true).Get("next").Str, "errandry approve")
	equal(t, bed.Read(opened), "")

	bed.Env["WAYLAND_DISPLAY"] = "none"
	client := bed.Connect(nil)
	reply := client.Confirm(task, true)
	contains(t, reply.Get("next").Str, "open in the user's browser")
	lacks(t, reply.Whole.Raw, "127.0.0.1")
	testbed.Eventually(t, "the browser is opened", func() bool { return strings.HasSuffix(bed.Read(opened), "\n") })
	link := strings.TrimSpace(bed.Read(opened))
	lacks(t, link, "a-clients-key")

	tab := browser.Start(t)
	tab.Visit(link)
	tab.Click(".question button", "Approve")
	client.Expect(task, "completed")

	// The tab in view shows the next one, so no other is opened.
	contains(t, client.Confirm(client.Action("deploy", nil), true).Get("next").Str, "open in the user's browser")
	tab.Sees(".question", "deploy")
	equal(t, bed.Read(opened), link+"\n")

	lacks(t, browser.Call[string](tab, `() => location.href`), "code")
	tab.Visit(strings.Split(link, "#")[0])
	tab.Sees("main h1", "Side executions")
	tab.Click("button", "Sign out")
	tab.Sees("main", "errandry ui")
	tab.Visit(link)
	tab.Sees("main", "this link has been used")

	// A link pasted into the open tab signs it in, until the daemon stops.
	browser.Call[string](tab, `link => location.href = link`, browser.Link(bed))
	tab.Sees(".row", "deploy")
	headless.Close()
	client.Close()
	bed.Run("stop")
	tab.Sees("[role=alert]", "does not answer")
}

func TestPageOnATeamsServerSignsInByToken(t *testing.T) {
	bed := newBed(t)
	bed.Block("deploy", "", "touch deployed")
	server := bed.Serve()
	ada, bob := bed.Token("ada"), bed.Token("bob")
	task := server.Try(ada, "dispatch", action("deploy", nil))
	server.Try(bob, "dispatch", action("echo", nil))
	contains(t, bed.Run("ui", "--server", server.URL).Stdout, server.URL)
	status, _, err := server.Fetch("POST", "/api/page.link", ada, "{}")
	testbed.Must(t, err)
	equal(t, status, http.StatusForbidden)

	tab := browser.Start(t)
	tab.Visit(server.URL)
	tab.Type("[name=token]", "ert_WRONG\r")
	tab.Sees(".callout", "token")

	tab.Type("[name=token]", bed.Token("eve", "--rights", "read,others")+"\r")
	tab.Click(".row", "deploy")
	tab.Sees(".question", "Your token cannot approve")
	lacks(t, tab.Text("button"), "Approve", "Deny", "Cancel")
	tab.Click("button", "Sign out")

	tab.Type("[name=token]", ada+"\r")
	tab.Click(".question button", "Approve")
	server.Expect(ada, task, "completed")
	lacks(t, tab.Text(".row"), "echo")
	contains(t, bed.Run("audit").Stdout, `"what":"approve","person":"ada","channel":"page"`)
	tab.Go("marketplace")
	tab.Sees(".market", "ruby")
	lacks(t, tab.Text("button"), "Install")

	bed.Run("token", "revoke", "ada")
	tab.Go("tasks")
	tab.Sees("main h1", "Sign in")
}
