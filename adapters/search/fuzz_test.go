package search

import (
	"strings"
	"testing"
)

func FuzzCanonical(f *testing.F) {
	f.Add("HTTPS://Example.COM:443/a/../b%2f?utm_source=x&id=1 2#top")
	f.Add("http://[::1]:80//a")
	f.Fuzz(func(t *testing.T, raw string) {
		once := canonical(raw)
		if once == nil || len(once.String()) > maxURL {
			return
		}
		if twice := canonical(once.String()); twice == nil || twice.String() != once.String() {
			t.Errorf("%q became %q, and then %q", raw, once, twice)
		}
	})
}

func FuzzProse(f *testing.F) {
	f.Add("Title: A\nURL: https://a.example\nContent: <b>x</b>\nmore\n---\nTitle: B\nURL: javascript:1")
	f.Add("1. [A](https://a.example): x")
	f.Add(`{"web":{"results":[{"url":"http://a.example","title":1}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		pages, _ := pagesIn(nil, []string{text})
		for _, hit := range fromWeb(pages).Hits {
			if !strings.HasPrefix(hit.URL, "http://") && !strings.HasPrefix(hit.URL, "https://") || hit.Title == "" {
				t.Errorf("got %+v", hit)
			}
		}
	})
}
