// Package marketplace installs blocks, capabilities and executors from static
// indexes into the global folder. There is no service behind it: an index is a
// JSON file beside its archives, and Pack makes one.
package marketplace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/suggest"
	"errandry/registry"
)

// Market is one user's indexes, and the folder that they install into.
type Market struct {
	Home   string
	Config registry.Marketplace
	Env    environ.Env
}

// Listing is an item, with where it comes from and how it stands here.
type Listing struct {
	Item
	Index      string `json:"index"`
	Installed  string `json:"installed,omitempty"` // the version
	Upgradable bool   `json:"upgradable,omitempty"`
	Dir        string `json:"dir,omitempty"` // if installed
}

// Ref names the listing with no ambiguity.
func (l Listing) Ref() string { return l.Index + "/" + l.Name }

// Results is what a search found. An index that cannot be read hides only itself.
type Results struct {
	Items    []Listing          `json:"items"`
	Problems []registry.Problem `json:"problems,omitempty"`
}

// Search lists the items that mention every word of the query. Installed items
// are listed even when their index no longer has them.
func (m Market) Search(ctx context.Context, query string) Results {
	results, _ := m.survey(ctx)
	words := strings.Fields(strings.ToLower(query))
	results.Items = slices.DeleteFunc(results.Items, func(l Listing) bool {
		text := strings.ToLower(strings.Join(slices.Concat([]string{l.Ref(), l.Kind, l.Type, l.Description}, l.SupportedTypes), " "))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
	return results
}

func (m Market) survey(ctx context.Context) (Results, map[string]*index) {
	results, indexes := Results{Items: []Listing{}}, map[string]*index{}
	installed := map[string]Listing{}
	for _, local := range m.installed() {
		installed[local.Ref()] = local
	}
	for _, name := range append([]string{builtinIndex}, slices.Sorted(maps.Keys(m.Config.Indexes))...) {
		found, err := m.open(ctx, name)
		if err != nil {
			results.Problems = append(results.Problems, registry.Problem{Name: name, Message: "the index " + name + " cannot be read: " + err.Error()})
			continue
		}
		indexes[name] = found
		for _, item := range found.Items {
			listing := Listing{Item: item, Index: name}
			if local, ok := installed[listing.Ref()]; ok {
				listing.Installed, listing.Dir = local.Installed, local.Dir
				listing.Upgradable = item.SHA256 != local.SHA256 && compareVersions(item.Version, local.Version) >= 0
				delete(installed, listing.Ref())
			}
			results.Items = append(results.Items, listing)
		}
	}
	results.Items = slices.AppendSeq(results.Items, maps.Values(installed))
	slices.SortFunc(results.Items, func(a, b Listing) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Index, b.Index)) })
	return results, indexes
}

// find resolves NAME or INDEX/NAME.
func (r Results) find(ref, what string) (Listing, error) {
	var found Listing
	var refs, names []string
	for _, listing := range r.Items {
		if names = append(names, listing.Name); listing.Name == ref || listing.Ref() == ref {
			found, refs = listing, append(refs, listing.Ref())
		}
	}
	switch {
	case len(refs) == 1:
		return found, nil
	case len(refs) > 1:
		return found, fault.New(fault.Ambiguous, "several indexes have %q; use one of: %s", ref, strings.Join(refs, ", "))
	case len(r.Problems) > 0:
		return found, fault.New(fault.NotFound, "%.64q is not %s, but %s", ref, what, r.Problems[0].Message)
	}
	return found, fault.New(fault.NotFound, "%.64q is not %s%s; `errandry marketplace search` lists what is", ref, what, suggest.Hint(ref, names))
}

// Install installs NAME or INDEX/NAME. It replaces nothing.
func (m Market) Install(ctx context.Context, ref string) (Listing, error) {
	changing.Lock()
	defer changing.Unlock()
	results, indexes := m.survey(ctx)
	listing, err := results.find(ref, "in any index")
	if err != nil || listing.Installed != "" {
		return listing, err
	}
	return m.place(ctx, indexes[listing.Index], listing)
}

// Update brings one installed item, or with no name all of them, up to what
// its own index has, and returns those that changed. Only force overwrites edits.
func (m Market) Update(ctx context.Context, ref string, force bool) ([]Listing, error) {
	changing.Lock()
	defer changing.Unlock()
	results, indexes := m.survey(ctx)
	results.Items = slices.DeleteFunc(results.Items, func(l Listing) bool { return l.Installed == "" })
	if ref != "" {
		listing, err := results.find(ref, "installed from an index")
		if err != nil {
			return nil, err
		}
		results.Items = []Listing{listing}
	}
	updated := []Listing{}
	var failures []error
	for _, listing := range results.Items {
		var err error
		if indexes[listing.Index] == nil {
			err = fault.New(fault.Unavailable, "%s cannot be updated, since its index cannot be read; `errandry marketplace search` says why", listing.Ref())
		} else if !listing.Upgradable {
			continue
		} else if err = unedited(listing.Dir, force); err == nil {
			listing, err = m.place(ctx, indexes[listing.Index], listing)
		}
		if failures = append(failures, err); err == nil {
			updated = append(updated, listing)
		}
	}
	return updated, errors.Join(failures...)
}

// Remove deletes an installed item. Only force deletes edits.
func (m Market) Remove(ref string, force bool) (Listing, error) {
	changing.Lock()
	defer changing.Unlock()
	listing, err := Results{Items: m.installed()}.find(ref, "installed from an index")
	if err == nil {
		err = unedited(listing.Dir, force)
	}
	if err != nil {
		return listing, err
	}
	err = m.withStage(listing.folder(), func(stage string) error { return os.Rename(listing.Dir, stage) })
	return Listing{Item: listing.Item, Index: listing.Index}, err
}
