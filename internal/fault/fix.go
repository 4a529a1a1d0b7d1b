package fault

import "strings"

// CauseAndFix splits a message at its last semicolon, which the fix follows.
func CauseAndFix(err error) (cause, fix string) {
	message := err.Error()
	if i := strings.LastIndex(message, "; "); i >= 0 {
		return message[:i], message[i+2:]
	}
	return message, ""
}
