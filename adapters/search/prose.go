package search

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"errandry/internal/fault"
)

// MCP has no shape for search results, so servers write them as JSON, as
// labelled lines or as Markdown, and their failures as sentences.

var markdownLink = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[\s\d.*#-]*\[([^\]\n]+)\]\((https?://[^\s)]+)\)[*:\s–—-]*?([^*:\s–—-].*)?$`)
})

// pagesIn finds the results in a tool's answer. listed says that it is a list
// of results, even if an empty one.
func pagesIn(structured json.RawMessage, texts []string) (pages []Hit, listed bool) {
	if pages, listed = pagesInJSON(lenient[any](structured)); len(pages) > 0 {
		return pages, true
	}
	for _, text := range texts {
		found, isList := pagesInJSON(lenient[any]([]byte(text)))
		if !isList {
			found = pagesInText(text)
		}
		pages, listed = append(pages, found...), listed || isList || len(found) > 0
	}
	return pages, listed
}

func pagesInJSON(value any) (pages []Hit, listed bool) {
	var children []any
	switch value := value.(type) {
	case []any:
		children, listed = value, len(value) == 0
	case map[string]any:
		text := func(names ...string) (first string) {
			for _, name := range names {
				field, _ := value[name].(string)
				first = cmp.Or(first, field)
			}
			return first
		}
		if address := text("url", "link", "href"); address != "" {
			return []Hit{{Title: text("title", "name"), URL: address, Snippet: text("snippet", "description", "content", "text", "body")}}, true
		}
		if value["error"] != nil {
			return nil, false
		}
		if value["results"] != nil {
			return pagesInJSON(value["results"]) // and not the images or info boxes beside them
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			children = append(children, value[name])
		}
	}
	for _, child := range children {
		found, isList := pagesInJSON(child)
		pages, listed = append(pages, found...), listed || isList
	}
	return pages, listed
}

func pagesInText(text string) (pages []Hit) {
	var snippet *strings.Builder // set while a snippet may go on over further lines
	for line := range strings.Lines(text) {
		label, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		if label == "Title" {
			pages, snippet = append(pages, Hit{Title: value}), nil
		}
		if len(pages) == 0 {
			continue
		}
		last := &pages[len(pages)-1]
		switch label {
		case "URL":
			last.URL, snippet = cmp.Or(last.URL, value), nil
		case "Description", "Content", "Snippet", "Highlights", "Text":
			snippet, line = &strings.Builder{}, value+" "
		case "---", "Relevance Score", "Raw Content", "Favicon", "Images":
			snippet = nil
		}
		if snippet != nil {
			snippet.WriteString(line)
			last.Snippet = snippet.String()
		}
	}
	if len(pages) == 0 {
		for _, link := range markdownLink().FindAllStringSubmatch(text, -1) {
			pages = append(pages, Hit{Title: link[1], URL: link[2], Snippet: link[3]})
		}
	}
	return pages
}

func saysNothingMatched(said string) bool {
	return said == "Detailed Results:" || mentions(said, "no results", "no web results", "no search results", "no matches")
}

// meaningOf guesses a failure's cause from its wording.
func meaningOf(said string) fault.Code {
	switch {
	case mentions(said, "rate_limited"): // Brave's, whose details also count the quota
		return fault.RateLimited
	case mentions(said, "quota", "credits", "usage limit", "usage_limit", "monthly", "payment required"):
		return QuotaSpent
	case mentions(said, "rate limit", "rate_limit", "too many requests"):
		return fault.RateLimited
	case mentions(said, "api key", "api_key", "unauthorized", "token_invalid"):
		return BadKey
	case mentions(said, "timeout", "timed out"):
		return fault.Timeout
	default:
		return fault.Unavailable
	}
}

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
