package search

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"errandry/internal/fault"
	"errandry/registry"
)

func providerOf(transport registry.Via) provider {
	switch transport {
	case registry.ViaBrave:
		return brave()
	case registry.ViaTavily:
		return tavily()
	case registry.ViaExa:
		return exa()
	default:
		return searxng()
	}
}

// page is a result as the providers spell it. Each has its own word for the snippet.
type page struct {
	Title, URL                 string
	Content, Description, Text string
	Highlights                 []string
}

func hitsOf(pages []page) []Hit {
	hits := make([]Hit, len(pages))
	for i, p := range pages {
		hits[i] = Hit{Title: p.Title, URL: p.URL, Snippet: cmp.Or(p.Content, p.Description, strings.Join(p.Highlights, " … "), p.Text)}
	}
	return hits
}

// results reads a reply that must have a list of that name, even an empty one.
func results(reply []byte) ([]Hit, error) {
	doc := lenient[struct{ Results []page }](reply)
	if doc.Results == nil {
		return nil, failure(BadReply, "no `results` in JSON")
	}
	return hitsOf(doc.Results), nil
}

// lenient reads what it can. One odd field must not cost the other results, and
// a failed reply may as well be a proxy's HTML.
func lenient[T any](reply []byte) (doc T) {
	_ = json.Unmarshal(reply, &doc)
	return doc
}

func searxng() provider {
	return provider{
		path:      "/search",
		keyHeader: "Authorization", keyPrefix: "Bearer ", // for a proxy in front of it
		parameters: func(q Query) url.Values { return url.Values{"q": {q.Text}, "format": {"json"}} },
		pages: func(reply []byte) ([]Hit, error) {
			hits, err := results(reply)
			failed := lenient[struct {
				Engines [][]string `json:"unresponsive_engines"`
			}](reply).Engines
			if err == nil && len(hits) == 0 && len(failed) > 0 { // "nothing matches" would be a guess
				seen := fmt.Sprint("its engines did not answer: ", failed)
				return nil, failure(meaningOf(seen), seen)
			}
			return hits, err
		},
		refusal: func(status int, reply []byte) (code fault.Code, said string) {
			if status == http.StatusForbidden {
				code = JSONDisabled
			}
			return code, lenient[struct{ Error string }](reply).Error
		},
		limitFix: "it admits only browsers, so add this machine to pass_ip in its limiter.toml, or turn server.limiter off",
	}
}

func brave() provider {
	return provider{
		base: "https://api.search.brave.com", path: "/res/v1/web/search",
		keyHeader: "X-Subscription-Token",
		parameters: func(q Query) url.Values {
			return url.Values{"q": {q.Text}, "count": {strconv.Itoa(q.Limit)}, "text_decorations": {"false"}, "result_filter": {"web"}}
		},
		pages: func(reply []byte) ([]Hit, error) {
			doc := lenient[struct {
				Type string
				Web  struct{ Results []page } // absent when nothing matches
			}](reply)
			if doc.Web.Results == nil && doc.Type != "search" {
				return nil, failure(BadReply, "no `web` results in JSON")
			}
			return hitsOf(doc.Web.Results), nil
		},
		// Brave's status misleads: a bad key is a 422, and a spent quota a 429.
		refusal: func(_ int, reply []byte) (code fault.Code, said string) {
			e := lenient[struct{ Error struct{ Code, Detail string } }](reply).Error
			switch e.Code {
			case "SUBSCRIPTION_TOKEN_INVALID", "SUBSCRIPTION_NOT_FOUND":
				code = BadKey
			case "QUOTA_LIMITED", "USAGE_LIMIT_EXCEEDED":
				code = QuotaSpent
			case "OPTION_NOT_IN_PLAN", "RESOURCE_NOT_ALLOWED":
				code = fault.Forbidden
			}
			return code, e.Code + " " + e.Detail
		},
	}
}

func tavily() provider {
	const planLimit, payAsYouGoLimit = 432, 433
	return provider{
		base: "https://api.tavily.com", path: "/search",
		keyHeader: "Authorization", keyPrefix: "Bearer ",
		body: func(q Query) any {
			return map[string]any{"query": q.Text, "max_results": q.Limit, "search_depth": "basic"}
		},
		pages: results,
		refusal: func(status int, reply []byte) (code fault.Code, said string) {
			if status == planLimit || status == payAsYouGoLimit {
				code = QuotaSpent
			}
			return code, lenient[struct{ Detail struct{ Error string } }](reply).Detail.Error
		},
	}
}

func exa() provider {
	return provider{
		base: "https://api.exa.ai", path: "/search",
		keyHeader: "X-Api-Key",
		body: func(q Query) any {
			return map[string]any{"query": q.Text, "type": "auto", "numResults": q.Limit, "contents": map[string]any{"highlights": true}}
		},
		pages: results,
		refusal: func(_ int, reply []byte) (fault.Code, string) {
			e := lenient[struct{ Tag, Error string }](reply)
			return "", e.Tag + " " + e.Error
		},
	}
}
