package environ

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Desktop names the variables through which a program reaches the user's screen.
var Desktop = []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}

// ExpandPath is Expand for text that may be a path, where a leading ~/ is the user's home.
func (e Env) ExpandPath(text string) (string, error) {
	text, err := e.Expand(text)
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		text = filepath.Join(cmp.Or(e["HOME"], e["USERPROFILE"]), rest)
	}
	return text, err
}
