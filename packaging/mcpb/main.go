// Command mcpb packs a built binary as an MCP bundle, which Claude Desktop
// installs with a double click. The release build runs it for each target.
//
//	mcpb VERSION GOOS BINARY BUNDLE
package main

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"
)

type object = map[string]any

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: mcpb VERSION GOOS BINARY BUNDLE")
	}
	if err := pack(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func pack(version, goos, binary, bundle string) error {
	entryPoint := "server/" + filepath.Base(binary)
	manifest, err := json.MarshalIndent(object{
		"manifest_version": "0.3",
		"name":             "errandry",
		"display_name":     "Errandry",
		"version":          version,
		"description":      "Runs scripts, coding agents and camera monitors beside the conversation, and asks you before anything has effects.",
		"author":           object{"name": "The Errandry authors"},
		"license":          "MIT",
		"tools_generated":  true,
		"compatibility":    object{"platforms": []string{strings.Replace(goos, "windows", "win32", 1)}},
		"server": object{
			"type":        "binary",
			"entry_point": entryPoint,
			"mcp_config":  object{"command": "${__dirname}/" + entryPoint, "args": []string{"mcp"}},
		},
	}, "", "  ")
	program, programErr := os.ReadFile(binary)
	licence, licenceErr := os.ReadFile("LICENSE")
	out, outErr := os.Create(bundle)
	if err := errors.Join(err, programErr, licenceErr, outErr); err != nil {
		return err
	}
	archive, now := zip.NewWriter(out), time.Now()
	err = archive.AddFS(fstest.MapFS{
		"manifest.json": {Data: manifest, Mode: 0o644, ModTime: now},
		"LICENSE":       {Data: licence, Mode: 0o644, ModTime: now},
		"server":        {Mode: os.ModeDir | 0o755, ModTime: now},
		entryPoint:      {Data: program, Mode: 0o755, ModTime: now},
	})
	return errors.Join(err, archive.Close(), out.Close())
}
