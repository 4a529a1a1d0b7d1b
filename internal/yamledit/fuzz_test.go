package yamledit

import (
	"testing"

	"gopkg.in/yaml.v3"
)

// An edit is refused, or gives a document that has the new key.
func FuzzAdd(f *testing.F) {
	for _, text := range []string{"a: 1\r\ncameras: # none\r\n", "{cameras: {x: 1}}", "cameras:\n  x: |\n    y\n...\n", "cameras: &all {}\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		added, err := Add(text, "screen", "cameras", "door")
		if err != nil {
			return
		}
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(added), &document); err != nil {
			t.Fatalf("%q became %q: %v", text, added, err)
		}
		if _, err := Add(added, "again", "cameras", "door"); err == nil {
			t.Errorf("%q became %q, which lacks the key", text, added)
		}
	})
}
