package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/suggest"
	"errandry/internal/tasks"
)

const workspaceRecord = "workspace"

var notInName = regexp.MustCompile(`[^\pL\pM\pN._]+`)

// nameFrom makes a workspace's name, which can never be mistaken for a path.
func nameFrom(text string) string {
	return strings.Trim(notInName.ReplaceAllString(scrub.Clip(text, 64), "-"), "-.")
}

// A folder is a fact about one machine, so each keeps its own list. The same
// name on two machines is the same workspace.
func (s *Service) workspaceKey(name string) string { return s.Machine + "/" + name }

// Workspaces lists those of this machine, by name.
func (s *Service) Workspaces(ctx context.Context) ([]adapters.Workspace, error) {
	all, err := s.workspaces.All(ctx)
	var here []adapters.Workspace
	for key, place := range all {
		if key == s.workspaceKey(place.Name) {
			here = append(here, place)
		}
	}
	slices.SortFunc(here, func(a, b adapters.Workspace) int { return cmp.Compare(a.Name, b.Name) })
	return here, err
}

func (s *Service) workspace(ctx context.Context, name string) (adapters.Workspace, error) {
	all, err := s.workspaces.All(ctx)
	place, ok := all[s.workspaceKey(name)]
	if err == nil && !ok {
		err = fault.New(fault.NotFound, "the workspace %.64q is not registered; add it with `errandry workspace add`", name)
	}
	return place, err
}

// Register returns the workspace of a folder, and names it if it is new. With
// no folder it returns the private default one.
func (s *Service) Register(ctx context.Context, place adapters.Workspace) (adapters.Workspace, error) {
	if place.Dir == "" {
		place.Dir = filepath.Join(s.Home, "workspaces", "default")
		if err := os.MkdirAll(place.Dir, 0o700); err != nil {
			return place, err
		}
	}
	dir, err := filepath.EvalSymlinks(place.Dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() || !filepath.IsAbs(dir) {
		return place, fault.New(fault.InvalidInput, "the workspace %s is not a folder", place.Dir)
	}
	if place.Name != nameFrom(place.Name) {
		return place, fault.New(fault.InvalidInput, "a workspace's name has letters, digits, dots, - and _ only; try %q", nameFrom(place.Name))
	}

	s.naming.Lock()
	defer s.naming.Unlock()
	known, err := s.Workspaces(ctx)
	if err != nil {
		return place, err
	}
	taken := map[string]bool{}
	for _, other := range known {
		taken[other.Name] = true
		switch {
		case other.Dir == dir && (place.Name == "" || place.Name == other.Name):
			return other, nil
		case other.Dir == dir || other.Name == place.Name:
			return place, fault.New(fault.Conflict, "%s is already the workspace %s; `errandry workspace remove %[2]s` frees both", other.Dir, other.Name)
		}
	}
	if place.Name == "" {
		base := cmp.Or(nameFrom(filepath.Base(dir)), "workspace")
		place.Name = base
		for n := 2; taken[place.Name]; n++ {
			place.Name = fmt.Sprintf("%s-%d", base, n)
		}
	}
	place.Dir = dir
	defer s.Changed()
	return place, s.workspaces.Put(ctx, s.workspaceKey(place.Name), &place)
}

// Adopt is Register for a workspace that a server was told to serve. In a team,
// the command line holds over whatever this machine served before.
func (s *Service) Adopt(ctx context.Context, place adapters.Workspace) (adapters.Workspace, error) {
	known, err := s.Workspaces(ctx)
	dir, _ := filepath.EvalSymlinks(place.Dir)
	for _, other := range known {
		if err == nil && s.Machine != "" && place.Name != "" && (other.Name == place.Name) != (other.Dir == dir) {
			err = s.workspaces.Put(ctx, s.workspaceKey(other.Name), nil)
		}
	}
	if err != nil {
		return place, err
	}
	if place, err = s.Register(ctx, place); err == nil {
		s.served = append(s.served, place)
	}
	return place, err
}

// pick checks the name of a workspace that a caller gave, or gives their default.
func (c *Session) pick(ctx context.Context, name string) (string, error) {
	if name = cmp.Or(name, c.Workspace); name != "" && name == c.Workspace {
		return name, nil
	}
	places, err := c.listWorkspaces(ctx, api.None{})
	if err != nil {
		return "", err
	}
	var names []string
	for _, place := range places {
		names = append(names, place.Name)
	}
	if slices.Contains(names, name) {
		return name, nil
	}
	return "", fault.New(fault.NotFound, "there is no workspace %.64q%s; use a registered name, never a path: %s",
		name, suggest.Hint(name, names), scrub.Clip(strings.Join(names, ", "), 1000))
}

func (c *Session) listWorkspaces(ctx context.Context, _ api.None) ([]api.Workspace, error) {
	all, err := c.Workspaces(ctx)
	places := []api.Workspace{}
	for _, place := range all {
		if c.allows(place.Name) {
			places = append(places, api.Workspace{Workspace: place, Current: place.Name == c.Workspace})
		}
	}
	return places, err
}

func (c *Session) addWorkspace(ctx context.Context, place adapters.Workspace) (adapters.Workspace, error) {
	return c.Register(ctx, place)
}

// removeWorkspace also forgets what was trusted there, since the name may later
// go to another folder.
func (c *Session) removeWorkspace(ctx context.Context, place adapters.Workspace) (none api.None, err error) {
	name, err := c.pick(ctx, cmp.Or(place.Name, "?"))
	if err != nil {
		return none, err
	}
	if open, err := c.Store.Tasks(ctx, tasks.Query{Workspace: name, Attention: true, Limit: 1}); err != nil {
		return none, err
	} else if len(open) > 0 {
		return none, fault.New(fault.Conflict, "task %s in %s is live or has unapplied work; deal with it first", open[0].ID, name)
	}
	grants, err := c.grants.All(ctx)
	if err != nil {
		return none, err
	}
	change := &tasks.Change{Records: []tasks.Record{{Kind: workspaceRecord, Key: c.workspaceKey(name)}}}
	for key := range grants {
		if person, _, _ := strings.Cut(key, "\n"); strings.HasPrefix(key, tasks.GrantKey(person, name, "")) {
			change.Records = append(change.Records, tasks.Record{Kind: tasks.GrantRecord, Key: key})
		}
	}
	defer c.Changed()
	return none, c.Store.Commit(ctx, change)
}
