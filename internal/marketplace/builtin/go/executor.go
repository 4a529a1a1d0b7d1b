//go:build ignore

// This program builds a capability's main package, and runs it in the workspace
// with the request on standard input.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(workspace string) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var request struct {
		Context struct{ Capability struct{ Path string } }
	}
	if err := json.Unmarshal(input, &request); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "capability")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	dir, program := request.Context.Capability.Path, filepath.Join(scratch, "main")
	build := exec.Command("go", append([]string{"build", "-o", program}, sources(dir)...)...)
	build.Dir, build.Stderr = dir, os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("the capability does not build: %w", err)
	}
	capability := exec.Command(program)
	capability.Dir, capability.Stdin, capability.Stdout, capability.Stderr = workspace, bytes.NewReader(input), os.Stdout, os.Stderr
	return capability.Run()
}

// sources names the files one by one where the folder is not a module.
func sources(dir string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); name == "go.mod" {
			return []string{"."}
		} else if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			files = append(files, "./"+name)
		}
	}
	return files
}
