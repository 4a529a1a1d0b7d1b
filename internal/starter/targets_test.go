package starter

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRules(t *testing.T) {
	const makefile = `CC := gcc
URL = http://example.com:80
X ::= 1
-include local.mk $(GENERATED) /etc/site.mk
define HELP
usage: make
endef

# Builds everything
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
clean:
`
	for _, text := range []string{makefile, strings.ReplaceAll(makefile, "\n", "\r\n")} {
		var got []string
		targets := rules("sub/Makefile", text)
		for _, target := range targets {
			got = append(got, target.Name+" | "+target.Description)
		}
		want := []string{"build | Builds everything", "test | Checks it, with A=1", "lint | Checks it, with A=1", "db:reset | Runs make db:reset", "clean | Runs make clean"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		first := Target{"build", "Builds everything", strings.Fields("make -f Makefile -C sub build"), []string{"sub/Makefile", "sub/local.mk"}}
		if diff := cmp.Diff(first, targets[0]); diff != "" {
			t.Fatal(diff)
		}
	}
}
