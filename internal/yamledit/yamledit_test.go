package yamledit

import "testing"

func TestAddChangesNothingElse(t *testing.T) {
	for before, want := range map[string]string{
		"":                            "cameras:\n  door: {source: screen}\n",
		"# only a comment":            "# only a comment\ncameras:\n  door: {source: screen}\n",
		"\ufeffa: 1   # é\r\n\r\n":    "\ufeffa: 1   # é\r\n\r\ncameras:\r\n  door: {source: screen}\r\n",
		"cameras: # none\n\nb: 2\n":   "cameras: # none\n  door: {source: screen}\n\nb: 2\n",
		"Cameras:\n    # é\n    x: 1": "Cameras:\n    door: {source: screen}\n    # é\n    x: 1\n",
		"cameras: {} # none\n":        "cameras: {door: {source: screen}} # none\n",
		"{é: 1, cameras: {x: 1}}\n":   "{é: 1, cameras: {door: {source: screen}, x: 1}}\n",
		"{\"a\": 1}\n":                "{cameras: {door: {source: screen}}, \"a\": 1}\n",
		"---\n":                       "---\ncameras:\n  door: {source: screen}\n",
		"cameras: {door: 1}\n":        "",
		"a: 1\rcameras:\r  x: 1\r":    "a: 1\rcameras:\r  door: {source: screen}\r  x: 1\r",
		"#\u2028#\ncameras: {}\n":     "#\u2028#\ncameras: {door: {source: screen}}\n",
		"\xff\xfea\x00:\x00":          "",
		"cameras: [a]\n":              "",
	} {
		got, err := Add(before, map[string]string{"source": "screen"}, "cameras", "door")
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", before, got, err, want)
		}
	}
}
