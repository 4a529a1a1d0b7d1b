package registry

import "testing"

func TestNoPieceOfAPasswordIsShownAsTheHost(t *testing.T) {
	for address, want := range map[string]string{
		"rtsp://admin:p@ssw0rd@camera.example:554/live?key=1": "rtsp://camera.example:554",
		"rtsp://admin:p@ssw0rd#1@camera.example/live":         "an address",
		"http://admin:123/456@camera.example/":                "an address",
		"admin:secret@camera.example":                         "an address",
	} {
		if got := HostOf(address); got != want {
			t.Errorf("%s is shown as %s, not %s", address, got, want)
		}
	}
}
