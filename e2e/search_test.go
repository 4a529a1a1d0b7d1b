package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/testbed"
)

func searchBed(t *testing.T) *testbed.Bed {
	bed := newBed(t)
	bed.Env["SEARCH_KEY"] = searchKey
	return bed
}

// searchContract is what holds for every source, when three things in it are about otters.
func searchContract(t *testing.T, client *testbed.Client, source string) testbed.Reply {
	t.Helper()
	ask := func(query string, limit int) testbed.Reply {
		return client.Call("search", args{"query": query, "source": source, "limit": limit})
	}
	reply := ask("otter", 10)
	equal(t, reply.Get("@keys").Raw, `["source","results","trust"]`)
	equal(t, reply.Get("trust").Str, "untrusted")
	equal(t, gjson.Parse(said(reply)).Value(), reply.Value())
	references := map[string]bool{}
	for _, hit := range reply.Get("results").Array() {
		equal(t, hit.Get("@keys").Raw, `["title","url","snippet","evidence_ref"]`)
		contains(t, hit.Get("snippet").Str, "otter")
		lacks(t, hit.Get("title").Str+hit.Get("snippet").Str, "<b>", "<strong>", "&amp;", "\x1b")
		references[hit.Get("evidence_ref").Str] = true
	}
	equal(t, []int{len(references), len(reply.Get("results").Array())}, []int{3, 3})

	fewer := ask("  otter ", 1).Get("results").Array()
	equal(t, len(fewer), 1)
	equal(t, references[fewer[0].Get("evidence_ref").Str], true)
	equal(t, ask("unicorn", 10).Get("results").Raw, "[]")
	return reply
}

func webContract(t *testing.T, client *testbed.Client, source string) {
	t.Helper()
	hit := searchContract(t, client, source).Get(`results.#(url=="https://zoo.example/otter?id=1")`)
	equal(t, hit.Get("title").Str, "Sea otter facts")
	contains(t, hit.Get("snippet").Str, "An otter & its")
}

func TestSearchWorkspace(t *testing.T) {
	bed := searchBed(t)
	bed.Write("zoo/otter.md", "intro\r\n# The otter\r\n")
	bed.Write("river.txt", "an \x1b[31motter swims")
	bed.Write("sea.txt", "otters float")
	bed.Write(".env", "PASSWORD=otter")
	bed.Write("deploy-token", "otter")
	bed.Write("../other/far.txt", "a far otter")
	bed.Config(fmt.Sprintf("secrets: {DEPLOY: {file: %q}}", bed.Path("deploy-token")))
	client := bed.Connect(nil)
	first := searchContract(t, client, "workspace").Get("results.0")
	equal(t, []string{first.Get("url").Str, first.Get("snippet").Str}, []string{"zoo/otter.md:2", "# The otter"})

	bed.Write("new.txt", "a unicorn")
	equal(t, client.Call("search", args{"query": "unicorn"}).Get("results.0.url").Str, "new.txt:1")
	bed.Run("workspace", "add", "other", "../other")
	equal(t, client.Call("search", args{"query": "otter", "workspace": "other"}).Get("results.#.url").Raw, `["far.txt:1"]`)

	equal(t, client.Try("search", args{"query": "otter", "workspace": "../other"}).Code(), "not_found")
	equal(t, client.Try("search", args{"query": "otter", "source": "web"}).Code(), "not_found")
	equal(t, client.Try("search", args{"query": " "}).Code(), "invalid_input")
}

func TestSearchProviders(t *testing.T) {
	bed := searchBed(t)
	config := "search:\n"
	for name, provider := range searchProviders {
		settings, _ := provider.serve(t, name)
		config += fmt.Sprintf("  %s: {%s}\n  hasty-%[1]s: {%[2]s, timeout: 50ms}\n", name, settings)
	}
	bed.Config(config)
	client := bed.Connect(nil)
	for _, name := range slices.Sorted(maps.Keys(searchProviders)) {
		t.Log(name)
		webContract(t, client, name)
		for query, refusal := range searchProviders[name].refusals {
			reply := client.Try("search", args{"query": query, "source": name})
			equal(t, reply.Code(), refusal.code)
			lacks(t, reply.Whole.Raw, searchKey)
		}
		contains(t, said(client.Try("search", args{"query": "redirect", "source": name})), "follow no redirect")
		equal(t, client.Try("search", args{"query": "hang", "source": "hasty-" + name}).Code(), "timeout")
	}
	contains(t, said(client.Try("search", args{"query": "rate", "source": "searxng"})), "pass_ip")
	lacks(t, bed.Read(bed.Home+"/daemon.log"), searchKey)
}

func TestSearchRealSearx(t *testing.T) {
	if testing.Short() {
		t.Skip("searx is slow to start")
	}
	bed := searchBed(t)
	bed.AddToPath("node")
	bed.Config(fmt.Sprintf(`
search:
  direct: {transport: SearXNG, url: %q, timeout: 80s}
  text: {transport: mcp, server: searx, tool: searxng_web_search, timeout: 80s}
  json: {transport: mcp, server: searx, tool: searxng_web_search, timeout: 80s, arguments: {response_format: json}}
mcpServers:
  searx: {command: %q, env: {SEARXNG_URL: %[1]q}}
`, startSearx(t, bed), bed.AddToPath("mcp-searxng")))
	client := bed.Connect(nil)
	for _, source := range []string{"direct", "text", "json"} {
		t.Log(source)
		webContract(t, client, source)
	}
	unlisted(t, client, "searx__searxng_web_search")
}

func TestSearchCacheFallbackAndRole(t *testing.T) {
	bed := searchBed(t)
	client := bed.Connect(nil)
	schema := func() string {
		return client.Request("tools/list", args{}).Get(`tools.#(name=="search").inputSchema`).Raw
	}
	before := schema()
	tavily, tavilyRequests := searchProviders["tavily"].serve(t, "tavily")
	searxng, _ := searchProviders["searxng"].serve(t, "searxng")
	bed.Write(bed.Home+"/capabilities/executors/spare/executor.yaml", "name: spare\nadapter: search\nroles: [search]\nsettings: {"+searxng+"}")
	bed.Config("search:\n  web: {" + tavily + `, fallback: [keyless, spare]}
  keyless: {transport: exa, url: "http://127.0.0.1:1", api_key: "${NO_SUCH_KEY}"}
  cleartext: {transport: brave, url: "http://search.example", api_key: abcdef}`)
	reported(client, "${NO_SUCH_KEY} is not set", "unencrypted")
	testbed.Eventually(t, "the executor is found", func() bool { return !client.Try("search", args{"query": "x", "source": "spare"}).Refused() })
	equal(t, schema(), before)

	client.Call("search", args{"query": "otter"})
	equal(t, tavilyRequests.Load(), 0)
	client.Call("search", args{"query": "otter", "source": "web"})
	client.Call("search", args{"query": "otter", "source": "web"})
	equal(t, tavilyRequests.Load(), 1)

	reply := client.Call("search", args{"query": "quota", "source": "web"})
	equal(t, reply.Get("source").Str, "spare")
	contains(t, reply.Get("note").Str, "web: the quota is spent", "keyless: ${NO_SUCH_KEY}")
	equal(t, client.Try("search", args{"query": "rate", "source": "web"}).Code(), "rate_limited")
}
