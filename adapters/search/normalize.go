package search

import (
	"crypto/sha256"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"errandry/internal/scrub"
)

const (
	maxTitle   = 200
	maxSnippet = 500
	maxURL     = 2048
)

// markup matches HTML's own elements only, so that a snippet keeps Vec<String>.
var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)<!--.*?-->|<(?:script|style)\b.*?</(?:script|style)>|` +
		`</?(?:a|b|i|u|em|strong|mark|span|code|small|su[bp]|font|(p|br|hr|div|li|[uo]l|h[1-6]|t[dhr]|table|pre|img|svg|iframe|script|style))(?:\s[^<>]*)?/?>`)
})

var trackers = []string{
	"gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "_ga", "_gl", "fbclid", "igshid", "msclkid",
	"twclid", "ttclid", "yclid", "li_fat_id", "mc_cid", "mc_eid", "mkt_tok", "_hsenc", "_hsmi", "ref_src",
}

// fromWeb turns pages as a provider lists them into hits. It drops those with
// no usable address, and repeats.
func fromWeb(pages []Hit) Found {
	var found Found
	seen := map[string]bool{}
	for _, page := range pages {
		address := canonical(page.URL)
		if address == nil {
			continue
		}
		// Sites serve one page under both schemes, and with or without www or a final slash.
		identity := strings.TrimPrefix(address.Host, "www.") + strings.TrimSuffix(address.EscapedPath(), "/") + "?" + address.RawQuery
		if seen[identity] {
			continue
		}
		seen[identity] = true
		hit := Hit{Title: plain(page.Title), URL: address.String(), Snippet: plain(page.Snippet), EvidenceRef: reference(address.String())}
		if hit.Title == "" {
			hit.Title = address.Host
		}
		if found.Hits = append(found.Hits, hit); len(found.Hits) == maxLimit {
			break
		}
	}
	return found
}

// canonical returns the one spelling of an HTTP or HTTPS address, or nil.
func canonical(raw string) *url.URL {
	raw = strings.TrimSpace(raw)
	address, err := url.Parse(raw)
	if err != nil || len(raw) > maxURL || scrub.Text(raw) != raw || address.User != nil || address.Hostname() == "" {
		return nil
	}
	port, web := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	if !web {
		return nil
	}
	address = address.ResolveReference(address) // removes . and .. from the path
	address.Host = strings.TrimSuffix(strings.ToLower(address.Host), port)
	address.Fragment, address.ForceQuery = "", false
	if address.Path == "" {
		address.Path = "/"
	}
	kept := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToLower(pair), "=")
		return pair == "" || strings.HasPrefix(name, "utm_") || slices.Contains(trackers, name)
	})
	address.RawQuery = strings.ReplaceAll(strings.Join(kept, "&"), " ", "%20")
	return address
}

// plain removes markup. Elements that break a line leave a space.
func plain(text string) string {
	text = markup().ReplaceAllStringFunc(scrub.Clip(text, 16*maxSnippet), func(tag string) string {
		if markup().FindStringSubmatch(tag)[1] != "" {
			return " "
		}
		return ""
	})
	return strings.TrimSpace(html.UnescapeString(text))
}

// reference names a piece of evidence, the same in every search that finds it.
func reference(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("ev_%x", sum[:8])
}

// finish bounds and scrubs the hits of any transport. The list is never nil.
func finish(hits []Hit, limit int, secrets *scrub.Secrets) []Hit {
	out := []Hit{}
	for _, hit := range hits[:min(len(hits), limit)] {
		hit.Title = scrub.Line(secrets.Text(hit.Title), maxTitle)
		hit.Snippet = scrub.Line(secrets.Text(strings.TrimSpace(hit.Snippet)), maxSnippet)
		hit.URL = secrets.Text(hit.URL)
		out = append(out, hit)
	}
	return out
}
