package marketplace

import (
	"context"
	"embed"
	"io/fs"
	"path"
	"sync"

	"gopkg.in/yaml.v3"

	"errandry/registry"
)

const builtinIndex = string(registry.Builtin)

//go:embed builtin
var embedded embed.FS

// builtin packs the embedded executors on first use, so that they are installed
// by the same steps as any other item.
var builtin = sync.OnceValues(func() (*index, error) {
	archives := map[string][]byte{}
	found := &index{fetch: func(_ context.Context, archive string) ([]byte, error) { return archives[archive], nil }}
	manifests, _ := fs.Glob(embedded, "builtin/*/executor.yaml")
	for _, file := range manifests {
		var manifest struct {
			Name, Version, Description string
			SupportedTypes             []string `yaml:"supportedTypes"`
		}
		text, _ := embedded.ReadFile(file)
		if err := yaml.Unmarshal(text, &manifest); err != nil {
			return nil, err
		}
		folder, _ := fs.Sub(embedded, path.Dir(file))
		archive, err := compress(folder)
		if err != nil {
			return nil, err
		}
		item := Item{
			Name: manifest.Name, Kind: Executor, Version: manifest.Version, Description: manifest.Description,
			SupportedTypes: manifest.SupportedTypes, Archive: manifest.Name + ".tar.gz", SHA256: checksum(archive),
		}
		archives[item.Archive], found.Items = archive, append(found.Items, item)
	}
	return found, nil
})
