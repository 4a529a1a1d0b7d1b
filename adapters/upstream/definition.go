package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mark3labs/mcp-go/mcp"

	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

const (
	maxTools      = 1000
	maxPages      = 100
	maxDefinition = 64 << 10
	maxToolName   = 64
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// definition is what a server says about a tool. The output schema is left out:
// it costs context, and some clients reject a whole list for one that they dislike.
type definition struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description,omitempty"`
	Input       json.RawMessage `json:"inputSchema,omitempty"`
	Annotations struct {
		ReadOnly    bool  `json:"readOnlyHint,omitempty"`
		Destructive *bool `json:"destructiveHint,omitempty"`
		OpenWorld   *bool `json:"openWorldHint,omitempty"`
	} `json:"annotations,omitzero"`
}

// known is a definition that has been checked.
type known struct {
	definition
	Version string `json:"version"`
	Invalid string `json:"invalid,omitempty"` // why it cannot be offered

	tool *registry.Tool // made when it is first offered
}

// list fetches a server's tools, by name.
func (c *conn) list(ctx context.Context, secrets *scrub.Secrets) (map[string]*known, error) {
	tools, params := map[string]*known{}, map[string]any{}
	for range maxPages {
		reply, err := c.request(ctx, mcp.MethodToolsList, params, nil)
		if err != nil {
			return nil, err
		}
		var page struct {
			Tools      []json.RawMessage
			NextCursor string
		}
		if err := json.Unmarshal(reply, &page); err != nil {
			return nil, fault.New(fault.Unavailable, "its tool list is malformed (%w); report that to its authors", err)
		}
		if len(tools)+len(page.Tools) > maxTools {
			break
		}
		for _, doc := range page.Tools {
			tool := check(secrets.JSON(doc))
			tools[tool.Name] = tool
		}
		if page.NextCursor == "" {
			return tools, nil
		}
		params = map[string]any{"cursor": page.NextCursor}
	}
	return nil, fault.New(fault.TooLarge, "it lists over %d tools or %d pages; configure it to offer fewer", maxTools, maxPages)
}

func check(doc json.RawMessage) *known {
	k := &known{}
	err := json.Unmarshal(doc, &k.definition)
	if len(doc) > maxDefinition {
		err = fmt.Errorf("its definition is over %d KiB", maxDefinition>>10)
	}
	if err == nil {
		k.Input, err = usableSchema(k.Input)
	}
	if err != nil {
		return &known{definition: definition{Name: scrub.Clip(k.Name, 256)}, Invalid: scrub.Line(err.Error(), 300)}
	}
	k.Version = fmt.Sprintf("%.8x", sha256.Sum256([]byte(k.text())))
	return k
}

// usableSchema refuses an input schema that would make a client refuse every tool.
func usableSchema(doc json.RawMessage) (json.RawMessage, error) {
	var schema map[string]any
	if json.Unmarshal(doc, &schema) != nil || schema["type"] != "object" {
		return nil, errors.New(`its input schema is not of type "object"`)
	}
	if schema["oneOf"] != nil || schema["anyOf"] != nil || schema["allOf"] != nil {
		return nil, errors.New("its input schema has oneOf, anyOf or allOf at the top")
	}
	if dropForeignPatterns(schema) {
		doc, _ = json.Marshal(schema)
	}
	if err := registry.NewSchema(doc).Err(); err != nil {
		return nil, fmt.Errorf("its input schema is invalid: %w", err)
	}
	return doc, nil
}

// dropForeignPatterns removes the patterns that Go cannot compile, such as
// JavaScript's lookaheads. The server still enforces them.
func dropForeignPatterns(node any) (dropped bool) {
	children, _ := node.([]any)
	if object, ok := node.(map[string]any); ok {
		pattern, _ := object["pattern"].(string)
		if _, err := regexp.Compile(pattern); err != nil {
			delete(object, "pattern")
			dropped = true
		}
		children = slices.Collect(maps.Values(object))
	}
	for _, child := range children {
		dropped = dropForeignPatterns(child) || dropped
	}
	return dropped
}

// text spells a definition one way, whatever the order of its keys. Characters
// that a model reads but a person cannot see are spelled out.
func (d *definition) text() string {
	var sorted any
	doc, _ := json.Marshal(d)
	_ = json.Unmarshal(doc, &sorted)
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(sorted)
	lines := strings.Split(out.String(), "\n")
	for i, line := range lines {
		if strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			lines[i] = strconv.QuoteToGraphic(line)
		}
	}
	return strings.Join(lines, "\n")
}

// offer returns the tool as consumers get it.
func (k *known) offer(e *entry) registry.Tool {
	if k.tool == nil {
		k.tool = &registry.Tool{
			Name: listedName(e.name, k.Name), Title: k.Title, Description: cmp.Or(k.Description, k.Title, k.Name),
			Input: registry.NewSchema(k.Input), OpenWorld: k.Annotations.OpenWorld == nil || *k.Annotations.OpenWorld,
			Adapter: adapterName, Server: e.name, Remote: k.Name,
		}
	}
	tool := *k.tool
	tool.ReadOnly = k.Annotations.ReadOnly || slices.Contains(e.ReadOnly, k.Name)
	return tool
}

// listedName is SERVER__TOOL, in the characters and length that every client takes.
func listedName(server, tool string) string {
	whole := server + "__" + tool
	name := unsafeInName.ReplaceAllString(whole, "_")
	if len(name) > maxToolName {
		return fmt.Sprintf("%s_%.3x", name[:maxToolName-7], sha256.Sum256([]byte(whole)))
	}
	return name
}
