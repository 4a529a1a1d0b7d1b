package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"errandry/internal/outside"
	"errandry/internal/testbed"
)

const searchKey = "sk-live-5b1e77"

// webPages is the whole web, as untidy as providers serve it.
func webPages(query, snippetName string, snippet func(string) any) []args {
	pages := []args{}
	if strings.Contains(query, "otter") {
		for _, page := range [][3]string{
			{"Sea <b>otter</b> facts", "https://Zoo.example/otter?utm_source=feed&id=1#top", "An <strong>otter</strong> &amp; its \x1b[31mstone"},
			{"The same otter", "https://zoo.example/otter?id=1&gclid=9", "otter again"},
			{"Not a page about an otter", "ftp://zoo.example/otter", "otter"},
			{"River otter", "https://river.example/", "Another otter"},
			{"Giant otter", "https://amazon.example/", "A third otter"},
		} {
			pages = append(pages, args{"title": page[0], "url": page[1], snippetName: snippet(page[2])})
		}
	}
	return pages
}

func asIs(text string) any { return text }

// searchRefusal is a provider's published error, and the code that it should become.
type searchRefusal struct {
	status     int
	body, code string
}

// searchProvider follows a provider's published request, reply and errors.
type searchProvider struct {
	route, keyHeader, keyPrefix string
	reply                       func(query string) any
	refusals                    map[string]searchRefusal // by the query that draws each
}

var searchProviders = map[string]searchProvider{
	"brave": {"GET /res/v1/web/search", "X-Subscription-Token", "",
		func(query string) any {
			if pages := webPages(query, "description", asIs); len(pages) > 0 {
				return args{"type": "search", "web": args{"results": pages}}
			}
			return args{"type": "search"}
		},
		map[string]searchRefusal{
			"key":   {422, `{"type":"ErrorResponse","error":{"status":422,"code":"SUBSCRIPTION_TOKEN_INVALID","detail":"` + searchKey + ` is invalid"}}`, "bad_key"},
			"quota": {429, `{"type":"ErrorResponse","error":{"status":429,"code":"QUOTA_LIMITED"}}`, "quota_spent"},
			"spend": {402, `{"type":"ErrorResponse","error":{"status":402,"code":"USAGE_LIMIT_EXCEEDED"}}`, "quota_spent"},
			"plan":  {400, `{"type":"ErrorResponse","error":{"status":400,"code":"OPTION_NOT_IN_PLAN"}}`, "forbidden"},
			"rate":  {429, `{"type":"ErrorResponse","error":{"status":429,"code":"RATE_LIMITED"}}`, "rate_limited"},
		}},
	"tavily": {"POST /search", "Authorization", "Bearer ",
		func(query string) any { return args{"results": webPages(query, "content", asIs)} },
		map[string]searchRefusal{
			"key":   {401, `{"detail":{"error":"Unauthorized: missing or invalid API key."}}`, "bad_key"},
			"quota": {432, `{"detail":{"error":"This request exceeds your plan's set usage limit."}}`, "quota_spent"},
			"rate":  {429, `{"detail":{"error":"Excessive requests."}}`, "rate_limited"},
		}},
	"exa": {"POST /search", "X-Api-Key", "",
		func(query string) any {
			return args{"results": webPages(query, "highlights", func(text string) any { return []string{text} })}
		},
		map[string]searchRefusal{
			"key":   {401, `{"error":"Invalid API key","tag":"INVALID_API_KEY"}`, "bad_key"},
			"quota": {402, `{"error":"Out of credits","tag":"NO_MORE_CREDITS"}`, "quota_spent"},
			"rate":  {429, `{"error":"Too many requests"}`, "rate_limited"},
		}},
	"searxng": {"GET /search", "Authorization", "Bearer ",
		func(query string) any { return args{"results": webPages(query, "content", asIs)} },
		map[string]searchRefusal{
			"format":  {403, `<html>Forbidden</html>`, "json_disabled"},
			"rate":    {429, `Too Many Requests`, "rate_limited"},
			"engines": {200, `{"results":[],"unresponsive_engines":[["wiki","timeout"]]}`, "timeout"},
			"page":    {200, `<html>Welcome</html>`, "bad_reply"},
		}},
}

// serve returns the provider's settings, and a count of its requests.
func (p searchProvider) serve(t *testing.T, transport string) (settings string, requests *atomic.Int32) {
	mux, requests := http.NewServeMux(), &atomic.Int32{}
	mux.HandleFunc("/elsewhere", func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	mux.HandleFunc(p.route, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		query := r.URL.Query().Get("q") + gjson.GetBytes(body, "query").Str
		if key := r.Header.Get(p.keyHeader); key != p.keyPrefix+searchKey {
			t.Errorf("%s got the key %q", transport, key)
		}
		switch refusal, refused := p.refusals[query]; {
		case refused:
			w.WriteHeader(refusal.status)
			_, _ = io.WriteString(w, refusal.body)
		case query == "redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case query == "hang":
			<-r.Context().Done()
		default:
			_ = json.NewEncoder(w).Encode(p.reply(query))
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return fmt.Sprintf("transport: %s, url: %s, api_key: '${SEARCH_KEY}'", transport, server.URL), requests
}

// startSearx runs the real searx, with one engine that searches webPages.
func startSearx(t *testing.T, bed *testbed.Bed) (url string) {
	const python = "/usr/bin/python3"
	if bed.Program(python, "-c", "import importlib.util as u; assert u.find_spec('searx')").Run() != nil {
		outside.Missing(t, "python3-searx is not installed; run .ci/install")
	}
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(args{"pages": webPages(r.URL.Query().Get("q"), "text", asIs)})
	}))
	t.Cleanup(engine.Close)
	return listening(t, func(port int) *exec.Cmd {
		bed.Write("../searx.yml", fmt.Sprintf(`
general: {debug: false, instance_name: zoo}
brand: {}
search: {safe_search: 0, autocomplete: "", default_lang: "", ban_time_on_fail: 0, max_ban_time_on_fail: 0}
server: {port: %d, bind_address: 127.0.0.1, secret_key: test, base_url: false, image_proxy: false, http_protocol_version: "1.0", method: GET, default_http_headers: {}}
ui: {static_path: /usr/share/python3-searx/static, templates_path: /usr/share/python3-searx/templates, default_theme: oscar, default_locale: "", results_on_new_tab: false, theme_args: {oscar_style: logicodev}}
outgoing: {request_timeout: 60, useragent_suffix: "", pool_connections: 2, pool_maxsize: 2}
locales: {en: English}
doi_resolvers: {none: "http://127.0.0.1/"}
default_doi_resolver: none
engines:
  - {name: zoo, shortcut: z, engine: json_engine, categories: general, enable_http: true, timeout: 60, search_url: "%s/?q={query}",
     results_query: pages, url_query: url, title_query: title, content_query: text}
`, port, engine.URL))
		cmd := bed.Program(python, "-m", "searx.webapp")
		cmd.Env = append(cmd.Env, "SEARX_SETTINGS_PATH="+bed.Path("../searx.yml"))
		return cmd
	})
}
