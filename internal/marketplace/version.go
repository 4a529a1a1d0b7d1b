package marketplace

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// compareVersions follows Semantic Versioning where both versions do, and
// otherwise, as for 2026.01.05 or 1.2.3.4, compares their numbers in turn.
func compareVersions(a, b string) int {
	a, b = "v"+strings.TrimPrefix(a, "v"), "v"+strings.TrimPrefix(b, "v")
	if semver.IsValid(a) && semver.IsValid(b) {
		return semver.Compare(a, b)
	}
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	return slices.CompareFunc(strings.FieldsFunc(a, notDigit), strings.FieldsFunc(b, notDigit), func(a, b string) int {
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}
