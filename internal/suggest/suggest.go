// Package suggest proposes the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds the work spent on a name that nobody can have mistyped.
const longest = 128

// Hint returns ` (did you mean "x"?)` for the closest of the known names, or
// nothing if none is close.
func Hint(name string, known []string) string {
	if len(name) > longest {
		return ""
	}
	best, distance := "", len(name)/3+2
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < distance {
			best, distance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}
