package scratch

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	sweeping.Do(func() {}) // the test does it
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	aged := func() *Folder {
		f, err := New()
		must(err)
		must(os.MkdirAll(filepath.Join(f.Path, "cache", "module"), 0o700))
		must(os.Chmod(filepath.Join(f.Path, "cache"), 0o500))
		must(os.Chtimes(f.Path, time.Time{}, time.Now().Add(-time.Hour)))
		return f
	}
	used, abandoned := aged(), aged()
	must(abandoned.lock.Close()) // as the death of its process does
	sweep()
	if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "*")); len(left) != 1 || left[0] != used.Path {
		t.Fatalf("only %s should be left, not %v", used.Path, left)
	}
	must(used.Remove())
}
