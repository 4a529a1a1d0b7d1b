package scan

import (
	"strings"
	"testing"
)

// Whatever an ignore file says, a last line of its own decides for a name.
func FuzzIgnore(f *testing.F) {
	f.Add("*.log\r\n!keep.log\n/build/\na/**\n\\#x\\ \n{a,b}\n[", "sub/keep.log")
	f.Fuzz(func(t *testing.T, file, path string) {
		rs := rules{}.with("/r/", []byte(file))
		rs.ignore("/r/"+path, path[strings.LastIndexByte(path, '/')+1:], false)
		if !rs.with("/r/", []byte("x")).ignore("/r/x", "x", false) || rs.with("/r/", []byte("!x")).ignore("/r/x", "x", false) {
			t.Error("the last rule did not decide")
		}
	})
}

func FuzzRank(f *testing.F) {
	f.Add("İ straße ΟΔΟΣ", "a/straße.md", []byte("x\r\n# İ οδος \xff"))
	f.Fuzz(func(t *testing.T, words, path string, data []byte) {
		if words = strings.Join(strings.Fields(strings.ToValidUTF8(words, "")), " "); words == "" {
			return
		}
		if score, at := parse(words).rank(path, data); score > 0 && len(excerptAt(data, at)) > excerpt+len("…") {
			t.Error("the excerpt is too long")
		}
	})
}
