package registry

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

// Report is the outcome of Validate.
type Report struct {
	Valid    []string  `json:"valid"` // what parsed: IDs, and config.yaml
	Problems []Problem `json:"problems"`
}

// Validate checks files without watching or running any. The path is a
// workspace, a source folder, a folder of blocks, one block or one file. With
// no path it checks the workspace, the global folders and config.yaml.
func Validate(options Options, workspace, path string, env environ.Env) (Report, error) {
	report := Report{Valid: []string{}, Problems: []Problem{}}
	if _, err := os.Stat(path); err != nil && path != "" {
		return report, fault.New(fault.NotFound, "%s cannot be checked: %w", path, err)
	}
	if name := strings.ToLower(filepath.Base(path)); name == "config.yaml" || name == "config.yml" {
		report.checkConfig(path, options)
		return report, nil
	}
	if path == "" || path == options.Home {
		report.checkConfig(configPath(options.Home), options)
	}

	var checked, around []*Library
	if path != "" {
		checked = scanPath(path)
	}
	global := globalFolders(options)
	for _, f := range append(projectFolders(workspace, global), global...) {
		if path == "" {
			checked = append(checked, Scan(f.dir, f.source))
		} else if library := Scan(f.dir, f.source); len(library.Executors)+len(library.Actions) > 0 {
			around = append(around, library) // what the checked files may refer to
		}
	}
	snapshot := Assemble(Parts{
		Workspace: workspace, Env: env, Adapters: options.Adapters, Controllers: options.Controllers,
		Libraries: slices.Concat(checked, around), Trusted: func(*Executor) bool { return true },
	})
	report.add(snapshot, checked)
	if path != "" && len(report.Valid)+len(report.Problems) == 0 {
		return report, fault.New(fault.NotFound, "%s holds no block, capability, executor or hook", path)
	}
	return report, nil
}

func (r *Report) checkConfig(path string, options Options) {
	if _, err := os.Lstat(path); err != nil {
		return
	}
	text, err := readFile(path)
	if err == nil {
		_, err = ParseConfig(text, options.Controllers)
	}
	if file := (Manifest{Name: "config.yaml", File: path}); err != nil {
		r.Problems = append(r.Problems, file.problem(err))
	} else {
		r.Valid = append(r.Valid, file.Name)
	}
}

func scanPath(path string) []*Library {
	s := scanner{source: Project, watch: func(string, ...string) {}}
	if isFile(path) {
		if found := s.item(filepath.Dir(path), ""); found != nil {
			return []*Library{collect([]*item{found})}
		}
		return []*Library{collect(s.hook(path))}
	}
	libraries := []*Library{Scan(path, Project)}
	for _, f := range projectFolders(path, nil) {
		libraries = append(libraries, Scan(f.dir, Project))
	}
	if slices.ContainsFunc(libraries, func(l *Library) bool { return len(l.Actions)+len(l.Executors)+len(l.Hooks)+len(l.Problems) > 0 }) {
		return libraries
	}
	return []*Library{collect(s.each(path, func(child string) []*item {
		if found := s.item(child, ""); found != nil {
			return []*item{found}
		} else if fold(filepath.Base(path)) == hooksFolder {
			return s.hook(child)
		}
		return s.root(child)
	}))}
}

// add reports on the checked libraries, and also tries what a dispatch would:
// whether each action has something to run it with.
func (r *Report) add(snapshot *Snapshot, checked []*Library) {
	files := map[string]bool{}
	valid := func(id string, m *Manifest) { r.Valid, files[m.File] = append(r.Valid, id), true }
	var actions []*Action
	for _, library := range checked {
		for _, action := range library.Actions {
			valid(action.ID(), &action.Manifest)
		}
		for _, executor := range library.Executors {
			valid(executor.ID(), &executor.Manifest)
		}
		for _, hook := range library.Hooks {
			valid(hook.ID(), &hook.Manifest)
		}
		for _, problem := range library.Problems {
			files[problem.File] = true
		}
		actions = append(actions, library.Actions...)
	}
	if snapshot.Err != nil {
		r.Problems = append(r.Problems, Problem{Message: snapshot.Err.Error()})
	}
	reported, faulty := map[Problem]bool{}, map[string]bool{}
	for _, problem := range snapshot.Problems {
		if files[problem.File] && !reported[problem] {
			r.Problems, reported[problem], faulty[problem.File] = append(r.Problems, problem), true, true
		}
	}
	for _, action := range actions {
		program, err := snapshot.programOf(action)
		if err == nil && program.Runtime != Skill {
			_, err = snapshot.env.LookPath(program.Argv[0])
		}
		if err != nil && !faulty[action.File] {
			r.Problems = append(r.Problems, action.problem(err))
		}
	}
}
