package search

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"errandry/registry"
)

func TestCanonical(t *testing.T) {
	for raw, want := range map[string]string{
		"HTTPS://Example.COM:443/a/../b?UTM_source=x&id=1&gclid=2#top": "https://example.com/b?id=1",
		"http://example.com":                 "http://example.com/",
		"http://example.com:8080/a%2Fb":      "http://example.com:8080/a%2Fb",
		"https://example.com/?b=2&a=1":       "https://example.com/?b=2&a=1",
		"https://example.com/?fbclid=1":      "https://example.com/",
		"javascript:alert(1)":                "",
		"file:///etc/passwd":                 "",
		"https://bank.example@evil.example/": "",
		"https://example.com/\u202etxt":      "",
		"/relative":                          "",
	} {
		got := ""
		if address := canonical(raw); address != nil {
			got = address.String()
		}
		if got != want {
			t.Errorf("%q became %q, not %q", raw, got, want)
		}
	}
}

func TestPlainKeepsCodeAndDropsMarkup(t *testing.T) {
	got := plain(`<p>Use <strong class="x">Vec</strong><String> if a < b &amp;&amp; c</p><script>alert(1)</script>done`)
	if want := "Use Vec<String> if a < b && c done"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPagesAreFoundInEachServersWording(t *testing.T) {
	want := []Hit{{Title: "One", URL: "https://a.example/", Snippet: "first"}, {Title: "Two", URL: "https://b.example/", Snippet: "second"}}
	for name, texts := range map[string][]string{
		"tavily":   {"Detailed Results:\n\nTitle: One\nID: 7\nURL: https://a.example/\nContent: first\n\nTitle: Two\nURL: https://b.example/\nContent: second"},
		"exa":      {"Title: One\nURL: https://a.example/\nPublished: N/A\nAuthor: N/A\nHighlights:\nfirst\n\n---\n\nTitle: Two\nURL: https://b.example/\nHighlights:\nsecond"},
		"searxng":  {"Title: One\nDescription: first\nURL: https://a.example/\nRelevance Score: 1\n\nTitle: Two\nDescription: second\nURL: https://b.example/"},
		"brave":    {`{"url":"https://a.example/","title":"One","description":"first"}`, `{"url":"https://b.example/","title":"Two","description":"second"}`},
		"json":     {`{"images":[{"url":"https://c.example/"}],"results":[{"link":"https://a.example/","name":"One","snippet":"first"},{"url":"https://b.example/","title":"Two","content":"second"}]}`},
		"markdown": {"1. [One](https://a.example/) - first\n2. **[Two](https://b.example/)**: second\n"},
	} {
		pages, _ := pagesIn(nil, texts)
		got := fromWeb(pages).Hits
		for i := range got {
			got[i].EvidenceRef = ""
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestOneOddResultSpoilsNoOther(t *testing.T) {
	hits, err := results([]byte(`{"results":[{"url":"https://a.example","title":2024,"content":null},{"url":"https://b.example","title":"B"}]}`))
	if err != nil || len(hits) != 2 || hits[1].Title != "B" {
		t.Errorf("got %+v, %v", hits, err)
	}
}

func TestAQueryInTheAddressIsReplaced(t *testing.T) {
	transport, err := openWeb(nil, registry.SearchSource{Transport: registry.ViaSearXNG, URL: "https://search.example/search?q=old&language=de"})
	if err != nil {
		t.Fatal(err)
	}
	request, err := transport.(web).request(t.Context(), Query{Text: "new"})
	if err != nil || request.URL.RequestURI() != "/search?format=json&language=de&q=new" {
		t.Errorf("got %v, %v", request.URL, err)
	}
}
