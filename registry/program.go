package registry

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"errandry/internal/fault"
)

// The runtimes of the script adapter.
const (
	Node       = "node"
	Python     = "python"
	PythonUV   = "uv" // Python with inline dependencies
	Shell      = "shell"
	Executable = "executable"
	Command    = "command"
	Skill      = "skill" // text that is returned, not run
)

// Program is what a run would start, going by the files as they are now. A
// person is shown it, and the script adapter starts it.
type Program struct {
	Action   *Action // nil when an executor runs in one of its roles
	Executor *Executor
	Runtime  string
	Entry    string   // the file that runs; empty for a command
	Argv     []string // the program is by its bare name if it is not installed
	Venv     string   // the Python environment in use, if one is

	workspace string
	borrowed  []string // the workspace's files that it runs, by relative path
}

// Program works out how the executor runs the action, or with none, itself.
func (s *Snapshot) Program(executor *Executor, action *Action) (*Program, error) {
	p := &Program{Action: action, Executor: executor, workspace: s.Workspace}
	owner, entry, command := &executor.Manifest, executor.EntryPoint, executor.Command
	if executor.Source == Builtin && action != nil {
		owner, entry, command = &action.Manifest, action.EntryPoint, action.Command
	}
	if len(command) > 0 {
		p.Runtime, p.Argv = Command, p.command(owner.Dir, command)
	} else {
		var err error
		if p.Entry, err = owner.entry(entry); err == nil {
			err = s.interpret(p, owner.Dir)
		}
		if err != nil {
			return nil, fault.New(fault.InvalidConfig, "%s cannot run: %w", owner.Name, new(owner.problem(err)))
		}
	}
	if p.Runtime == Skill {
		return p, nil
	}
	if path, err := s.env.LookPath(p.Argv[0]); err == nil {
		p.Argv[0] = path
	}
	if !within(owner.Dir, p.Argv[0]) {
		p.borrow(p.Argv[0])
	}
	if p.Venv != "" && !within(owner.Dir, p.Venv) {
		// Python runs these as it starts. The packages are the workspace's
		// business, like the rest of its code.
		startup, _ := doublestar.Glob(os.DirFS(p.Venv), "{pyvenv.cfg,{lib/*,Lib}/site-packages/{*.pth,sitecustomize*,usercustomize*}}")
		for _, file := range startup {
			p.borrow(filepath.Join(p.Venv, file))
		}
	}
	return p, nil
}

func (s *Snapshot) programOf(action *Action) (*Program, error) {
	executor, err := s.ExecutorFor(action)
	if err != nil {
		return nil, err
	}
	return s.Program(executor, action)
}

// command finds the files that a command names. An argument that starts with
// ./ is the manifest's own file if it has one of that name.
func (p *Program) command(dir string, command []string) []string {
	argv := slices.Clone(command)
	for i, arg := range argv {
		own := filepath.Join(dir, arg)
		if dir != "" && strings.HasPrefix(arg, "./") && own != dir && within(dir, own) && isFile(own) {
			argv[i] = own
		}
	}
	if strings.Contains(argv[0], "/") && !filepath.IsAbs(argv[0]) {
		argv[0] = filepath.Join(p.workspace, argv[0])
	}
	// A hook's line for the shell often just starts a script of the project.
	if len(argv) == 3 && argv[1] == "-c" {
		if first, _, _ := strings.Cut(strings.TrimSpace(argv[2]), " "); strings.Contains(first, "/") && filepath.IsLocal(first) {
			p.borrow(filepath.Join(p.workspace, first))
		}
	}
	return argv
}

func (p *Program) borrow(path string) {
	if within(p.workspace, path) {
		relative, _ := filepath.Rel(p.workspace, path)
		p.borrowed = append(p.borrowed, filepath.ToSlash(relative))
	}
}

func (s *Snapshot) interpret(p *Program, dir string) error {
	head := readHead(p.Entry)
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	shebang := strings.Fields(strings.TrimPrefix(string(firstLine), "#!"))
	if !bytes.HasPrefix(firstLine, []byte("#!")) {
		shebang = nil
	} else if len(shebang) > 1 && filepath.Base(shebang[0]) == "env" { // found here, so that it can be judged
		shebang = slices.DeleteFunc(shebang[1:], func(word string) bool { return word == "-S" })
	}

	switch extension := strings.ToLower(filepath.Ext(p.Entry)); extension {
	case ".md":
		p.Runtime = Skill
	case ".js", ".cjs", ".mjs":
		p.Runtime, p.Argv = Node, []string{"node", p.Entry}
	case ".py":
		s.choosePython(p, dir, head)
	case ".sh", ".bash":
		if bytes.HasSuffix(firstLine, []byte("\r")) {
			return &Problem{Message: filepath.Base(p.Entry) + " has Windows line endings, which a shell misreads", Hint: "save it with LF endings"}
		}
		if len(shebang) == 0 {
			shebang = []string{extension[1:]}
		}
		p.Runtime, p.Argv = Shell, append(shebang, p.Entry)
	default:
		p.Runtime, p.Argv = Executable, append(shebang, p.Entry)
		if _, err := s.env.LookPath(p.Entry); err != nil && len(shebang) == 0 {
			return &Problem{Message: "nothing says how to run " + filepath.Base(p.Entry), Hint: "start it with a #! line, make it executable, or pin an executor"}
		}
	}
	return nil
}

// choosePython prefers the script's own environment to the workspace's, and that to the system's.
func (s *Snapshot) choosePython(p *Program, dir string, head []byte) {
	interpreter, system := "bin/python", "python3"
	if runtime.GOOS == "windows" {
		interpreter, system = "Scripts/python.exe", "python"
	}
	for _, base := range []string{dir, s.Workspace} {
		for _, name := range []string{".venv", "venv"} {
			if python := filepath.Join(base, name, interpreter); base != "" && isFile(python) {
				p.Runtime, p.Venv, p.Argv = Python, filepath.Join(base, name), []string{python, p.Entry}
				return
			}
		}
		if bytes.HasPrefix(head, []byte("# /// script")) || bytes.Contains(head, []byte("\n# /// script")) {
			p.Runtime, p.Argv = PythonUV, []string{"uv", "run", "--script", p.Entry}
			return
		}
	}
	p.Runtime, p.Argv = Python, []string{system, p.Entry}
}

func readHead(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil // running it will say what is wrong
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return bytes.TrimPrefix(head, []byte("\ufeff"))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Env names the variables and secrets that the program is given.
func (p *Program) Env() []string {
	return slices.Concat(cmp.Or(p.Action, &Action{}).Env, p.Executor.Env)
}
