package marketplace

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errandry/internal/fault"
	"errandry/registry"
)

const manifest = "name: tidy\nversion: 1.0.0\ncommand: [true]\n"

// archiveOf holds the manifest, then entries whose content is left out.
func archiveOf(text string, entries ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	_ = archive.WriteHeader(&tar.Header{Name: "./actionblock.yaml", Size: int64(len(text))})
	_, _ = archive.Write([]byte(text))
	for _, entry := range entries {
		_ = archive.WriteHeader(&entry)
	}
	_ = archive.Close()
	_ = zipped.Close()
	return out.Bytes()
}

func serve(t *testing.T, market Market, archive []byte, edit func(*Item)) {
	t.Helper()
	item := Item{Name: "tidy", Kind: Block, Version: "1.0.0", Archive: "tidy.tar.gz", SHA256: checksum(archive)}
	if edit != nil {
		edit(&item)
	}
	text, _ := json.Marshal(index{Items: []Item{item}})
	for name, data := range map[string][]byte{indexFile: text, "tidy.tar.gz": archive} {
		if err := publish(filepath.Join(market.Config.Indexes["local"], name), data); err != nil {
			t.Fatal(err)
		}
	}
}

func newMarket(t *testing.T) Market {
	return Market{Home: t.TempDir(), Config: registry.Marketplace{Indexes: map[string]string{"local": t.TempDir()}}}
}

func TestBadItemsLeaveNothingBehind(t *testing.T) {
	good := archiveOf(manifest)
	crowd := make([]tar.Header, maxEntries)
	for i := range crowd {
		crowd[i] = tar.Header{Name: fmt.Sprint(i, "/"), Typeflag: tar.TypeDir}
	}
	for name, test := range map[string]struct {
		archive []byte
		edit    func(*Item)
		says    string
	}{
		"checksum":        {good, func(it *Item) { it.SHA256 = strings.Repeat("0", 64) }, "SHA-256"},
		"escaping name":   {good, func(it *Item) { it.Name = "../tidy" }, "needs a name"},
		"distant archive": {good, func(it *Item) { it.Archive = "../tidy.tar.gz" }, "neither beside"},
		"plain HTTP":      {good, func(it *Item) { it.Archive = "http://index.example/tidy.tar.gz" }, "nor on HTTPS"},
		"another item":    {archiveOf("name: deploy\ncommand: [true]\n"), nil, "not what the index says"},
		"broken manifest": {archiveOf("name: [tidy"), nil, "actionblock.yaml"},
		"not an archive":  {[]byte("<html>"), nil, "not a .tar.gz"},
		"parent":          {archiveOf(manifest, tar.Header{Name: "a/../../../../escaped"}), nil, "outside"},
		"symbolic link":   {archiveOf(manifest, tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}), nil, "link"},
		"hard link":       {archiveOf(manifest, tar.Header{Name: "up", Typeflag: tar.TypeLink, Linkname: "../config.yaml"}), nil, "link"},
		"twice":           {archiveOf(manifest, tar.Header{Name: "actionblock.yaml"}), nil, "cannot be unpacked"},
		"marker as dir":   {archiveOf(manifest, tar.Header{Name: ".marketplace/x"}), nil, ".marketplace"},
		"too large":       {archiveOf(manifest, tar.Header{Name: "zeros", Size: maxUnpackedBytes}), nil, "128 MiB"},
		"too many":        {archiveOf(manifest, crowd...), nil, "10,000"},
	} {
		market := newMarket(t)
		serve(t, market, test.archive, test.edit)
		_, err := market.Install(t.Context(), "tidy")
		if left, _ := os.ReadDir(market.Home); err == nil || !strings.Contains(err.Error(), test.says) || len(left) > 0 {
			t.Errorf("%s: got %v, leaving %v", name, err, left)
		}
	}
}

func TestUpdatesKeepWhatTheyCannotReplace(t *testing.T) {
	market := newMarket(t)
	serve(t, market, archiveOf(manifest), nil)
	installed, err := market.Install(t.Context(), "local/tidy")
	if err != nil {
		t.Fatal(err)
	}
	update := func(version string, archive []byte, force bool, code fault.Code, want string) {
		t.Helper()
		serve(t, market, archive, func(it *Item) { it.Version = version })
		if _, err := market.Update(t.Context(), "", force); (err != nil || code != "") && !fault.Is(err, code) {
			t.Fatalf("updating to %s: %v", version, err)
		}
		if got := registry.Scan(market.Home, registry.Global).Actions[0]; got.Version != want || !got.Marketplace {
			t.Fatalf("after updating to %s: %+v", version, got.Manifest)
		}
	}
	at := func(version string) []byte { return archiveOf(strings.Replace(manifest, "1.0.0", version, 1)) }
	update("0.9.0", at("0.9.0"), false, "", "1.0.0")
	update("1.9.0", []byte("damaged"), false, fault.InvalidInput, "1.0.0")
	update("1.9.0", at("1.9.0"), false, "", "1.9.0")
	if err := os.WriteFile(filepath.Join(installed.Dir, ".env"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	update("1.10.0", at("1.10.0"), false, fault.Conflict, "1.9.0")
	if _, err := market.Remove("tidy", false); !fault.Is(err, fault.Conflict) {
		t.Fatalf("removing an edited item: %v", err)
	}
	update("1.10.0", at("1.10.0"), true, "", "1.10.0")
	update("1.10.0-rc.1", at("1.10.0-rc.1"), false, "", "1.10.0")
	update("v1.11.0", at("v1.11.0"), false, "", "v1.11.0")
	update("2026.02.01", at("2026.02.01"), false, "", "2026.02.01")
	update("2026.01.30", at("2026.01.30"), false, "", "2026.02.01")
	update("3.0.0", at("3.0.0"), false, "", "2026.02.01")
}

func TestTheUsersOwnFolderIsLeftAlone(t *testing.T) {
	market := newMarket(t)
	serve(t, market, archiveOf(manifest), nil)
	if err := publish(filepath.Join(market.Home, "actionblocks", "tidy", "actionblock.yaml"), []byte(manifest)); err != nil {
		t.Fatal(err)
	}
	if _, err := market.Install(t.Context(), "tidy"); !fault.Is(err, fault.Conflict) {
		t.Errorf("install: %v", err)
	}
	if _, err := market.Remove("tidy", true); !fault.Is(err, fault.NotFound) {
		t.Errorf("remove: %v", err)
	}
}

func TestANameInTwoIndexesIsAmbiguous(t *testing.T) {
	market := newMarket(t)
	serve(t, market, archiveOf(manifest), func(it *Item) { it.Name = "ruby" })
	if _, err := market.Install(t.Context(), "ruby"); !fault.Is(err, fault.Ambiguous) {
		t.Fatal(err)
	}
}
