// Package browser drives the page in headless Chromium, as a person does: by
// what is written on it, with real clicks and keys.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

// Tab is the one tab of a browser of its own.
type Tab struct {
	t    testbed.T
	ctx  context.Context
	home string
}

// Start starts a browser with an empty profile. Anything that the page throws,
// or that its content policy has to block, fails the test.
func Start(t testbed.T) *Tab {
	t.Helper()
	program := outside.Program(t, "chromium")
	home, err := os.MkdirTemp("", "browser")
	testbed.Must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.UserDataDir(home), chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "PATH=/usr/bin:/bin", "LANG=C.UTF-8"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("force-prefers-reduced-motion", true),
		chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(testbed.Patience))
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	heard := make(chan struct{})
	console := chromedp.Console(ctx)
	go func() {
		defer close(heard)
		for message, err := range console {
			if err != nil {
				return
			}
			// The browser also logs each refusal, which tests ask for.
			if message.IsException() || message.Type == chromedp.ConsoleError && message.Source != "network" {
				t.Errorf("in the page, at %s:%d: %s", message.URL, message.Line+1, message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		quit()
		<-heard
		_ = os.RemoveAll(home)
	})
	return &Tab{t, ctx, home}
}

var linkPattern = regexp.MustCompile(`http://127\.0\.0\.1:\d+/#\S+`)

// Link returns a sign-in link, as a person gets one.
func Link(bed *testbed.Bed) string {
	bed.T.Helper()
	printed := bed.Terminal("", "ui", "--no-open").Stdout
	link := linkPattern.FindString(printed)
	if link == "" {
		bed.T.Fatalf("errandry ui printed no link:\n%s", printed)
	}
	return link
}

// SignIn starts a browser that is signed in to the bed's daemon.
func SignIn(bed *testbed.Bed) *Tab {
	bed.T.Helper()
	tab := Start(bed.T)
	tab.Visit(Link(bed))
	tab.Sees("main h1", "Side executions")
	return tab
}

func run[R any](tab *Tab, action chromedp.Action[R]) (R, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (tab *Tab) do(action chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	_, err := run(tab, action)
	testbed.Must(tab.t, err)
}

// Visit loads an address afresh.
func (tab *Tab) Visit(address string) {
	tab.t.Helper()
	tab.do(chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(address)))
}

// Go follows a link within the page, such as "tasks/ID".
func (tab *Tab) Go(view string) {
	tab.t.Helper()
	Call[string](tab, `view => location.hash = "#/" + view`, view)
}

// Call calls a JavaScript function in the page, and awaits its result.
func Call[R any](tab *Tab, function string, args ...any) R {
	tab.t.Helper()
	list, _ := json.Marshal(append([]any{}, args...))
	result, err := run(tab, chromedp.Evaluate[R](fmt.Sprintf("(%s)(...%s)", function, list), chromedp.EvalAwaitPromise))
	testbed.Must(tab.t, err)
	return result
}

// Text returns what a person can read in the elements that match.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return Call[string](tab, `selector => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility()).map(e => e.innerText).join("\n")`, selector)
}

// Until waits until a JavaScript function returns something truthy.
func (tab *Tab) Until(function string, args ...any) {
	tab.t.Helper()
	for start := time.Now(); !Call[bool](tab, "(...args) => Boolean(("+function+")(...args))", args...); time.Sleep(25 * time.Millisecond) {
		if time.Since(start) > testbed.Patience/2 {
			tab.t.Fatalf("gave up waiting for %s of %q; the page says:\n%.3000s", function, args, tab.Text("body"))
		}
	}
}

const shows = `(selector, text) => [...document.querySelectorAll(selector)].some(e => e.checkVisibility() && e.innerText.includes(text))`

// Sees waits until each text is in some element that matches.
func (tab *Tab) Sees(selector string, texts ...string) {
	tab.t.Helper()
	for _, text := range texts {
		tab.Until(shows, selector, text)
	}
}

// Loses waits until the text is in no element that matches.
func (tab *Tab) Loses(selector, text string) {
	tab.t.Helper()
	tab.Until("(...args) => !("+shows+")(...args)", selector, text)
}

// Click waits for a matching element that has the text and is enabled, and
// clicks it once it has stopped moving. If it moves again just then, the click
// is kept from whatever it hits instead, and is made again.
func (tab *Tab) Click(selector, text string) {
	tab.t.Helper()
	testbed.Eventually(tab.t, "a click lands on "+text, func() bool { return tab.tryClick(selector, text) })
}

func (tab *Tab) tryClick(selector, text string) (landed bool) {
	tab.t.Helper()
	tab.Until(`(selector, text) => {
		const target = [...document.querySelectorAll(selector)].find(e => e.checkVisibility() && e.innerText.includes(text) && !e.matches(":disabled, [aria-busy]"))
		target?.scrollIntoView({block: "center"})
		const box = target?.getBoundingClientRect(), before = String(window.aim)
		window.aimedAt = target
		window.aim = box && [box.x + box.width / 2, box.y + box.height / 2]
		return box && before === String(aim) && target.contains(document.elementFromPoint(...aim))
	}`, selector, text)
	aim := Call[[2]float64](tab, `() => {
		window.missed = true
		window.judgeClick ??= event => (missed = !aimedAt.contains(event.target)) && (event.preventDefault(), event.stopPropagation())
		addEventListener("click", judgeClick, {capture: true, once: true})
		return [aim, aim = null][0]
	}`)
	tab.do(chromedp.MouseClickXY(aim[0], aim[1]))
	return Call[bool](tab, `() => !window.missed`)
}

// Type puts the focus in a field, and types.
func (tab *Tab) Type(selector, keys string) {
	tab.t.Helper()
	tab.Until(`selector => (document.querySelector(selector)?.focus(), document.activeElement.matches(selector))`, selector)
	tab.Press(keys)
}

// Press types wherever the focus is. Package kb names the special keys.
func (tab *Tab) Press(keys string) {
	tab.t.Helper()
	tab.do(chromedp.KeyEvent(keys))
}

// Downloaded waits for a download, and returns what is in it.
func (tab *Tab) Downloaded(name string) string {
	tab.t.Helper()
	var content []byte
	testbed.Eventually(tab.t, name+" is saved", func() bool {
		content, _ = os.ReadFile(filepath.Join(tab.home, "Downloads", name))
		return len(content) > 0
	})
	return string(content)
}

// Screen sets the window's size, and its colour scheme: light or dark.
func (tab *Tab) Screen(width, height int64, scheme string) {
	tab.t.Helper()
	tab.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	testbed.Must(tab.t, err)
}

// Screenshot saves the window as a PNG.
func (tab *Tab) Screenshot(path string) {
	tab.t.Helper()
	picture, err := run(tab, chromedp.CaptureScreenshot())
	testbed.Must(tab.t, err)
	testbed.Must(tab.t, os.WriteFile(path, picture, 0o644))
}
