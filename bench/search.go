package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

func searchSuite(b *bench) {
	b.scope(func() { workspaceSearch(b) })
	b.scope(func() { upstreamCall(b) })
	b.scope(func() { listWithUpstreams(b) })
}

// workspaceSearch races a whole MCP call against ripgrep at its cheapest way of
// reading every match: it only counts them.
func workspaceSearch(b *bench) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	testbed.Must(b, err)
	tree, rg, bed := filepath.Join(strings.TrimSpace(string(goroot)), "src"), outside.Program(b, "rg"), testbed.New(b)
	client := testbed.Dial(b, bed.Command("mcp", "--workspace", tree), nil)
	for _, query := range []string{"Getpagesize", "error", "the", "context deadline exceeded"} {
		times := medians(15, timing(func() {
			if !client.Call("search", testbed.Args{"query": query}).Get("results.0").Exists() {
				b.Fatalf("%q was not found", query)
			}
		}), timing(func() { bed.Exec(bed.Program(rg, "--ignore-case", "--fixed-strings", "--count", query, tree)) }))
		lower(fmt.Sprintf("Search Go's source for `%s`, against ripgrep", query), "ms", times[0], times[1], 1/1.25)
	}
}

// withUpstreams configures copies of the reference server, and waits until their tools are known.
func withUpstreams(b *bench, count int, more string) *testbed.Bed {
	bed := testbed.New(b)
	bed.AddToPath("node")
	bed.AddToPath("mcp-server-everything")
	config := "mcpServers:\n" + more
	for i := range count {
		config += fmt.Sprintf("  s%d: {command: mcp-server-everything, readonly: [echo], allow: {client: [echo]}}\n", i)
	}
	bed.Config(config)
	client := bed.Connect(nil)
	defer client.Close()
	for i := range count {
		testbed.Eventually(b, "the tools are known", func() bool { return slices.Contains(client.Tools(), fmt.Sprintf("s%d__echo", i)) })
	}
	return bed
}

func upstreamCall(b *bench) {
	bed, hello := withUpstreams(b, 1, ""), testbed.Args{"message": "hello"}
	through, direct := bed.Connect(nil), testbed.Dial(b, bed.Program(outside.Program(b, "mcp-server-everything")), nil)
	times := medians(5001, timing(func() { through.Call("s0__echo", hello) }), timing(func() { direct.Call("echo", hello) }))
	noted("An upstream call made directly, p50", "ms", times[1])
	under("What Errandry adds to it, p50", "ms", times[0]-times[1], 0.5)
}

// listWithUpstreams starts from a new daemon, so that the tools come from the store.
func listWithUpstreams(b *bench) {
	beds := []*testbed.Bed{withUpstreams(b, 7, "  hung: {command: sleep, args: ['3600'], allow: {client: [a]}}\n"), withUpstreams(b, 0, "")}
	var starts, lists []func() float64
	for _, bed := range beds {
		bed.Stop()
		open := bed.Connect(nil)
		lists = append(lists, timing(func() { open.Request("tools/list", testbed.Args{}) }))
		starts = append(starts, func() float64 {
			var client *testbed.Client
			defer func() { client.Close() }()
			return timed(func() {
				client = bed.Connect(nil)
				client.Tools()
			})
		})
	}
	times := medians(101, starts...)
	lower("Start to `tools/list` with eight upstreams, one hung, against none", "ms", times[0], times[1], 1)
	times = medians(1001, lists...)
	lower("`tools/list` again, with its seven more tools, against none", "ms", times[0], times[1], 1)
}
