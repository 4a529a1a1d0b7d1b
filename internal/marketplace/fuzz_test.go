package marketplace

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func FuzzIndex(f *testing.F) {
	f.Add(`{"items":[{"name":"a","kind":"capability","type":"skill","version":"1.0","archive":"a.tar.gz","sha256":"` + strings.Repeat("0", 64) + `"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		found, err := parseIndex([]byte(text))
		if err != nil {
			return
		}
		for _, item := range found.Items {
			if !filepath.IsLocal(item.folder()) || filepath.Base(item.folder()) != item.Name {
				t.Errorf("%+v would go to %s", item, item.folder())
			}
		}
	})
}

func FuzzUnpack(f *testing.F) {
	var seed bytes.Buffer
	if err := writeTar(&seed, fstest.MapFS{"a/run.sh": {Data: []byte("#!/bin/sh")}}, func(string) bool { return false }); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, archive []byte) {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		_, _ = zipped.Write(archive)
		_ = zipped.Close()
		parent := t.TempDir()
		_ = unpack(packed.Bytes(), filepath.Join(parent, "item"))
		if entries, _ := os.ReadDir(parent); len(entries) != 1 {
			t.Errorf("beside the item's folder: %v", entries)
		}
	})
}
