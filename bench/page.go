package main

import (
	"strings"
	"time"

	"errandry/internal/testbed"
	"errandry/internal/testbed/browser"
)

// painted resolves, with the time since 1970, once a selector matches and the
// frame that shows it has been drawn.
const painted = `selector => new Promise(resolve => {
	const look = () => document.querySelector(selector) && (watcher.disconnect(), requestAnimationFrame(() => setTimeout(() => resolve(Date.now()))))
	const watcher = new MutationObserver(look)
	watcher.observe(document, {childList: true, subtree: true})
	look()
})`

func pageSuite(b *bench) {
	few, many := testbed.New(b), testbed.New(b)
	fewClient, manyClient := withHistory(few, 100), withHistory(many, 100_000)
	status := medians(201,
		timing(func() { manyClient.Call("status", testbed.Args{}) }),
		timing(func() { fewClient.Call("status", testbed.Args{}) }))
	lower("`status` with 100,000 tasks, against 100", "ms", status[0], status[1], 0.5)
	listing := medians(21, timing(func() { many.Run("tasks") }), timing(func() { few.Run("tasks") }))
	lower("`errandry tasks` with 100,000 tasks, against 100", "ms", listing[0], listing[1], 0.5)

	tab := browser.Start(b)
	under("The page's first view with 100,000 tasks, signing in included", "ms", medians(9, func() float64 {
		tab.Visit(browser.Link(many))
		return browser.Call[float64](tab, `async () => await (`+painted+`)(".split:has(.row) .timeline") - performance.timeOrigin`)
	})[0], 300)
	under("From sending a dispatch to its row on the page", "ms", medians(21, func() float64 { return changeShows(tab, manyClient) })[0], 100)
	noted("Filtering 100,000 tasks for a state that none has", "ms", medians(5, func() float64 {
		defer tab.Sees(".row", "echo")
		defer tab.Click(".filters label", "All")
		return browser.Call[float64](tab, `async () => {
			const start = Date.now();
			[...document.querySelectorAll(".filters label")].find(label => label.innerText === "Failed").click()
			return await (`+painted+`)(".list .empty") - start
		}`)
	})[0])
	longLog(many, manyClient, tab)
}

// withHistory runs real tasks until the store holds that many.
func withHistory(bed *testbed.Bed, tasks int) *testbed.Client {
	client := bed.Connect(nil)
	rate(tasks, 64, func() { client.Action("echo", nil) })
	return client
}

func changeShows(tab *browser.Tab, client *testbed.Client) float64 {
	time.Sleep(100 * time.Millisecond) // each change is to find the page at rest
	browser.Call[bool](tab, `() => Boolean(window.shown = (`+painted+`)(".row:first-child:not([href='" + document.querySelector(".row").hash + "'])"))`)
	sent := time.Now()
	client.Action("echo", nil)
	return browser.Call[float64](tab, `() => shown`) - float64(sent.UnixMicro())/1000
}

// longLog times the longest that the tab goes without running a timer.
func longLog(bed *testbed.Bed, client *testbed.Client, tab *browser.Tab) {
	line := strings.Repeat("log line ", 11)
	bed.GlobalBlock("chatter", "confirm: false", "read -r _ <gate; yes '"+line+"' | head -n 500000 >&2; echo the end >&2")
	bed.Exec(bed.Program("mkfifo", "gate"))
	var task testbed.Reply
	testbed.Eventually(bed.T, "the block is found", func() bool {
		task = client.Try("dispatch", testbed.Args{"controller": "actions", "action": "chatter", "wait_seconds": 0})
		return !task.Refused()
	})
	stall := func(do func()) float64 {
		browser.Call[int](tab, `() => {
			let last = performance.now()
			window.stall = 0
			clearInterval(window.ticker)
			return window.ticker = setInterval(() => (stall = Math.max(stall, performance.now() - last), last = performance.now()), 4)
		}`)
		do()
		tab.Sees(".log", "the end")
		return browser.Call[float64](tab, `() => new Promise(resolve => requestAnimationFrame(() => setTimeout(() => resolve(stall), 10)))`)
	}
	tab.Go("tasks/" + task.ID())
	tab.Sees(".state", "Running")
	under("The tab's longest stall while a 50 MB log is written", "ms", stall(func() {
		bed.Exec(bed.Program("sh", "-c", "echo >gate"))
		client.Settle(task)
	}), 200)
	tab.Go("approvals")
	tab.Sees("h1", "Approvals")
	under("The tab's longest stall on opening that log", "ms", stall(func() { tab.Go("tasks/" + task.ID()) }), 200)
}
