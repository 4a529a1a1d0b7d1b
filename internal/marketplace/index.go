package marketplace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"errandry/internal/endpoint"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

// The kinds of item.
const (
	Block      = "block"
	Capability = "capability"
	Executor   = "executor"
)

const (
	indexFile     = "index.json"
	maxIndexBytes = 8 << 20
)

// Item is an entry of an index.
type Item struct {
	Name           string   `json:"name"`
	Kind           string   `json:"kind"`
	Type           string   `json:"type,omitempty"` // of a capability
	Version        string   `json:"version"`
	Description    string   `json:"description,omitempty"`
	SupportedTypes []string `json:"supported_types,omitempty"` // of an executor
	Archive        string   `json:"archive"`                   // a .tar.gz, relative to the index or on HTTPS
	SHA256         string   `json:"sha256"`
}

// safeName is stricter than a manifest's, since it becomes a folder on any system.
var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]*$`)

func (it Item) check() error {
	switch {
	case !safeName.MatchString(it.Name) || !safeName.MatchString(it.Version) || max(len(it.Name), len(it.Version), len(it.Type)) > 64:
		return fmt.Errorf("%.64q needs a name and a version of up to 64 letters, digits, dots and dashes", it.Name)
	case !slices.Contains([]string{Block, Capability, Executor}, it.Kind):
		return fmt.Errorf("the kind of %s must be block, capability or executor", it.Name)
	case it.Kind == Capability && (!safeName.MatchString(it.Type) || strings.EqualFold(it.Type, "executors")):
		return fmt.Errorf("the capability %s needs a type", it.Name)
	case it.Archive == "" || len(it.SHA256) != 64:
		return fmt.Errorf("%s needs an archive and its sha256", it.Name)
	}
	return nil
}

// folder is where the item belongs within a source.
func (it Item) folder() string {
	switch it.Kind {
	case Block:
		return filepath.Join("actionblocks", it.Name)
	case Executor:
		return filepath.Join("capabilities", "executors", it.Name)
	}
	return filepath.Join("capabilities", it.Type, it.Name)
}

type index struct {
	Items []Item `json:"items"`

	fetch func(ctx context.Context, archive string) ([]byte, error)
}

func (m Market) open(ctx context.Context, name string) (*index, error) {
	if name == builtinIndex {
		return builtin()
	}
	location, err := m.Env.ExpandPath(strings.TrimSpace(m.Config.Indexes[name]))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(location); err == nil && info.IsDir() {
		location = filepath.Join(location, indexFile)
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	text, err := read(ctx, location, maxIndexBytes)
	if err != nil {
		return nil, err
	}
	found, err := parseIndex(text)
	if err != nil {
		return nil, err
	}
	found.fetch = func(ctx context.Context, archive string) ([]byte, error) {
		place, err := beside(location, archive)
		if err != nil {
			return nil, err
		}
		return read(ctx, place, maxArchiveBytes)
	}
	return found, nil
}

func parseIndex(text []byte) (*index, error) {
	var found index
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &found); err != nil {
		return nil, fault.New(fault.InvalidInput, "it is not JSON as `errandry marketplace pack` writes it: %w", err)
	} else if found.Items == nil {
		return nil, fault.New(fault.InvalidInput, "it has no list of items; make it with `errandry marketplace pack`")
	}
	seen := map[string]bool{}
	for i := range found.Items {
		it := &found.Items[i]
		it.Kind, it.SHA256 = strings.ToLower(strings.TrimSpace(it.Kind)), strings.ToLower(it.SHA256)
		if err := it.check(); err != nil {
			return nil, fault.New(fault.InvalidInput, "item %d: %w", i+1, err)
		} else if seen[it.Name] {
			return nil, fault.New(fault.InvalidInput, "it lists %s twice", it.Name)
		}
		seen[it.Name] = true
		it.Type, it.Description = scrub.Line(it.Type, 64), scrub.Line(it.Description, 300)
		for j, supported := range it.SupportedTypes {
			it.SupportedTypes[j] = scrub.Line(supported, 64)
		}
	}
	return &found, nil
}

// beside locates an archive. No index can name a file outside its own folder.
func beside(location, archive string) (string, error) {
	if filepath.IsAbs(location) && filepath.IsLocal(archive) && !strings.Contains(archive, "://") {
		return filepath.Join(filepath.Dir(location), archive), nil
	}
	if base, err := url.Parse(location); err == nil {
		if address, err := base.Parse(archive); err == nil && address.Scheme == "https" {
			return address.String(), nil
		}
	}
	return "", fault.New(fault.InvalidInput, "the archive %.200q is neither beside its index nor on HTTPS", archive)
}

var client = &http.Client{Timeout: 5 * time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
	if next.URL.Scheme != "https" || len(via) > 5 {
		return errors.New("it redirects away from HTTPS, or too often")
	}
	return nil
}}

func read(ctx context.Context, location string, limit int64) ([]byte, error) {
	body, err := openLocation(ctx, location)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, fault.New(fault.TooLarge, "it is larger than %d MiB", limit>>20)
	}
	return data, err
}

func openLocation(ctx context.Context, location string) (io.ReadCloser, error) {
	if filepath.IsAbs(location) {
		if info, err := os.Stat(location); err != nil || !info.Mode().IsRegular() {
			return nil, fault.New(fault.NotFound, "there is no file %s", location)
		}
		return os.Open(location)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil || request.URL.Scheme != "https" {
		return nil, fault.New(fault.InvalidConfig, "it must be an absolute path or an https:// address")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "%s cannot be reached: %w", registry.HostOf(location), endpoint.Cause(err))
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fault.New(fault.Unavailable, "%s answered HTTP %d", registry.HostOf(location), response.StatusCode)
	}
	return response.Body, nil
}
