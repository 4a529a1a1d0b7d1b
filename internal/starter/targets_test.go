package starter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestRules(t *testing.T) {
	const makefile = `CC := gcc
URL = http://example.com:80
X ::= 1
-include local.mk $(GENERATED) /etc/site.mk odd[.mk
define HELP
usage: make
endef

# -----
# Builds
# everything
.PHONY: build
build: a \
       b
	echo not: a target
test lint:: build ## Checks it, with A=1
test: CFLAGS = -g
debug: CFLAGS += -g
%.o: %.c
$(OUT): x
db\:reset: ; rm -f a=b
link: $(SOURCES:.c=.o) ## Links $(OUT)
clean	:
`
	for _, text := range []string{makefile, strings.ReplaceAll(makefile, "\n", "\r\n")} {
		var got []string
		workspace := t.TempDir()
		err := os.CopyFS(workspace, fstest.MapFS{
			"sub/Makefile": {Data: []byte(text)}, "sub/local.mk": {Data: []byte("include\tmk/*.mk")}, "sub/mk/a.mk": {Data: []byte("include ../top.mk local.mk")},
		})
		if err != nil {
			t.Fatal(err)
		}
		targets, err := Targets(workspace, filepath.Join(workspace, "sub", "Makefile"))
		if err != nil {
			t.Fatal(err)
		}
		for _, target := range targets {
			got = append(got, target.Name+" | "+target.Description)
		}
		want := []string{"build | Builds everything", "test | Checks it, with A=1", "lint | Checks it, with A=1", "db:reset | Runs make db:reset", "link | Links $(OUT)", "clean | Runs make clean"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		first := Target{"build", "Builds everything", strings.Fields("make -f Makefile -C sub build"), []string{"sub/Makefile", "sub/local.mk", "sub/mk/*.mk", "top.mk"}}
		if diff := cmp.Diff(first, targets[0]); diff != "" {
			t.Fatal(diff)
		}
	}
}
