package starter

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/suggest"
	"errandry/registry"
)

// Target is a Makefile's target or a package's script.
type Target struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Command     []string `json:"command"`
	Covers      []string `json:"covers"`
}

// Targets reads a Makefile or a package.json inside the workspace. It runs
// nothing: even asking make for its targets would run the file's $(shell).
func Targets(workspace, file string) (targets []Target, err error) {
	inside, err := filepath.Rel(workspace, file)
	if err != nil || !filepath.IsLocal(inside) {
		return nil, fault.New(fault.InvalidInput, "%s is outside the workspace %s; run this in its project", file, workspace)
	}
	text, err := read(file)
	if err != nil {
		return nil, err
	}
	if inside = filepath.ToSlash(inside); strings.EqualFold(path.Ext(inside), ".json") {
		targets, err = scripts(workspace, inside, text)
	} else {
		targets = rules(inside, string(text), withIncluded(workspace, inside))
	}
	if err == nil && len(targets) == 0 {
		err = fault.New(fault.NotFound, "%s has no targets or scripts; it must be a Makefile or a package.json, in UTF-8", file)
	}
	return targets, err
}

func read(file string) ([]byte, error) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil, fault.New(fault.NotFound, "there is no file %s; name a Makefile or a package.json", file)
	} else if info.Size() > registry.MaxFileSize {
		return nil, fault.New(fault.TooLarge, "%s is larger than 1 MiB; write the block with `errandry new block`", file)
	}
	text, err := os.ReadFile(file)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// usable refuses a target that leaves no name for its block, or would be read as an option.
func usable(name string) bool { return plain(name) != "" && !strings.HasPrefix(name, "-") }

func scripts(workspace, file string, text []byte) (targets []Target, err error) {
	var manifest struct{ Scripts map[string]any }
	if err := json.Unmarshal(text, &manifest); err != nil {
		return nil, fault.New(fault.InvalidInput, "%s is not a valid package.json: %w", file, err)
	}
	dir, command := path.Dir(file), []string{"npm", "--prefix"}
	for _, other := range [][3]string{{"yarn.lock", "yarn", "--cwd"}, {"pnpm-lock.yaml", "pnpm", "--dir"}} {
		for _, place := range []string{".", dir} {
			if _, err := os.Stat(filepath.Join(workspace, place, other[0])); err == nil {
				command = other[1:]
			}
		}
	}
	if command = append(command, dir); dir == "." {
		command = command[:1]
	}
	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		if script, ok := manifest.Scripts[name].(string); ok && usable(name) {
			targets = append(targets, Target{
				Name: name, Description: scrub.Line("Runs the script "+name+": "+script, 200),
				Command: slices.Concat(command, []string{"run", name}), Covers: []string{file, path.Join(dir, ".npmrc")},
			})
		}
	}
	return targets, nil
}

// Blocks renders a block for each of the named targets.
func Blocks(targets []Target, chosen []string) (starters []*Starter, err error) {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	taken := map[string]string{}
	for _, name := range chosen {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, fault.New(fault.NotFound, "there is no target %.64q%s; name none to see them all", name, suggest.Hint(name, names))
		}
		target := targets[at]
		target.Name = plain(name)
		if other, clash := taken[strings.ToLower(target.Name)]; other == name {
			continue
		} else if clash {
			return nil, fault.New(fault.Conflict, "%q and %q would both be the block %s; choose one of them", other, name, target.Name)
		}
		taken[strings.ToLower(target.Name)] = name
		starters = append(starters, &Starter{
			Name: target.Name, Path: filepath.Join("actionblocks", target.Name),
			files: map[string][]byte{"actionblock.yaml": render("target", target)},
		})
	}
	return starters, nil
}
